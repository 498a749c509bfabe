"""The errors that users are meant to read."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from unshortcut.telemetry import disable_telemetry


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
    disable_telemetry()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}. In a clone of unshortcut, run: pip install ".[{extra}]"'
        ) from error


def _explained(error: BaseException) -> str:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    log_in = "log in with `hf auth login` or set HF_TOKEN."
    first_line = (str(error).strip() or repr(error)).splitlines()[0]
    cause: BaseException | None = error
    while cause is not None:  # transformers wraps the hub client's errors.
        if isinstance(cause, GatedRepoError):
            return f"it is gated. Ask for access on its hub page, then {log_in}"
        if isinstance(cause, RepositoryNotFoundError):
            return f"there is no such folder or public hub id. If it is private, {log_in}"
        cause = cause.__cause__
    return f"{first_line} Check the folder or hub id, its files, and for a hub model the network."


@contextmanager
def load_errors(name: object) -> Iterator[None]:
    """Turn the many ways in which loading a model fails into one clear error."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"Cannot load the model {name}: {_explained(error)}") from error
