"""Means over seeds, with intervals that cover both test rows and seeds.

Every variant gets the same random numbers, so the draws of two variants pair.
"""

from collections.abc import Sequence

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import RESAMPLES, Estimate
from unshortcut.evaluation.results import SCORERS
from unshortcut.studies.recipe import Recipe

MEAN = "Mean"
Draws = dict[str, dict[str, np.ndarray]]
"""By metric and column: the value, then its draws."""


def _row_weights(sources: Sequence[list[str]]) -> list[np.ndarray]:
    """A Poisson bootstrap for each set. Rows made from one source row are drawn together."""
    keys, index = np.unique(np.concatenate(sources), return_inverse=True)
    random = np.random.default_rng(0)
    drawn = [random.poisson(1, len(keys)).astype(np.uint8) for _ in range(RESAMPLES)]
    weights = np.vstack([np.ones(len(keys), np.uint8), *drawn])
    by_set = np.split(weights[:, index], np.cumsum(list(map(len, sources)))[:-1], axis=1)
    for own in by_set:
        own[~own.any(1)] = 1  # A draw may miss all of a tiny set.
    return by_set


def _seed_noise(seeds: int) -> np.ndarray:
    """Times the seeds' scores, this is Student's t times the standard error of their mean.

    Resampling three seeds would reach no further than the best and the worst of them.
    """
    noise = np.zeros((RESAMPLES + 1, seeds))
    if seeds > 1:
        random = np.random.default_rng(1)
        normal = random.standard_normal((RESAMPLES, seeds))
        spread = np.sqrt(seeds * random.chisquare(seeds - 1, (RESAMPLES, 1)))
        noise[1:] = (normal - normal.mean(1, keepdims=True)) / spread
    return noise


def draws_of(
    recipe: Recipe, tests: Sequence[DataSet], by_seed: Sequence[dict[str, list[Prediction]]]
) -> Draws:
    scored = [[SCORERS[test.task](test, own[test.name]) for own in by_seed] for test in tests]
    weights, noise = _row_weights([own[0].sources() for own in scored]), _seed_noise(len(by_seed))
    by_test: dict[str, dict[str, np.ndarray]] = {}
    for test, scores, counts in zip(tests, scored, weights, strict=True):
        values = [own.statistic(counts.astype(float), own.outcomes) for own in scores]
        for metric in values[0]:
            each = 100 * np.column_stack([own[metric] for own in values])
            by_test.setdefault(metric, {})[test.name] = each.mean(1) + noise @ each[0]
    draws: Draws = {}
    for metric, own in by_test.items():
        columns = {
            name: np.mean([own[test] for test in sets], axis=0)
            for name, sets in recipe.columns.items()
        }
        draws[metric] = columns | {
            MEAN: np.mean([columns[name] for name in recipe.average or columns], axis=0)
        }
    return draws


def estimates_of(draws: Draws, minus: Draws | None = None) -> dict[str, dict[str, Estimate]]:
    def estimate(values: np.ndarray) -> Estimate:
        ends = np.percentile(values[1:], [2.5, 97.5]).clip(-100 if minus else 0, 100)
        return Estimate(float(values[0]), *ends.tolist())

    return {
        metric: {
            name: estimate(values - (minus[metric][name] if minus else 0))
            for name, values in columns.items()
        }
        for metric, columns in draws.items()
    }
