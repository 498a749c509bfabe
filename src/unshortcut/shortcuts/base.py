"""What a shortcut is: it measures itself in data, probes a model, and counters itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.evaluation.intervals import Estimate
from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.corpus import Corpus

_ANCHOR_WEIGHT = 2.0


@dataclass
class Excerpt:
    """A row to show to a reader."""

    texts: tuple[str, ...]
    gold: str
    predicted: str | None = None
    before: str | None = None
    """The prediction on the unchanged row, or before a repair."""
    marked: list[str] = field(default_factory=list)
    """Lower-case words to highlight."""


@dataclass
class Reliance:
    """A model's score where a shortcut gives the right answer, and where it gives a wrong one."""

    agrees: Estimate
    misleads: Estimate
    gap: Estimate


@dataclass(kw_only=True)
class Finding:
    kind: str
    feature: str
    label: str | None
    column: str | None = None
    summary: str
    rows: int
    """Rows that have the feature."""
    share: Estimate
    """Of those, the percentage for which it gives the right answer."""
    chance: float
    """The same percentage, were it unrelated."""
    strength: float
    """The percentage of the uncertainty about the answer that it removes."""
    examples: list[Excerpt] = field(default_factory=list)
    reliance: Reliance | None = None

    @property
    def title(self) -> str:
        return f"“{self.feature}” in {self.column}" if self.kind == "lexical" else self.feature


@dataclass
class Correlation:
    """A finding, and the rows of the corpus where it helps and where it misleads."""

    finding: Finding
    agrees: np.ndarray
    misleads: np.ndarray


@dataclass
class Probe:
    name: str
    question: str
    """What it asks of the model, in plain words."""
    rows: Iterable[Example]
    passes: Literal["label", "same", "different"] = "label"
    """A row passes on the right label, or on the same prediction as its source row, or another."""


@dataclass
class Supply:
    """Training rows that counter a shortcut. They are drawn until their share is used up."""

    name: str
    share: float
    """Of the token budget, relative to the other supplies; the anchor rows have 30."""
    rows: Iterable[Example]


class Shortcut:
    """Subclass this, give it a `name`, and override whichever of the three methods apply."""

    name: str

    @property
    def countered_as(self) -> tuple[str, str]:
        """Its kind and its feature, for the result of `repair`."""
        return self.name, self.name

    def applies_to(self, data: DataSet) -> bool:
        return True

    def measure(self, corpus: Corpus) -> list[Correlation]:
        return []

    def probes(self, context: Context) -> list[Probe]:
        return []

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        """`correlations` are this shortcut's own, measured on `context.data`."""
        return []


class LabelShortcut(Shortcut):
    """A shortcut of classifiers."""

    def applies_to(self, data: DataSet) -> bool:
        return not data.has_answers


def anchored(row: Example, source: Example) -> Example:
    """A real row, on which the model is to keep its answer."""
    return replace(row, target=source, weight=_ANCHOR_WEIGHT)


def taught_by_source(name: str, context: Context) -> Iterator[Example]:
    """A generator's rows, each to be answered as the backbone answers its source row."""
    sources = {example.id: example for example in context.data.examples}
    return (replace(row, target=sources[row.meta["source_id"]]) for row in generated(name, context))


def misleading_rows(
    name: str, share: float, context: Context, correlations: list[Correlation]
) -> list[Supply]:
    """The user's own rows on which the correlations mislead. Their labels need no rule to be right."""
    rows = (
        np.unique(np.concatenate([correlation.misleads for correlation in correlations])).tolist()
        if correlations
        else []
    )
    context.random.shuffle(rows)
    return (
        [Supply(name, share, (context.data.examples[i].derive(name) for i in rows))] if rows else []
    )
