"""Notes and progress. The library only logs them; the CLI sends the log to standard error."""

import logging
import re
import time

log = logging.getLogger("unshortcut")
_SECONDS_BETWEEN_LINES = 15
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelt out, so that users' text cannot steer a terminal."""
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


class Progress:
    """Logs the share done and the time left. Plain lines read well in a terminal and in CI."""

    def __init__(self, title: str, total: float) -> None:
        self.title, self.total, self.done = title, total, 0.0
        self.started = self.shown = time.monotonic()

    def advance(self, amount: float, detail: str = "") -> None:
        self.done += amount
        now = time.monotonic()
        if now - self.shown >= _SECONDS_BETWEEN_LINES and 0 < self.done < self.total:
            self.shown = now
            left = (now - self.started) * (self.total - self.done) / self.done
            log.info(f"{self.title}: {self.done / self.total:.0%}, {duration(left)} left{detail}")
