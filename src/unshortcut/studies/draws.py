"""Means over seeds, with intervals that cover both test rows and seeds.

Every variant gets the same random numbers, so the draws of two variants pair.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import RESAMPLES, Estimate, estimate
from unshortcut.evaluation.results import resampled, scores_of
from unshortcut.studies.recipe import Recipe

MEAN = "Mean"
Draws = dict[str, dict[str, tuple[np.ndarray, int]]]
"""By metric and column: the value followed by its draws, and the number of distinct texts."""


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
    scored = [scores_of(test, own[test.name]) for test in tests for own in by_seed]
    drawn, noise = iter(resampled(scored, repeatable=True)), _seed_noise(len(by_seed))
    by_test: dict[str, dict[str, np.ndarray]] = {}
    for test in tests:
        values = list(islice(drawn, len(by_seed)))
        for metric in values[0]:
            each = np.column_stack([own[metric] for own in values])
            by_test.setdefault(metric, {})[test.name] = each.mean(1) + noise @ each[0]

    def mean(own: dict[str, np.ndarray], columns: Iterable[str]) -> tuple[np.ndarray, int]:
        sets = [recipe.columns[name] for name in columns]
        used = (test for test in tests if any(test.name in names for names in sets))
        values = np.mean([np.mean([own[name] for name in names], 0) for names in sets], 0)
        return values, len({key for test in used for key in test.source_keys})

    return {
        metric: {name: mean(own, [name]) for name in recipe.columns}
        | {MEAN: mean(own, recipe.average or recipe.columns)}
        for metric, own in by_test.items()
    }


def estimates_of(draws: Draws, minus: Draws | None = None) -> dict[str, dict[str, Estimate]]:
    return {
        metric: {
            name: estimate(values - (minus[metric][name][0] if minus else 0), texts, bool(minus))
            for name, (values, texts) in columns.items()
        }
        for metric, columns in draws.items()
    }
