"""The one loader: from any MODEL to the source of its network, tokenizer and labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from unshortcut.errors import InputError
from unshortcut.models.checkpoint import Origin, find_origin
from unshortcut.models.in_memory import InMemory, pipeline_settings
from unshortcut.models.peft_adapter import ADAPTER_CONFIG, PeftAdapter, adapter_settings, find_file
from unshortcut.models.saved import read_spec
from unshortcut.models.source import Pretrained, Source


def _stored(name: str | os.PathLike[str]) -> Source:
    path = Path(name)
    known: dict[str, Any] = {"name": str(name), "folder": path.resolve() if path.is_dir() else None}
    if spec := read_spec(path):
        if spec.backbone:
            return Pretrained(origin=Origin(spec.backbone, spec.revision), spec=spec, **known)
        origin = replace(find_origin(path / spec.backbone_folder), variant=spec.backbone_variant)
        return Pretrained(origin=origin, spec=spec, **known)
    origin = find_origin(name, ADAPTER_CONFIG)
    if not find_file(origin, ADAPTER_CONFIG):
        return Pretrained(origin=origin, **known)
    settings = adapter_settings(origin)
    base, revision = settings["base_model_name_or_path"], settings.get("revision")
    try:
        found = find_origin(f"{base}@{revision}" if revision else base)
    except InputError as error:
        raise InputError(f"{name} is an adapter for {base}. {error}") from error
    return PeftAdapter(origin=found, adapter=origin, **known)


def locate(model: Any) -> Source:
    """`model` is a folder or hub id, a pipeline, or a model in memory, alone or with its tokenizer."""
    if isinstance(model, str | os.PathLike):
        return _stored(model)
    tokenizer, settings = None, {}
    if isinstance(model, tuple | list) and len(model) == 2:
        model, tokenizer = sorted(model, key=lambda part: not hasattr(part, "parameters"))
    elif hasattr(model, "tokenizer") and hasattr(model, "model"):
        model, tokenizer, settings = model.model, model.tokenizer, pipeline_settings(model)
    if not (hasattr(model, "config") and hasattr(model, "parameters")):
        raise InputError(
            f"MODEL is {model!r:.60}. Give a folder, a hub id, a pipeline, a transformers model "
            "with its tokenizer, a scikit-learn estimator or a function."
        )
    return InMemory(name=f"The {type(model).__name__}", model=model, words=tokenizer, **settings)
