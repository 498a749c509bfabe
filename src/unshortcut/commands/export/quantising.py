"""An ONNX graph with int8 matrix products.

ONNX Runtime gives all of a product's input one scale, so a few huge channels leave the others
almost no precision. As in SmoothQuant, those channels are first scaled down, and their weights up.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.errors import import_extra

_MOVED = 0.75  # How much of a channel's excess goes to its weights, on a log scale.


def _peaks(path: Path, names: list[str], feeds: Sequence[dict[str, np.ndarray]]) -> list[Any]:
    """For each named value, the largest size that each of its channels reaches."""
    onnx, runtime = (import_extra(name, "export") for name in ("onnx", "onnxruntime"))
    graph, exposed = onnx.load(path, load_external_data=False), path.with_name(path.name + ".all")
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(graph, exposed)
    session = runtime.InferenceSession(exposed, providers=["CPUExecutionProvider"])
    by_feed = [
        [np.abs(value).reshape(-1, value.shape[-1]).max(0) for value in session.run(names, feed)]
        for feed in feeds
    ]
    return [np.max(own, axis=0) for own in zip(*by_feed, strict=True)]


def _smooth(graph: Any, path: Path, feeds: Sequence[dict[str, np.ndarray]]) -> None:
    onnx = import_extra("onnx", "export")
    weights = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    uses = [name for node in graph.node for name in node.input]
    products = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights and uses.count(node.input[1]) == 1:
            products[node.input[0]].append(node)
    for (name, nodes), peak in zip(
        products.items(), _peaks(path, list(products), feeds), strict=True
    ):
        matrices = [onnx.numpy_helper.to_array(weights[node.input[1]]) for node in nodes]
        rows = np.abs(np.hstack(matrices)).max(1)
        # Quiet channels are left as they are: a small sample may not have woken them.
        peak, rows = (np.maximum(x / max(np.median(x), 1e-6), 1) for x in (peak, rows))
        scale = peak**_MOVED / rows ** (1 - _MOVED)
        graph.initializer.append(onnx.numpy_helper.from_array(1 / scale, f"{name}/shrink"))
        shrunk = onnx.helper.make_node("Mul", [name, f"{name}/shrink"], [f"{name}/smooth"])
        graph.node.insert(list(graph.node).index(nodes[0]), shrunk)
        for node, matrix in zip(nodes, matrices, strict=True):
            grown = onnx.numpy_helper.from_array(matrix * scale[:, None], node.input[1])
            weights[node.input[1]].CopyFrom(grown)
            node.input[0] = shrunk.output[0]


def quantise(path: Path, feeds: Sequence[dict[str, np.ndarray]]) -> None:
    """Replace the graph at `path`. `feeds` are inputs on which to find the huge channels."""
    onnx = import_extra("onnx", "export")
    quantization = import_extra("onnxruntime.quantization", "export")
    model = onnx.load(path)
    _smooth(model.graph, path, feeds)
    del model.graph.value_info[:]
    for file in path.parent.glob(path.name + "*"):
        file.unlink()
    logging.disable(logging.WARNING)
    try:
        # Seven bits: without VNNI instructions, a processor's int8 products overflow at eight.
        quantization.quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)
