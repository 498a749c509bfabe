"""Percentile bootstrap over cells: rows or passages, with equal ones merged so that it is fast."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

RESAMPLES = 1000
_CELLS_AT_ONCE = 2_000_000

Statistic = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]
"""From counts [resamples, cells] and the cells' outcomes [cells, columns] to metrics [resamples]."""


@dataclass(frozen=True)
class Estimate:
    """A percentage and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def is_beyond_noise(self) -> bool:
        """For a difference: whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


def bootstrap(outcomes: np.ndarray, statistic: Statistic) -> dict[str, Estimate]:
    cells, counts = np.unique(outcomes, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    step = max(1, _CELLS_AT_ONCE // len(cells))
    draws = [
        statistic(
            random.multinomial(counts.sum(), counts / counts.sum(), min(step, RESAMPLES - done)),
            cells,
        )
        for done in range(0, RESAMPLES, step)
    ]
    estimates = {}
    for name, value in statistic(counts[None], cells).items():
        low, high = np.percentile(np.concatenate([draw[name] for draw in draws]), [2.5, 97.5])
        estimates[name] = Estimate(100 * float(value[0]), 100 * float(low), 100 * float(high))
    return estimates


def paired(outcomes: np.ndarray, baseline: np.ndarray, statistic: Statistic) -> dict[str, Estimate]:
    """Differences from the baseline, with both systems resampled on the same rows."""
    width = outcomes.shape[1]

    def difference(counts: np.ndarray, cells: np.ndarray) -> dict[str, np.ndarray]:
        ours, theirs = statistic(counts, cells[:, :width]), statistic(counts, cells[:, width:])
        return {name: ours[name] - theirs[name] for name in ours}

    return bootstrap(np.hstack([outcomes, baseline]), difference)


def mean_of(values: np.ndarray) -> Estimate:
    """The mean of values from -1 to 1, one for each row."""
    column = np.asarray(values, dtype=float)[:, None]
    return bootstrap(column, lambda counts, cells: {"": counts @ cells[:, 0] / counts.sum(1)})[""]


def gap_between(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The difference between the means of two separate groups of rows."""
    groups = np.repeat([1.0, 0.0], [len(first), len(second)])

    def gap(counts: np.ndarray, cells: np.ndarray) -> dict[str, np.ndarray]:
        sides = (counts * (cells[:, 0] == group) for group in (1, 0))
        ours, theirs = (side @ cells[:, 1] / np.maximum(side.sum(1), 1) for side in sides)
        return {"": ours - theirs}

    return bootstrap(np.column_stack([groups, np.concatenate([first, second])]), gap)[""]


def share_of(hits: int, rows: int) -> Estimate:
    """A share with Wilson's interval, which stays honest at 0% and 100%."""
    from scipy.stats import binomtest

    low, high = binomtest(hits, rows).proportion_ci(method="wilson")
    return Estimate(100 * hits / rows, 100 * float(low), 100 * float(high))
