"""No command replaces what it reads."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from unshortcut.errors import InputError

# Loaders look for these in a model's folder, so even a new one would change the model.
_MODEL_PARTS = """
    adapter_config.json added_tokens.json backbone config.json model.onnx model.safetensors
    special_tokens_map.json tokenizer.json tokenizer_config.json unshortcut.json vocab.json vocab.txt
""".split()
_MOST_SOURCES = 1000  # A longer list holds rows.


def _base_model(folder: Path) -> list[Path]:
    """The folder that a peft adapter is read with."""
    try:
        base = Path(
            json.loads((folder / "adapter_config.json").read_bytes())["base_model_name_or_path"]
        )
    except OSError, ValueError, LookupError, TypeError:
        return []
    return [base] * base.is_dir()


def _paths(given: object) -> Iterator[Path]:
    """The files and folders that an argument names. Rows in memory name none."""
    if isinstance(given, str | os.PathLike):
        spec = os.fspath(given)
        # Unlike `Path.exists`, this takes any text. The second form is NAME=PATH.
        for path in map(Path, [*filter(os.path.exists, (spec, spec.partition("=")[2]))][:1]):
            yield from (path, *_base_model(path))
    elif isinstance(given, dict):
        yield from (path for value in given.values() for path in _paths(value))
    elif isinstance(given, list | tuple):
        if len(given) <= _MOST_SOURCES and not all(isinstance(item, dict) for item in given):
            yield from (path for item in given for path in _paths(item))
    elif isinstance(folder := getattr(given, "folder", None), Path):  # A loaded model.
        yield from _paths(folder)
    elif (
        given is not None
    ):  # A model in memory, or a pipeline, may go back to its folder for files.
        yield from (
            _paths(name)
            if (name := getattr(getattr(given, "model", given), "name_or_path", ""))
            else ()
        )


def _is_within(path: Path, other: Path) -> bool:
    """By identity, as a link or a file system that ignores case gives one file many names."""
    path = path.resolve()
    return other.exists() and any(
        step.exists() and step.samefile(other) for step in (path, *path.parents)
    )


def protect_inputs(out: Path, reads: Iterable[object], *, disposable: bool) -> None:
    """Refuse to write the file or folder `out` where that would change one of `reads`.

    `reads` holds what a command was given: paths, NAME=PATH specs, loaded models, and lists or
    dicts of them. `disposable` says that `out` is new or an earlier result, and so is no part of
    a model whose folder it is in.
    """
    out = out.resolve()
    if out.suffix == ".py":  # It may hold the function that stands for a model.
        reads = [
            *reads,
            *(
                getattr(module, "__dict__", {}).get("__file__")
                for module in list(sys.modules.values())
            ),
        ]
    for source in (path for given in reads for path in _paths(given)):
        links = filter(Path.is_symlink, (*source.glob("*"), *source.glob("backbone/*")))
        for path in (source, *links):
            if _is_within(path, out) or (
                _is_within(out, path) and (not disposable or out.name in _MODEL_PARTS)
            ):
                raise InputError(
                    f"Writing {out} would overwrite the input {source}, or a part of it. "
                    "Choose another --out."
                )
