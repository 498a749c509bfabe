"""Running a command: progress to standard error, and every failure as one message and a status."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from unshortcut.cli.commands import GATE_FAILED, app
from unshortcut.errors import InputError, QualityError, TrainingError
from unshortcut.options import fault_in_words
from unshortcut.progress import log, printable

BAD_INPUT, OTHER_FAILURE = 2, 3


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, as the progress line puts a stream of its own in its place.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def _in_words(error: Exception) -> str:
    """cyclopts has pydantic check an option's bounds, and would print its whole report."""
    if isinstance(error, CycloptsError) and error.argument and hasattr(error.__cause__, "errors"):
        return fault_in_words(error.argument.name, error.__cause__.errors()[0])  # type: ignore[union-attr]
    return str(error)


def run(arguments: Sequence[str]) -> int:
    log.handlers, log.propagate = [_Lines()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        return int(
            app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
            or 0
        )
    except (InputError, CycloptsError) as error:
        log.error(f"Error: {_in_words(error)}")
        return BAD_INPUT
    except QualityError as error:
        log.error(f"Refused: {error}")
        return GATE_FAILED
    except KeyboardInterrupt:
        log.error("Interrupted. Run the same command to resume.")
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("UNSHORTCUT_TRACEBACK"):
            raise
        expected = isinstance(error, OSError | TrainingError)
        log.error(
            f"Error: {error}"
            if expected
            else f"Error: {error!r}. Set UNSHORTCUT_TRACEBACK=1 for details."
        )
    return OTHER_FAILURE


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # An ASCII terminal must not cost a result.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
