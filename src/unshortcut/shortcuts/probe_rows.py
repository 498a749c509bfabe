"""A probe's rows, drawn once, so that any number of models can meet the same ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

from unshortcut.data.example import DataSet, Example
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, Shortcut


@dataclass(frozen=True)
class Subject:
    """The shortcut that a probe is about, as a report introduces it."""

    name: str
    title: str
    evidence: str = ""
    """What the data shows of it."""
    doubt: str | None = None
    """Why it may be no fault."""
    is_minor: bool = False
    """A weakness that is only looked into where the data holds no shortcut."""
    strength: float = 0.0
    """As a finding's: how much of the answer it gives away in the data."""


@dataclass
class ShortcutTest:
    name: str
    question: str
    passes: Literal["label", "same", "different"]
    subject: Subject
    rows: DataSet
    originals: list[Example | None]
    """For each row, the user's row that it was made from."""
    real: list[tuple[Example, Example]] = field(default_factory=list)
    """Where the rows are written ones: the user's own rows with the feature, and without it."""

    @property
    def is_directed(self) -> bool:
        return DIRECTION in self.rows.examples[0].meta


def subject_of(shortcut: Shortcut, correlations: Mapping[str, Sequence[Correlation]]) -> Subject:
    feature = shortcut.countered_as[1]
    named = (own for own in chain(*correlations.values()) if own.finding.feature == feature)
    found = next(chain(shortcut.found, correlations.get(shortcut.name, ()), named), None)
    return Subject(
        shortcut.name,
        shortcut.title or shortcut.name,
        found.finding.summary if found else "",
        shortcut.objection or shortcut.doubt,
        shortcut.is_last_resort,
        found.finding.strength if found else 0.0,
    )


def draw_tests(
    shortcut: Shortcut,
    context: Context,
    texts: int,
    correlations: Mapping[str, Sequence[Correlation]],
) -> list[ShortcutTest]:
    """Each of the shortcut's probes that applies to the context's rows, on up to `texts` of them."""
    tests, by_id = [], {row.id: row for row in context.data.examples}
    for probe in shortcut.probes(context):
        if not (rows := list(islice(probe.rows, texts * probe.rows_for_a_text))):
            continue
        pairs = ((row, probe.without(row)) for row in by_id.values() if probe.without)
        tests.append(
            ShortcutTest(
                probe.name,
                probe.question,
                probe.passes,
                subject_of(shortcut, correlations),
                context.data.having(rows, probe.described or f"rows of the {probe.name} test"),
                [by_id.get(row.meta.get("source_id", "")) for row in rows],
                list(islice(((a, b) for a, b in pairs if a.texts != b.texts), texts)),
            )
        )
    return tests
