"""Notes and progress. The library only logs them; the CLI sends the log to standard error."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger("unshortcut")
_SECONDS_BETWEEN_LINES = 30
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelt out, so that users' text cannot steer a terminal."""
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@dataclass
class Stages:
    """A long command's stages, each with its usual share of the time."""

    shares: Mapping[str, float]
    name: str
    ends: float | None = None
    """When the whole command should end, by `time.monotonic`."""

    @property
    def heading(self) -> str:
        return f"[{list(self.shares).index(self.name) + 1}/{len(self.shares)}] {self.name}"

    def measured(self, stage_seconds: float, left: float) -> None:
        """From the pace of the running stage."""
        later = list(self.shares.values())[list(self.shares).index(self.name) + 1 :]
        self.ends = time.monotonic() + left + stage_seconds * sum(later) / self.shares[self.name]


@dataclass(frozen=True)
class Status:
    heading: str
    share: float | None = None
    """Of the running task."""
    ends: float | None = None
    detail: str = ""

    def __str__(self) -> str:
        parts = [] if self.share is None else [f"{self.share:.0%}"]
        if self.ends and (left := self.ends - time.monotonic()) >= 1:
            parts.append(f"about {duration(left)} left")
        return self.heading + f": {', '.join(parts)}" * bool(parts) + self.detail


def _log(status: Status, is_due: bool) -> None:
    if is_due:
        log.info(str(status))


display: ContextVar[Callable[[Status, bool], None]] = ContextVar("display", default=_log)
"""Gets every status, and whether a log that only adds lines should have it."""
_stages: ContextVar[Stages | None] = ContextVar("stages", default=None)


@contextmanager
def staged(shares: Mapping[str, float]) -> Iterator[None]:
    token = _stages.set(stages := Stages(shares, next(iter(shares))))
    try:
        begin(stages.name)
        yield
    finally:
        _stages.reset(token)


def begin(stage: str) -> None:
    if stages := _stages.get():
        stages.name = stage
        display.get()(Status(stages.heading, None, stages.ends), True)


def expect(seconds: float) -> None:
    """A first guess at the time that the whole command still needs."""
    if stages := _stages.get():
        stages.ends = time.monotonic() + seconds


class Progress:
    """The share done and the time left. A task with its stage's name sets the whole command's pace."""

    def __init__(self, title: str, total: float) -> None:
        self.title, self.total, self.done = title, total, 0.0
        self.started = self.logged = time.monotonic()

    def advance(self, amount: float, detail: str = "") -> None:
        self.done += amount
        now, share, stages = time.monotonic(), self.done / (self.total or 1), _stages.get()
        if not 0 < share < 1:
            return
        left = (now - self.started) * (1 - share) / share
        status = Status(self.title, share, now + left, detail)
        if stages and stages.name == self.title:
            stages.measured(left / (1 - share), left)
            status = Status(stages.heading, share, stages.ends)
        elif stages:
            status = Status(stages.heading, None, stages.ends)
        if is_due := now - self.logged >= _SECONDS_BETWEEN_LINES:
            self.logged = now
        display.get()(status, is_due)
