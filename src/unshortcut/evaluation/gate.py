"""Whether a new model is worse than its baseline, for a build to fail on.

A score fails if it falls by more than the limit and the fall is beyond the noise. The noise allows
for the number of scores that are checked, so an equally good model passes however many there are.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from unshortcut.errors import InputError
from unshortcut.evaluation.intervals import Estimate, Z
from unshortcut.evaluation.results import Result, crossed_groups
from unshortcut.evaluation.verdict import Change, in_words

_FALSE_ALARMS = 0.025


@dataclass(frozen=True)
class Check:
    name: str
    before: float
    after: float
    change: Estimate
    """Paired, on the rows that `after` was measured on."""
    picked_from: int = 1
    """The worst of many looks bad by chance alone."""


def check_max_drop(max_drop: float | None, has_baseline: bool) -> None:
    if max_drop is not None and not has_baseline:
        raise InputError("--max-drop needs --baseline, the model to compare with.")
    if max_drop is not None and not 0 <= max_drop <= 100:
        raise InputError(f"--max-drop is {max_drop:g}; give points from 0 to 100.")


def metric_checks(result: Result) -> Iterator[Check]:
    for metric, change in result.differences.items():
        after = result.metrics[metric]
        yield Check(f"{in_words(metric)} on {result.data}", after - change.value, after, change)


def _worst(kind: str, change: Change, parts: Mapping[str, list[int]]) -> Check:
    before, after = (own.row_scores for own in change.scores)
    name, rows = min(parts.items(), key=lambda part: after[part[1]].mean())
    worst = change.of_rows(rows).result
    return Check(
        f"the worst {kind} of {change.data.name} ({name})",
        100 * min(before[own].mean() for own in parts.values()),
        100 * after[rows].mean(),
        worst.differences[worst.main_metric],
        len(parts),
    )


def worst_checks(change: Change, columns: Sequence[str]) -> Iterator[Check]:
    """Each model's worst class and group, which need not be the same ones."""
    for kind, own in (("class", ["label"] * (not change.data.has_answers)), ("group", columns)):
        if parts := crossed_groups(change.data, own):
            yield _worst(kind, change, parts)


def regressions(checks: Sequence[Check], max_drop: float) -> list[str]:
    """The checks that fail, in words."""
    failed = []
    for check in checks:
        needed = -NormalDist().inv_cdf(_FALSE_ALARMS / (len(checks) * check.picked_from))
        error = (check.change.high - check.change.value) / Z
        if check.before - check.after > max_drop and -check.change.value > needed * error:
            failed.append(f"{check.name} fell from {check.before:.1f} to {check.after:.1f}")
    return failed
