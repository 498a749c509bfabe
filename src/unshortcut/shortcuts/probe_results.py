"""How often a model fails a shortcut test, alone or beside an older model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.evaluation.intervals import Estimate, paired_change, share_of
from unshortcut.evaluation.results import differs
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.shortcuts.base import Excerpt, Predict
from unshortcut.shortcuts.illustration import illustrate
from unshortcut.shortcuts.probe_rows import ShortcutTest, Subject
from unshortcut.shortcuts.reliance import errors, excerpt, shortest

NOTABLE_FAILURES = 3.0
"""The percentage of a probe that a model must surely fail for that to be worth acting on."""
_FEWEST_ROWS, _MOST_LABELS = 5, 3
_WRONG = "wrong answers"
_FAILURES = {"label": _WRONG, "same": "changed answers", "different": "unchanged answers"}


@dataclass
class Rate:
    """How often something goes wrong, as a percentage."""

    of: str
    """As in "wrong answers on rows with a typo"."""
    rows: int
    value: Estimate
    baseline: Estimate | None = None
    change: Estimate | None = None
    kind: Literal["plain", "helped", "real"] = "plain"
    """helped: on rows where the shortcut gives the right answer. real: on the user's own rows, in
    a test of written ones."""


@dataclass
class ProbeResult:
    name: str
    question: str
    rows: int
    failures: Estimate
    """The percentage of rows that do not pass."""
    examples: list[Excerpt]
    subject: Subject
    data: str
    """The rows, in plain words."""
    failure_rate: Rate
    rates: list[Rate] = field(default_factory=list)
    """Every figure for a report, the most telling first."""
    shown: list[Excerpt] = field(default_factory=list)
    """One row that shows the fault, beside the same row edited where there is one."""

    @property
    def is_notable(self) -> bool:
        """Whether the model, or the older one, fails it often enough to matter."""
        rates = (self.failures, self.failure_rate.baseline or self.failures)
        return max(own.low for own in rates) >= NOTABLE_FAILURES


def _failed(test: ShortcutTest, predict: Predict) -> np.ndarray:
    if test.passes == "label":
        return errors(test.rows, predict)
    originals = test.rows.having(filter(None, test.originals))
    changed = differs(test.rows, predict(test.rows), predict(originals))
    return np.asarray(changed == (test.passes == "same"))


def _rate(of: str, rows: DataSet, failed: Sequence[np.ndarray], among: np.ndarray) -> Rate:
    """Rows made from one text are one piece of evidence, which fails if any of them does."""
    texts = np.unique(np.array(rows.source_keys)[among], return_inverse=True)[1]
    ours, *theirs = (np.bincount(texts, own[among]) > 0 for own in failed)
    value, *baseline = (share_of(int(own.sum()), len(own)) for own in (ours, *theirs))
    if not theirs:
        return Rate(of, len(ours), value)
    return Rate(of, len(ours), value, baseline[0], paired_change(theirs[0], ours))


def _error_rates(test: ShortcutTest, models: Sequence[Predict]) -> Iterator[Rate]:
    """By the shortcut's direction, or by label: one total would hide a trade between the two."""
    rows, title = test.rows.examples, test.subject.title
    if test.is_directed:
        ways = {"misleads": "the wrong label", "agrees": "the right label"}
        sides = {
            f"where {title} points to {label}": [row.meta[DIRECTION] == way for row in rows]
            for way, label in ways.items()
        }
    elif test.passes == "label":
        labels = sorted({row.label for row in rows if row.label})
        sides = {
            f"on just the “{label}” ones": [row.label == label for row in rows]
            for label in labels
            if 1 < len(labels) <= _MOST_LABELS
        }
    else:
        sides = {"on those rows": [True] * len(rows)} if test.passes == "same" else {}
    wrong = [errors(test.rows, predict) for predict in models] if sides else []
    for where, among in sides.items():
        if sum(among) >= _FEWEST_ROWS:
            rate = _rate(f"{_WRONG} {where}", test.rows, wrong, np.array(among))
            is_helped = test.is_directed and rows[among.index(True)].meta[DIRECTION] == "agrees"
            yield replace(rate, kind="helped") if is_helped else rate
    if len(real := test.rows.having(row for row, _ in test.real)) >= _FEWEST_ROWS:
        wrong = [errors(real, predict) for predict in models]
        of = f"{_WRONG} on your own rows with {title}"
        yield replace(_rate(of, real, wrong, np.ones(len(real), bool)), kind="real")


def _failure_rate(test: ShortcutTest, failed: Sequence[np.ndarray]) -> Rate:
    of = f"{_FAILURES[test.passes]} on {test.rows.name}"
    if test.is_directed:
        of = f"answers that flip when only {test.subject.title} is changed"
    return _rate(of, test.rows, failed, np.ones(len(test.rows), bool))


def compare(test: ShortcutTest, predict: Predict, baseline: Predict) -> Rate:
    """The failure rate alone, for a gate, which shows no example."""
    return _failure_rate(test, [_failed(test, predict), _failed(test, baseline)])


def run_test(test: ShortcutTest, predict: Predict, baseline: Predict | None = None) -> ProbeResult:
    models, rows = [predict, *filter(None, [baseline])], test.rows
    failed = [_failed(test, own) for own in models]
    failing = _failure_rate(test, failed)
    others, said = list(_error_rates(test, models)), predict(rows)
    examples = [
        excerpt(rows.examples[n], (), said[n].value)
        for n in shortest(rows.examples, np.flatnonzero(failed[0]).tolist())
    ]
    return ProbeResult(
        test.name,
        test.question,
        failing.rows,
        failing.value,
        examples,
        test.subject,
        rows.name,
        failing,
        [*others, failing] if test.is_directed else [failing, *others],
        illustrate(test, models, failed),
    )
