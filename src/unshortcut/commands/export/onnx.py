"""A model as an ONNX graph that takes any batch size and length."""

import copy
import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from unshortcut.backends.batching import collate
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export.quantising import quantise
from unshortcut.data.example import Example
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.models.checkpoint import save_tokenizer
from unshortcut.models.logits import logits_of
from unshortcut.models.saved import ONNX_FILE, write_spec

_RANGE_ROWS = 24
_TRACED = [Example("", "Which one?", "This one is traced."), Example("", "And?", "That.")]


class _Scores(nn.Module):
    def __init__(self, model: TorchModel) -> None:
        super().__init__()
        self.network, self.names = model.network, model.input_names
        self.pad_id, self.task = model.pad_id, model.task

    def forward(self, *inputs: Tensor) -> Tensor:
        named = dict(zip(self.names, inputs, strict=True))
        if self.pad_id < 0:  # The model has no padding token, so its callers may pad with any.
            named["input_ids"] = named["input_ids"].where(named["attention_mask"] > 0, self.pad_id)
        logits = logits_of(self.network, named)
        # One logit becomes two, so that the highest always names the class.
        return self.task.alternatives(logits) if self.task.picks_one_class else logits


def write_graph(model: TorchModel, path: Path) -> None:
    inputs = model.inputs([item.windows[0] for item in model.encode(model.task.shaped(_TRACED))])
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


def check_traceable(model: TorchModel) -> None:
    name = model.method.source.name
    if not model.method.can_be_traced:
        raise InputError(f"{name} is an {model.method.name} model, which cannot be exported.")
    if not hasattr(model.tokenizer, "backend_tokenizer"):
        raise InputError(
            f"{name} has no fast tokenizer, which an export needs. Use --format transformers."
        )


def feeds_of(model: TorchModel, rows: Sequence[Example]) -> list[dict[str, np.ndarray]]:
    """Inputs on which a quantiser measures the ranges of values."""
    return [collate(item.windows[:1], 0, model.input_names) for item in model.encode(rows)]


def write_beside_graph(model: TorchModel, folder: Path, backend: str) -> None:
    """The tokenizer and the labels."""
    save_tokenizer(model.tokenizer, model.spec, folder)
    config = copy.deepcopy(model.network.config)
    config.num_labels = len(model.spec.labels) or config.num_labels
    model.task.configure(config)
    if model.pad_id < 0:
        config.pad_token_id = config.get_text_config().pad_token_id = None
    config.save_pretrained(folder)
    write_spec(replace(model.spec.plain(), backend=backend), folder)


def write_onnx(model: TorchModel, folder: Path, int8_rows: Sequence[Example]) -> None:
    """`model` is in float32. Given `int8_rows`, the graph is quantised."""
    write_graph(model, folder / ONNX_FILE)
    if int8_rows:
        quantise(folder / ONNX_FILE, feeds_of(model, sample(int8_rows, _RANGE_ROWS, 0)))
    write_beside_graph(model, folder, "onnx")
