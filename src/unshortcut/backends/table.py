"""The backends, and opening any MODEL with the one that runs it."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unshortcut.backends.base import Predictor
from unshortcut.backends.options import RunOptions
from unshortcut.data.example import Example
from unshortcut.errors import InputError
from unshortcut.models.saved import read_spec
from unshortcut.options import flag, refuse_unused, split_options
from unshortcut.tasks.options import AnswerOptions

ModelLike = Any
"""A folder or hub id, a loaded model, a pipeline, a transformers model with its tokenizer, a
scikit-learn estimator, or a function of a list of texts."""

# By import path, as each runtime takes seconds to load.
BACKENDS = {
    "torch": "unshortcut.backends.torch:TorchModel",
    "onnx": "unshortcut.backends.onnx:OnnxModel",
    "openvino": "unshortcut.backends.openvino:OpenVinoModel",
    "function": "unshortcut.backends.function:FunctionModel",
}


def backend_of(model: ModelLike) -> type[Predictor]:
    if isinstance(model, Predictor):
        return type(model)
    name = "torch"
    if isinstance(model, str | os.PathLike):
        name = spec.backend if (spec := read_spec(Path(model))) else name
    elif not hasattr(getattr(model, "model", model), "save_pretrained"):
        name = "function" if callable(model) or hasattr(model, "predict") else name
    backend: type[Predictor] = resolve_name(BACKENDS[name])
    return backend


def name_of(model: ModelLike) -> str:
    """For a report, which should not show where on a machine the model lies."""
    if isinstance(model, Predictor):
        return model.folder.name if model.folder else model.spec.backbone or "The model"
    if isinstance(model, str | os.PathLike):
        return Path(model).resolve().name if Path(model).exists() else str(model)
    named = getattr(model, "__name__", "")
    return named if named.isidentifier() else "The model"


def with_tokenizer(model: ModelLike, options: dict[str, Any]) -> ModelLike:
    """Takes the keyword `tokenizer` out of `options`, and pairs it with the model."""
    tokenizer = options.pop("tokenizer", None)
    if tokenizer is not None and isinstance(model, str | os.PathLike | None):
        raise InputError("tokenizer= goes with a model in memory. A folder holds its own.")
    return model if tokenizer is None else (model, tokenizer)


def obeyed(model: ModelLike, run: RunOptions) -> RunOptions:
    """`run`, less the options that this model's backend has no use for."""
    own = () if isinstance(model, Predictor) else backend_of(model).options
    return RunOptions(**{name: getattr(run, name) for name in own})


def open_model(
    model: ModelLike, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example] = ()
) -> Predictor:
    if isinstance(model, Predictor):
        for group in (run, answers):
            refuse_unused(group, "to be given to load, as this model is loaded already")
        return model
    backend, kept = backend_of(model), obeyed(model, run)
    if odd := [f.name for f in fields(run) if getattr(run, f.name) != getattr(kept, f.name)]:
        raise InputError(f"{flag(odd[0])} does not apply to {backend.description}.")
    return backend.open(model, run, answers, rows)


def load(model: ModelLike, **options: Any) -> Predictor:
    """Load a model to serve. `options` are the fields of `RunOptions` and `AnswerOptions`."""
    model = with_tokenizer(model, options)
    return open_model(model, *split_options(options, RunOptions, AnswerOptions))


def has_weights(model: ModelLike) -> bool:
    """Whether torch runs the model, so that it can be trained, exported and looked into."""
    return hasattr(backend_of(model), "weights_digest")


def check_weights(model: ModelLike, purpose: str) -> None:
    if not has_weights(model):
        raise InputError(
            f"MODEL is {backend_of(model).description}, which cannot {purpose}. "
            "Give the transformers model that it came from."
        )
