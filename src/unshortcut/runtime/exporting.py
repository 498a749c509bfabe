"""A model as an ONNX graph that takes any batch size and length."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from unshortcut.data.example import Example
from unshortcut.models.experts import scores_of
from unshortcut.models.saved import ONNX_FILE, write_spec
from unshortcut.models.settings import set_output_names
from unshortcut.runtime.batching import collate
from unshortcut.runtime.model import Model
from unshortcut.runtime.quantising import quantise
from unshortcut.runtime.saving import save_tokenizer

_TRACED = [Example("", "Which one?", "This one is traced."), Example("", "And?", "That.")]


class _Scores(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.names = model.network, model.input_names

    def forward(self, *inputs: Tensor) -> Tensor:
        return scores_of(self.network, dict(zip(self.names, inputs, strict=True)))


def _write_graph(model: Model, path: Path) -> None:
    inputs = model.inputs([item.windows[0] for item in model.encode(_TRACED)])
    model.network.set_attn_implementation(
        "eager"
    )  # The fused kind exports with guards against NaN.
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Scores(model).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_shapes=(tuple({0: "batch", 1: "tokens"} for _ in inputs),),
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    for notes in (graph.metadata_props, *(node.metadata_props for node in graph.all_nodes())):
        notes.clear()  # Stack traces, with this machine's paths.
    program.save(path)


def write_onnx(model: Model, folder: Path, int8_rows: Sequence[Example]) -> None:
    """Fill `folder` with the graph, the tokenizer and the labels. `model` is in float32.

    Given `int8_rows`, the graph is quantised, with ranges measured on them.
    """
    _write_graph(model, folder / ONNX_FILE)
    if int8_rows:
        feeds = [
            collate(item.windows[:1], 0, model.input_names) for item in model.encode(int8_rows)
        ]
        quantise(folder / ONNX_FILE, feeds)
    save_tokenizer(model, folder)
    set_output_names(model.network.config, model.spec.labels)
    model.network.config.save_pretrained(folder)
    spec = replace(
        model.spec, method="onnx", mixture=None, strength=1.0, fingerprint=None, new_head=False
    )
    write_spec(spec, folder)
