"""The one bootstrap, and the intervals made from it.

Every metric is a function of column totals, such as right answers and rows for each class. The
bootstrap resamples distinct texts, so repeating a row adds no evidence.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, hstack

from unshortcut.tasks.scores import Tallies, ratio

RESAMPLES = 1000
Z = 1.959964
"""Standard errors on each side of a 95% interval."""
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Estimate:
    """A percentage and its 95% interval."""

    value: float
    low: float
    high: float

    def __neg__(self) -> Estimate:
        return Estimate(
            0 - self.value, 0 - self.high, 0 - self.low
        )  # A minus sign would give -0.0.

    @property
    def is_beyond_noise(self) -> bool:
        """For a difference: whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


def _by_text(parts: Sequence[Tallies]) -> csr_array:
    """[distinct texts, the columns of all parts]"""
    numbers: dict[Hashable, int] = {}
    owners = [[numbers.setdefault(text, len(numbers)) for text in texts] for texts, _ in parts]
    sums = [
        csr_array((np.ones(len(own)), (own, range(len(own)))), (len(numbers), len(own))) @ tallies
        for own, (_, tallies) in zip(owners, parts, strict=True)
    ]
    return hstack(sums, format="csr").sorted_indices()


def bootstrap(parts: Sequence[Tallies], repeatable: bool = False) -> list[np.ndarray]:
    """Each part's totals, then those of every resample: [1 + RESAMPLES, columns].

    A text that stands in several parts is drawn for all of them at once, so their differences are
    paired. With `repeatable`, calls on the same texts get the same draws whatever their tallies.
    """
    cells, random = _by_text(parts), np.random.default_rng(0)
    texts = cells.shape[0]
    counts = np.ones(texts)
    if not repeatable:  # Texts with equal tallies merge, which leaves few cells to draw from.
        signatures = cells @ np.random.default_rng(1).random(cells.shape[1])
        _, first, counts = np.unique(signatures, return_index=True, return_counts=True)
        cells = cells[first]
    step = max(1, _CELLS_AT_ONCE // len(counts))
    drawn = (
        random.multinomial(texts, counts / texts, min(step, RESAMPLES - done))
        for done in range(0, RESAMPLES, step)
    )
    totals = np.vstack([weights @ cells for weights in chain([counts[None]], drawn)])
    return np.split(totals, np.cumsum([own.shape[1] for _, own in parts])[:-1], axis=1)


def widened(value: float, low: float, high: float, texts: float, signed: bool) -> Estimate:
    """From shares to percentages, with room for rows unlike any that was seen.

    Resampling cannot show those: 60 right answers of 60 would read as a certain 100%. The room is
    that of Wilson's interval at 100%.
    """
    unseen, least = Z**2 / (texts + Z**2), -1 if signed else 0
    low = max(min(low, value - unseen * (value - least)), least)
    high = min(max(high, value + unseen * (1 - value)), 1)
    return Estimate(100 * float(value), 100 * float(low), 100 * float(high))


def estimate(draws: np.ndarray, texts: float, signed: bool = False) -> Estimate:
    """From a share and its resamples. `signed` marks a difference, which may reach -1."""
    low, high = np.nanpercentile(draws[1:], [2.5, 97.5])
    return widened(draws[0], low, high, texts, signed)


def _mean_draws(*samples: np.ndarray) -> list[np.ndarray]:
    parts = [
        ([(side, n) for n in range(len(own))], csr_array(np.column_stack([own, np.ones(len(own))])))
        for side, own in enumerate(samples)
    ]
    return [ratio(*totals.T) for totals in bootstrap(parts)]


def mean_of(values: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1, one for each distinct row."""
    return estimate(_mean_draws(values)[0], len(values))


def paired_change(before: np.ndarray, after: np.ndarray) -> Estimate:
    """The change in the mean of values from 0 to 1, one for each distinct row."""
    return estimate(_mean_draws(after.astype(float) - before)[0], len(after), signed=True)


def gap_between(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The difference between the means of two separate groups of distinct rows."""
    return estimate(np.subtract(*_mean_draws(first, second)), len(first) + len(second), True)


def share_of(hits: int, rows: int) -> Estimate:
    """A share of distinct rows, with Wilson's interval."""
    from scipy.stats import binomtest

    low, high = binomtest(hits, rows).proportion_ci(method="wilson")
    return Estimate(100 * hits / rows, 100 * float(low), 100 * float(high))
