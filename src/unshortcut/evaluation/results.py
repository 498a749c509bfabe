"""Scoring predictions against a data set, for either task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.evaluation.answer_scores import AnswerScores
from unshortcut.evaluation.class_scores import ClassScores
from unshortcut.evaluation.intervals import Estimate, bootstrap, paired

MAX_SLICES = 200
SCORERS: dict[str, type[ClassScores] | type[AnswerScores]] = {
    "classification": ClassScores,
    "qa": AnswerScores,
}


@dataclass
class Result:
    data: str
    rows: int
    skipped: int
    truncated: int
    metrics: dict[str, float]
    """Percentages. The first is the main one: accuracy, or F1 for QA."""
    intervals: dict[str, tuple[float, float]]
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)
    answers: dict[str, dict[str, float]] = field(default_factory=dict)
    slices: dict[str, list["Result"]] = field(default_factory=dict)
    baseline: "Result | None" = None
    differences: dict[str, Estimate] = field(default_factory=dict)

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    def estimate(self, metric: str | None = None) -> Estimate:
        metric = metric or self.main_metric
        return Estimate(self.metrics[metric], *self.intervals[metric])


def row_scores(data: DataSet, predictions: Sequence[Prediction]) -> np.ndarray:
    """Each row's accuracy or F1, from 0 to 1."""
    return SCORERS[data.task](data, predictions).row_scores


def slice_rows(data: DataSet, column: str) -> dict[str, list[int]]:
    """Row numbers for each value of a column; empty where the set lacks it."""
    key = column_key(column)
    names = {name for example in data.examples for name in example.meta}
    name = next((name for name in sorted(names) if column_key(name) == key), None)
    if name is None and key != "label":
        return {}
    groups = defaultdict(list)
    for index, example in enumerate(data.examples):
        groups[str(example.label if name is None else example.meta.get(name, "")).strip()].append(
            index
        )
    if len(groups) > MAX_SLICES:
        raise InputError(f"--slice {column} has {len(groups):,} values; the limit is {MAX_SLICES}.")
    return dict(sorted(groups.items()))


def score(
    data: DataSet,
    predictions: Sequence[Prediction],
    baseline: Sequence[Prediction] | None = None,
    slices: Sequence[str] = (),
) -> Result:
    scores = SCORERS[data.task](data, predictions)
    estimates = bootstrap(scores.outcomes, scores.statistic)
    result = Result(
        data=data.name,
        rows=len(data),
        skipped=data.skipped.total(),
        truncated=sum(prediction.truncated for prediction in predictions),
        metrics={name: estimate.value for name, estimate in estimates.items()} | scores.extras(),
        intervals={name: (estimate.low, estimate.high) for name, estimate in estimates.items()},
        per_class=scores.per_class(),
        answers=scores.analysis() if isinstance(scores, AnswerScores) else {},
    )
    if baseline is not None:
        result.baseline = score(data, baseline)
        theirs = SCORERS[data.task](data, baseline).outcomes
        result.differences = paired(scores.outcomes, theirs, scores.statistic)
    for column in slices:
        for value, rows in slice_rows(data, column).items():
            part = score(
                data.having((data.examples[i] for i in rows), value or "(empty)"),
                [predictions[i] for i in rows],
                None if baseline is None else [baseline[i] for i in rows],
            )
            result.slices.setdefault(column, []).append(part)
    if groups := [part for parts in result.slices.values() for part in parts]:
        result.metrics["worst_group"] = min(part.estimate().value for part in groups)
    return result


def pool(sets: Sequence[DataSet]) -> DataSet:
    examples = [example for data in sets for example in data.examples]
    skipped = sum((data.skipped for data in sets[1:]), sets[0].skipped)
    return DataSet("overall", sets[0].task, examples, sets[0].fields, skipped)
