"""The methods, and which options each obeys."""

import dataclasses
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from unshortcut.errors import InputError
from unshortcut.options import flag

if TYPE_CHECKING:
    from unshortcut.methods.base import Method

# By import path, so that the command line can list them without loading torch.
METHODS = {
    "lora": "unshortcut.methods.lora:Lora",
    "smoa": "unshortcut.methods.smoa:Smoa",
    "adapter": "unshortcut.methods.adapter:Adapter",
    "full": "unshortcut.methods.full:Full",
    "experts": "unshortcut.methods.experts:Experts",
}


def method_named(name: str | None) -> type[Method]:
    """A stock checkpoint, which has no name for its method, is a fully trained one."""
    if name not in (*METHODS, None):
        raise InputError(f"--method is {name!r}; use one of {', '.join(METHODS)}.")
    method: type[Method] = resolve_name(METHODS[name or "full"])
    return method


def foreign_options(method: type[Method]) -> set[str]:
    """The options that only other methods obey."""
    return {own for name in METHODS for own in method_named(name).options} - set(method.options)


def objection(method: type[Method], *groups: Any) -> str | None:
    """In words: the first changed option that belongs to other methods."""
    for group in groups:
        for field in dataclasses.fields(group):
            owners = [name for name in METHODS if field.name in method_named(name).options]
            if owners and method.name not in owners and getattr(group, field.name) != field.default:
                return f"{flag(field.name)} needs --method {' or '.join(owners)}."
    return None


def check_obeyed(method: type[Method], *groups: Any) -> None:
    if reason := objection(method, *groups):
        raise InputError(reason)
