"""Whether a change to a model is good. Every gate and every choice of checkpoint asks here.

- Gains are class-balanced, so a constant answer earns nothing.
- They are measured against the old model with its thresholds moved to match, so a moved threshold
  earns nothing. Where that is too close to call, the AUC decides.
- A cue is tested in both directions, so an inverted cue earns nothing.
- No class may collapse on any of the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from math import hypot
from statistics import fmean

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import Estimate, estimate
from unshortcut.evaluation.results import Result, differs, resampled, score, scores_of
from unshortcut.tasks.scores import Scores

DIRECTION = "cue_direction"
"""A column of a cue's test rows: whether the cue `agrees` with the row's label or `misleads`."""
_NOTABLE_RELIANCE = 10.0
_COST_OF_EXCESS, _COST_OF_HARM = 5.0, 100.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Change:
    """The predictions for one data set, before and after."""

    data: DataSet
    before: Sequence[Prediction]
    after: Sequence[Prediction]

    @cached_property
    def scores(self) -> tuple[Scores, Scores]:
        return scores_of(self.data, self.before), scores_of(self.data, self.after)

    @cached_property
    def result(self) -> Result:
        by_direction = [DIRECTION] if self.tests_a_cue else []
        return score(self.data, self.after, self.before, by_direction)

    @property
    def differences(self) -> dict[str, Estimate]:
        """Of the metrics that describe the model's answers, which AUC does not."""
        return {name: self.result.differences[name] for name in self.scores[1].metrics}

    @property
    def auc(self) -> Estimate | None:
        """Its change, for yes-or-no labels only: with more classes a threshold moves it too."""
        is_yes_or_no = self.data.has_label_lists or len(self.before[0].probabilities or ()) == 2
        return self.result.differences.get("auc") if is_yes_or_no else None

    @property
    def tests_a_cue(self) -> bool:
        return DIRECTION in self.data.examples[0].meta

    def of_rows(self, rows: Sequence[int], name: str | None = None) -> Change:
        data = self.data.having((self.data.examples[n] for n in rows), name)
        return Change(data, [self.before[n] for n in rows], [self.after[n] for n in rows])

    def where_cue(self, direction: str) -> Change:
        rows = enumerate(self.data.examples)
        return self.of_rows([n for n, row in rows if row.meta[DIRECTION] == direction])


@dataclass(frozen=True)
class Verdict:
    harms: list[str]
    """Collapsed classes and inverted cues, in words."""
    losses: list[str]
    """The limits that were passed, in words."""
    shortfalls: list[str]
    """Why the gain is none, in words."""
    loss: float
    """The largest fall of any metric on the rows to keep, in points."""
    disagreement: float
    """The percentage of those rows whose answer changed."""
    gain: Estimate | None
    """The mean rise of the class-balanced score on the targeted rows."""
    score: float
    """Ranks changes: the class-balanced score after it, less penalties for harms and losses."""

    @property
    def faults(self) -> list[str]:
        """Empty for a good change."""
        return self.harms + self.losses + self.shortfalls


def _cue_faults(change: Change) -> tuple[list[str], list[str]]:
    """Harms and shortfalls, from the gap between the cue's two directions."""
    name = change.data.name
    agrees, misleads = (change.where_cue(way).scores for way in ("agrees", "misleads"))
    metric, texts = agrees[1].balanced, agrees[1].support(agrees[1].balanced)
    draws = [own[metric] for own in resampled([*agrees, *misleads])]
    before, after = (estimate(draws[n] - draws[n + 2], texts, signed=True) for n in (0, 1))
    if agrees[1].collapse(misleads[1]) or (after.high < 0 and after.value < -_NOTABLE_RELIANCE):
        return [f"on {name}, it now reads the shortcut the other way round"], []
    remains = after.low > 0 and after.value > max(_NOTABLE_RELIANCE, before.value / 3)
    return [], [f"on {name}, it still relies on the shortcut"] * bool(
        remains or misleads[1].collapse(agrees[1])
    )


def _mean_gain(changes: Sequence[Change]) -> Estimate:
    metric = changes[0].scores[1].balanced
    draws = [own[metric] for own in resampled([s for change in changes for s in change.scores])]
    texts = [change.scores[1].support(metric) for change in changes]
    # Sets that test one thing count by their size, or a small one would drown the rest in noise.
    weights = texts if any(change.tests_a_cue for change in changes) else None
    gains = np.average(np.subtract(draws[1::2], draws[::2]), axis=0, weights=weights)
    return estimate(gains, sum(texts), signed=True)


def _against_moved_thresholds(changes: Sequence[Change], others: Sequence[Change]) -> list[Change]:
    """A threshold holds for all rows, so it is fitted on `others` too."""
    every = [*changes, *others]
    before, after = (
        list(chain(*(getattr(c, side) for c in every))) for side in ("before", "after")
    )
    moved = iter(changes[0].scores[0].with_thresholds_of(before, after))
    return [replace(change, before=list(islice(moved, len(change.data)))) for change in changes]


def _ranks_better(changes: Sequence[Change]) -> bool:
    """Whether the mean AUC rises beyond the noise, which no threshold can bring about."""
    rises = [own.auc for own in changes if own.auc]
    return sum(own.value for own in rises) > hypot(*(own.value - own.low for own in rises))


def in_words(metric: str) -> str:
    return metric.replace("_", " ").replace("f1", "F1").replace("auc", "AUC")


def _losses(change: Change, beyond_noise: bool) -> dict[str, float]:
    coarse = change.scores[1].coarse
    return {
        metric: -(own.high if beyond_noise or metric in coarse else own.value)
        for metric, own in change.differences.items()
    }


def _falls(change: Change, max_loss: float, beyond_noise: bool) -> Iterator[tuple[float, str]]:
    result = change.result
    for metric, loss in _losses(change, beyond_noise).items():
        if loss > max_loss + _ROUNDING:
            difference = change.differences[metric]
            after, name = result.metrics[metric], in_words(metric)
            fell = (
                f"{name} on {result.data} fell from {after - difference.value:.1f} to {after:.1f}"
            )
            yield -difference.value, fell


def judge(
    kept: Sequence[Change],
    targeted: Sequence[Change] = (),
    *,
    max_loss: float = 100,
    max_disagreement: float = 100,
    beyond_noise: bool = False,
) -> Verdict:
    """Judge a change that may cost `max_loss` points on `kept`, and must gain on `targeted`.

    With `beyond_noise`, a loss counts only where its whole interval is past the limit, and a gain
    only where its interval leaves out zero.
    """
    harms = [
        f"on {change.data.name} {collapse}"
        for change in [*kept, *targeted]
        if (collapse := change.scores[1].collapse(change.scores[0]))
    ]
    losses = [max(own)[1] for c in kept if (own := list(_falls(c, max_loss, beyond_noise)))]
    loss = max((own for c in kept for own in _losses(c, False).values()), default=0)
    changed = 100 * max((differs(c.data, c.after, c.before).mean() for c in kept), default=0)
    if changed > max_disagreement:
        losses.append(f"{changed:.1f}% of its answers on {kept[0].data.name} changed")
    cues, gain = [change for change in targeted if change.tests_a_cue], None
    shortfalls: list[str] = []
    for harm, shortfall in map(_cue_faults, cues):
        harms, shortfalls = harms + harm, shortfalls + shortfall
    # Gains elsewhere must not pass for the removal of a cue. The rows to keep then have it
    # neutralised, so they test the same thing, and there are more of them.
    if aims := [*cues, *kept] if cues else targeted:
        others = () if cues else kept
        gain, real = _mean_gain(aims), _mean_gain(_against_moved_thresholds(aims, others))
        if (gain.low if beyond_noise else gain.value) <= 0:
            shortfalls.append(
                "the gain is inside the noise" if gain.value > 0 else "nothing is gained"
            )
        elif (real.low if beyond_noise else real.value) <= _ROUNDING and not _ranks_better(aims):
            shortfalls.append("moving the old model's threshold gains as much")
    excess = max(0, loss - max_loss, changed - max_disagreement)
    balanced = fmean(c.result.metrics[c.scores[1].balanced] for c in targeted or kept)
    rank = balanced - _COST_OF_EXCESS * excess - _COST_OF_HARM * bool(harms)
    return Verdict(harms, losses, shortfalls, loss, float(changed), gain, float(rank))
