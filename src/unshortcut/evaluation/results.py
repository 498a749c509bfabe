"""Scoring predictions against a data set, for any task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.data.groups import group_values
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.auc import Auc, class_aucs, mean_auc
from unshortcut.evaluation.intervals import Estimate, bootstrap, estimate
from unshortcut.tasks.scores import Scores
from unshortcut.tasks.table import task_of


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
    slices: dict[str, list[Result]] = field(default_factory=dict)
    baseline: Result | None = None
    differences: dict[str, Estimate] = field(default_factory=dict)
    worst_group: str | None = None
    """The slice and label that the metric of this name belongs to."""

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    def estimate(self, metric: str | None = None) -> Estimate:
        metric = metric or self.main_metric
        return Estimate(self.metrics[metric], *self.intervals[metric])


def scores_of(data: DataSet, predictions: Sequence[Prediction]) -> Scores:
    return task_of(data).scorer()(data, predictions)


def row_scores(data: DataSet, predictions: Sequence[Prediction]) -> np.ndarray:
    """Each row's accuracy or F1, from 0 to 1."""
    return scores_of(data, predictions).row_scores


def differs(data: DataSet, ours: Sequence[Prediction], theirs: Sequence[Prediction]) -> np.ndarray:
    """For each row, whether the two systems give different answers."""
    return np.array(list(map(task_of(data).scorer().differs, ours, theirs, strict=True)))


def resampled(systems: Sequence[Scores], repeatable: bool = False) -> list[dict[str, np.ndarray]]:
    """Each system's metrics, then their values on the same resampled texts."""
    totals = bootstrap([own.tallies for own in systems], repeatable)
    return [own.statistic(drawn) for own, drawn in zip(systems, totals, strict=True)]


def slice_rows(data: DataSet, column: str) -> dict[str, list[int]]:
    """Row numbers for each value of a column; empty where the set lacks it."""
    groups = defaultdict(list)
    for index, value in enumerate(group_values(data, column)):
        groups[value].append(index)
    return dict(sorted(groups.items()))


def _result(scores: Scores, aucs: dict[str, Auc]) -> Result:
    (draws,) = resampled([scores])
    estimates = {name: estimate(own, scores.support(name)) for name, own in draws.items()}
    per_class = scores.per_class()
    if aucs:
        estimates["auc"] = mean_auc(scores, aucs)
        for name, auc in aucs.items():
            per_class[name]["auc"] = 100 * auc.value
    return Result(
        data=scores.data.name,
        rows=len(scores.data),
        skipped=scores.data.skipped.total(),
        truncated=sum(prediction.truncated for prediction in scores.predictions),
        metrics={name: own.value for name, own in estimates.items()} | scores.extras(),
        intervals={name: (own.low, own.high) for name, own in estimates.items()},
        per_class=per_class,
        answers=scores.analysis(),
    )


def crossed_groups(data: DataSet, columns: Iterable[str]) -> dict[str, list[int]]:
    """A group is one value of a column crossed with one label. A value's accuracy alone would
    hide that all its rare rows are wrong."""
    groups = defaultdict(list)
    for column in columns:
        for index, value in enumerate(group_values(data, column)):
            label = data.examples[index].label
            crossed = "" if label in (None, value) else f", {data.label_column} {label}"
            groups[f"{column} {value or '(empty)'}{crossed}"].append(index)
    return groups


def _add_worst_group(result: Result, data: DataSet, predictions: Sequence[Prediction]) -> None:
    scores, groups = row_scores(data, predictions), crossed_groups(data, result.slices)
    name, rows = min(groups.items(), key=lambda group: scores[group[1]].mean())
    worst = score(data.having(data.examples[i] for i in rows), [predictions[i] for i in rows])
    result.worst_group = f"{name} ({len(rows):,} rows)"
    result.metrics["worst_group"] = worst.metrics[worst.main_metric]
    result.intervals["worst_group"] = worst.intervals[worst.main_metric]


def score(
    data: DataSet,
    predictions: Sequence[Prediction],
    baseline: Sequence[Prediction] | None = None,
    slices: Sequence[str] = (),
) -> Result:
    ours = scores_of(data, predictions)
    result = _result(ours, our_aucs := class_aucs(ours))
    if baseline is not None:
        theirs = scores_of(data, baseline)
        result.baseline = _result(theirs, their_aucs := class_aucs(theirs))
        after, before = resampled([ours, theirs])
        result.differences = {
            name: estimate(after[name] - before[name], ours.support(name), True) for name in after
        }
        if our_aucs and their_aucs:
            result.differences["auc"] = mean_auc(ours, our_aucs, their_aucs)
    for column in slices:
        for value, rows in slice_rows(data, column).items():
            part = score(
                data.having((data.examples[i] for i in rows), value or "(empty)"),
                [predictions[i] for i in rows],
                None if baseline is None else [baseline[i] for i in rows],
            )
            result.slices.setdefault(column, []).append(part)
    if result.slices:
        _add_worst_group(result, data, predictions)
    return result


def pool(sets: Sequence[DataSet]) -> DataSet:
    examples = [example for data in sets for example in data.examples]
    skipped = sum((data.skipped for data in sets[1:]), sets[0].skipped)
    return replace(sets[0], name="overall", examples=examples, skipped=skipped, empty_lists=())
