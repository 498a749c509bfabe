"""What a shortcut is: it measures itself in data, probes a model, and counters itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import Estimate
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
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
    spans: list[list[tuple[int, int]]] = field(default_factory=list)
    """For each text, the stretches to highlight in their place."""
    caption: str = ""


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
    beside: list[str] = field(default_factory=list)
    """Other words that stand in the same rows, as those of one phrase do."""

    @property
    def title(self) -> str:
        words = ", ".join(f"“{word}”" for word in (self.feature, *self.beside))
        return f"{words} in {self.column}" if self.kind == "lexical" else self.feature


@dataclass
class Correlation:
    """A finding, and the rows of the corpus where it helps and where it misleads."""

    finding: Finding
    agrees: np.ndarray
    misleads: np.ndarray
    words: frozenset[str] = frozenset()
    """The single words that this finding stands for."""
    cue: Cue | None = None
    """How to take the feature out of a row and put it into another, where that is known."""


Predict = Callable[[DataSet], list[Prediction]]


@dataclass(frozen=True)
class Evidence:
    """What a shortcut may consult to fit itself to one model and one data set."""

    context: Context
    """The training rows."""
    held_out: DataSet
    correlations: Mapping[str, list[Correlation]]
    """By the name of the shortcut that measured them."""
    predict: Predict
    is_named: bool = False
    """Whether the user asked for this shortcut to be countered."""


@dataclass
class Probe:
    name: str
    question: str
    """What it asks of the model, in plain words."""
    rows: Iterable[Example]
    passes: Literal["label", "same", "different"] = "label"
    """A row passes on the right label, or on the same prediction as its source row, or another."""
    rows_for_a_text: int = 1
    described: str = ""
    """Its rows in plain words, as in "rows with a typo"."""
    without: Callable[[Example], Example] | None = None
    """Takes the feature out of a row. The user's own rows that have it are then scored too."""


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
    title: str = ""
    """In plain words, to follow "the model relies on". Default: the name."""
    remedy: str = "The model was trained on counter-examples."
    """What countering it does, for the report."""
    objection: str | None = None
    """Why countering it could do harm. Only the user can overrule that."""
    doubt: str | None = None
    """Why a failure of its probe may be no fault, where that is no reason to leave it alone."""
    reason: str | None = None
    """Why it is countered, where a probe's failures do not say it."""
    is_asked_for: bool = False
    is_last_resort: bool = False
    """Countered only where nothing else is: another shortcut may be its cause, and needs the budget."""
    budget_share: float = 1.0
    """The part of the default token budget that it can make use of."""
    fewest_test_rows: int = 0
    """For probes whose rows are much shorter than the user's, which otherwise set their number."""
    found: Sequence[Correlation] = ()
    """What it found while it was being fitted."""

    @property
    def asked_as(self) -> str:
        """What --counter and --keep take for it."""
        return self.name

    @property
    def countered_as(self) -> tuple[str, str]:
        """Its kind and its feature, for the result of `repair`."""
        return self.name, self.name

    def applies_to(self, data: DataSet) -> bool:
        return True

    def measure(self, corpus: Corpus) -> list[Correlation]:
        return []

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        """The shortcuts to try in its place: none where it is absent, or one for each instance."""
        return [self]

    def probes(self, context: Context) -> list[Probe]:
        return []

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        """`correlations` are this shortcut's own, measured on `context.data`."""
        return []


class LabelShortcut(Shortcut):
    """A shortcut of classifiers."""

    def applies_to(self, data: DataSet) -> bool:
        return not data.has_answers


class Leak(LabelShortcut):
    """A shortcut that also raises the score on ordinary rows. It is neutralised in every training
    row, and in the rows on which the repair's cost is limited."""

    def edited(self, row: Example, context: Context) -> Example:
        """The row, changed at random so that the feature says nothing of its label."""
        return row

    def weights(self, data: DataSet) -> np.ndarray:
        """How often to draw each row, to the same end."""
        return np.ones(len(data))


class Noise(LabelShortcut):
    """A weakness to edits that have nothing to do with this data."""

    remedy = "The model was trained to answer edited rows as it answers the unedited ones."

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        own = copy(self)
        # A model that compares meanings is misled by such edits as it is by shared words.
        own.is_last_resort = not evidence.context.compares_meaning
        return [own]


def directed(row: Example, changed: Example, generator: str, agrees: bool) -> Example:
    """A probe's row, marked by whether the feature points to its label."""
    made = row.derive(generator, text=changed.text, pair=changed.pair)
    return replace(made, meta={**made.meta, DIRECTION: "agrees" if agrees else "misleads"})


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
