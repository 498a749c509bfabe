"""In a terminal, progress is one line that is redrawn, and is gone once the result is printed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unshortcut.progress import Status, display, printable


class _Line:
    def __init__(self) -> None:
        self.status = Status("")
        self.live: Any = None

    def __rich__(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        share, line = self.status.share, Table.grid(padding=(0, 1))
        bar = ProgressBar(None if share is None else 1, share or 0, width=20)
        line.add_row(bar, Text(printable(str(self.status)), no_wrap=True, overflow="ellipsis"))
        return line

    def show(self, status: Status, _: bool) -> None:
        self.status = status
        if self.live is None:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True)
            self.live = Live(self, console=console, transient=True, redirect_stdout=False)
            self.live.start()


@contextmanager
def live_progress() -> Iterator[None]:
    """Elsewhere, as in CI, the log's plain lines stay."""
    if not sys.stderr.isatty():
        yield
        return
    line = _Line()
    token = display.set(line.show)
    try:
        yield
    finally:
        display.reset(token)
        if line.live:
            line.live.stop()
