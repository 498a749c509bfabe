"""The errors that users are meant to read."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


class InputError(ValueError):
    """Bad data, model or option. The message names the cause and the remedy."""


class NotFiniteError(InputError):
    """A model gives NaN or infinity."""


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


@contextmanager
def load_errors(name: object) -> Iterator[None]:
    """Turn the many ways in which loading a model fails into one clear error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise InputError(
            f"Cannot load the model {name}: {cause} "
            "Check the folder or hub id, its files, and for a hub model the network."
        ) from error
