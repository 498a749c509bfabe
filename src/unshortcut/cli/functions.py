"""MODULE:FUNCTION on the command line. No recipe or saved file can name code to run."""

import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unshortcut.errors import InputError

_FUNCTION = re.compile(r"(?:(?P<file>.+)\.py|[\w.]+):(?P<name>[\w.]+)")


def resolved(model: str | None) -> Any:
    """The function or estimator that `model` names; any other MODEL as it is."""
    if model is None or not (match := _FUNCTION.fullmatch(model)) or Path(model).exists():
        return model
    file = Path(match["file"] or "")
    sys.path.insert(0, str(file.parent.resolve()))
    try:
        found = resolve_name(f"{file.name}:{match['name']}" if match["file"] else model)
    except Exception as error:  # It is the user's code, which may raise anything.
        raise InputError(f"Cannot import {model}: {error!r}") from error
    return found
