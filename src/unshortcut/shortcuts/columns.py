"""Another column of the data gives the label away, and the text may betray that column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.groups import MOST_GROUPS, groups_of, lifts
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, Evidence, LabelShortcut, Leak, Probe, Shortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import guess_correlation

_OUR_OWN = ("source_id", "source_key", "generator")
_BINS, _HEAVIEST = 10, 10.0


def group_name(column: str) -> str:
    return f"column {column}"


def _codes(rows: Sequence[Example], column: str) -> np.ndarray | None:
    """A number for each value. Many numbers are binned, and many texts are ids, which give None."""
    cells = [row.meta.get(column) for row in rows]
    if len({str(cell) for cell in sample(cells, 10 * MOST_GROUPS, 0)}) <= MOST_GROUPS:
        numbers: dict[str, int] = {}
        keys = (str(cell).strip().casefold() for cell in cells)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    try:
        values = np.array([np.nan if cell in (None, "") else cell for cell in cells], dtype=float)
    except TypeError, ValueError:
        return None
    edges = np.nanquantile(values, np.linspace(0, 1, _BINS + 1)[1:-1])
    return np.digitize(values, edges) if values.ndim == 1 else None


def _guesses(codes: np.ndarray, corpus: Corpus) -> np.ndarray:
    """Each row's label as the other half of the rows would tell it from the value alone."""
    guess, halves = (
        np.zeros(len(codes), dtype=int),
        np.random.default_rng(0).random(len(codes)) < 0.5,
    )
    for seen in (halves, ~halves):
        counts = np.zeros((codes.max() + 1, len(corpus.labels)))
        np.add.at(counts, (codes[seen], corpus.gold[seen]), 1)
        # Divided by the prior, or a skewed set would only ever get its commonest label.
        guess[~seen] = (counts / corpus.prior).argmax(1)[codes[~seen]]
    return guess


@dataclass(frozen=True)
class Columns(LabelShortcut):
    groups: Sequence[str] = ()
    """Those that should not decide the label. Others are only reported."""
    name = "columns"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        rows, found = corpus.data.examples, []
        columns = dict.fromkeys(name for row in sample(rows, 1000, 0) for name in row.meta)
        for column in (name for name in columns if name not in _OUR_OWN):
            if (codes := _codes(rows, column)) is not None:
                claim = f"The column {column} alone gives the right label"
                names = {"kind": "column", "feature": column, "column": column}
                found += guess_correlation(corpus, _guesses(codes, corpus), claim, **names)
        return found

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        data = evidence.context.data
        return [Group(column, lifts(data, column)) for column in self.groups]


@dataclass
class Group(Leak):
    """Rows are drawn so that the column says nothing of the label."""

    column: str
    lifts: dict[tuple[str, str | None], float]
    is_asked_for, budget_share = True, 0.5

    def __post_init__(self) -> None:
        self.name = group_name(self.column)
        self.title = f"anything else in the text that reveals “{self.column}”"
        self.remedy = f"Training rows were drawn so that the {self.name} says nothing of the label."

    @property
    def countered_as(self) -> tuple[str, str]:
        return "group", self.column

    def _lifts_of(self, data: DataSet) -> np.ndarray:
        return np.array([self.lifts.get(group, 1.0) for group in groups_of(data, self.column)])

    def weights(self, data: DataSet) -> np.ndarray:
        return np.minimum(1 / self._lifts_of(data), _HEAVIEST)

    def probes(self, context: Context) -> list[Probe]:
        rows = context.data.examples
        rare = [rows[n] for n in np.flatnonzero(self._lifts_of(context.data) < 1)]
        question = f"Is it right where {self.column} points to another label?"
        name, described = (
            f"rows against their {self.column}",
            f"rows whose label is rare for their {self.column}",
        )
        return [Probe(name, question, labels_in_turn(rare), described=described)]
