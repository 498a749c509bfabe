"""Keyword options: the dataclasses that hold them serve the CLI, the API and recipes alike."""

import dataclasses
import os
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, cast

from unshortcut.errors import InputError

_WITH_COMMAS = ("label", "label_names", "model_labels", "switch_off", "weights")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter  # Imported late, so that `--help` stays quick.

    return TypeAdapter(kind)


def fault_in_words(name: str, fault: Mapping[str, Any]) -> str:
    """`fault` is one of the errors of a pydantic validation."""
    found = "missing" if fault["type"] == "missing" else f"{fault['input']!r:.80}"
    return f"{name} is {found}. {fault['msg']}."


def validated[T](kind: type[T], values: Any, where: str | None = None) -> T:
    """The dataclass `kind`, filled from a dict. Faults name a flag, or a key in the file `where`."""
    from pydantic import ValidationError

    try:
        filled: T = _adapter(cast(Hashable, kind)).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
            raise cause from None
        path = [str(step) for step in fault["loc"]]
        name = f"{where}: {'.'.join(path)}" if where else flag(path[0])
        raise InputError(fault_in_words(name, fault)) from None
    return filled


def _as_typed(name: str, value: Any) -> Any:
    """Python's own forms of what the command line takes as text."""
    if name in _WITH_COMMAS and isinstance(value, dict | list | tuple):
        items = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        return ",".join(map(str, items))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def split_options(options: dict[str, Any], *groups: type) -> list[Any]:
    """Build one instance of each dataclass in `groups` from a flat set of keywords."""
    names = [{field.name for field in dataclasses.fields(group)} for group in groups]
    known = set().union(*names)
    if unknown := sorted(set(options) - known):
        raise InputError(f"Unknown options {unknown}. Known: {', '.join(sorted(known))}.")
    given = {name: _as_typed(name, value) for name, value in options.items()}
    return [
        validated(group, {name: given[name] for name in used})
        if (used := own & set(given))
        else group()
        for group, own in zip(groups, names, strict=True)
    ]


def refuse_unused(options: Any, needs: str, *names: str) -> None:
    """Refuse the named fields, or all, where they were changed but would have no effect."""
    for field in dataclasses.fields(options):
        if (field.name in names or not names) and getattr(options, field.name) != field.default:
            raise InputError(f"{flag(field.name)} needs {needs}.")
