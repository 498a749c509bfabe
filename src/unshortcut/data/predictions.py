"""A prediction of any task."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from unshortcut.data.example import joined


@dataclass(frozen=True, slots=True)
class Span:
    answer: str
    start: int | None
    end: int | None
    score: float


@dataclass(frozen=True, slots=True)
class Prediction:
    id: str
    score: float | None = None
    """The probability of the label or answer; with `labels`, of the least certain decision."""
    label: str | None = None
    probabilities: dict[str, float] | None = None
    answer: str | None = None
    """Empty where the model finds no answer."""
    start: int | None = None
    end: int | None = None
    candidates: tuple[Span, ...] = ()
    """The best distinct answers, where more than one was asked for."""
    truncated: bool = False
    outputs: tuple[str, ...] = ()
    """Every label that the system can give."""
    labels: list[str] | None = None
    """From a multi-label model: those whose probability is over a half."""

    @property
    def value(self) -> str:
        return (self.label or self.answer or "") if self.labels is None else joined(self.labels)

    @property
    def named_labels(self) -> list[str]:
        return [self.label] if self.label else self.labels or []

    def to_dict(self) -> dict[str, Any]:
        names: Sequence[str] = ("label", "score", "probabilities")
        if self.answer is not None:
            names = Span.__slots__
        elif self.labels is not None:
            names = ("labels", "probabilities")
        record = {name: getattr(self, name) for name in ("id", *names)}
        if self.candidates:
            record["candidates"] = list(map(asdict, self.candidates))
        return record | ({"truncated": True} if self.truncated else {})
