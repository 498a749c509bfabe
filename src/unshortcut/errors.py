"""The errors that users are meant to read."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad data, model or option. The message names the cause and the remedy."""


class TrainingError(RuntimeError):
    """Training cannot go on, though the input was well formed."""


class QualityError(RuntimeError):
    """A result falls short of a stated tolerance, and was not written."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}. In a clone of unshortcut, run: pip install ".[{extra}]"'
        ) from error
