"""Keyword options: the dataclasses that hold them serve the CLI, the API and recipes alike."""

import dataclasses
import os
import typing
from typing import Any, Literal

from unshortcut.errors import InputError


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _typed(name: str, value: Any, hint: Any) -> Any:
    if hint in (str, str | None) and not isinstance(value, str | os.PathLike | None):
        raise InputError(f"{flag(name)} is {value!r}; write it as one text.")
    if hint is bool and isinstance(value, str):
        raise InputError(f"{flag(name)} is {value!r}; write true or false, without quotes.")
    if hint in (int, int | None) and isinstance(value, float):
        if not value.is_integer():
            raise InputError(f"{flag(name)} is {value!r}; use a whole number.")
        return int(value)
    return value


def split_options(options: dict[str, Any], *groups: type) -> list[Any]:
    """Build one instance of each dataclass in `groups` from a flat set of keywords."""
    names = [{field.name for field in dataclasses.fields(group)} for group in groups]
    known = set().union(*names)
    if unknown := sorted(set(options) - known):
        raise InputError(f"Unknown options {unknown}. Known: {', '.join(sorted(known))}.")
    hints = {name: hint for group in groups for name, hint in typing.get_type_hints(group).items()}
    return [
        group(**{name: _typed(name, options[name], hints[name]) for name in own & set(options)})
        for group, own in zip(groups, names, strict=True)
    ]


def check_options(options: Any, **ranges: tuple[float, float]) -> None:
    """Check a dataclass's `Literal` fields, and the named numbers against closed ranges."""
    for name, hint in typing.get_type_hints(type(options)).items():
        choices = typing.get_args(hint)
        if typing.get_origin(hint) is Literal and getattr(options, name) not in choices:
            raise InputError(
                f"{flag(name)} is {getattr(options, name)!r}; use one of {', '.join(choices)}."
            )
    for name, (low, high) in ranges.items():
        value = getattr(options, name)
        if value is not None and not (isinstance(value, int | float) and low <= value <= high):
            raise InputError(f"{flag(name)} is {value!r}; use a number from {low:g} to {high:g}.")


def refuse_unused(options: Any, needs: str, *names: str) -> None:
    """Refuse the named fields, or all, where they were changed but would have no effect."""
    for field in dataclasses.fields(options):
        if (field.name in names or not names) and getattr(options, field.name) != field.default:
            raise InputError(f"{flag(field.name)} needs {needs}.")
