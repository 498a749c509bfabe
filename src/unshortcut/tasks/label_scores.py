"""Scores for multi-label classification. Accuracy counts a row only if all its labels are right."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.predictions import Prediction
from unshortcut.tasks.scores import Scores, class_figures, effective_size, ratio

_FEW_ROWS = 20  # With fewer, one row of a label moves the mean over the labels by points.


def _key(label: str) -> str:
    return label_key(label).removeprefix("label_")


class LabelScores(Scores):
    metrics = ("accuracy", "macro_f1", "micro_f1", "balanced_accuracy")
    balanced = "balanced_accuracy"

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        super().__init__(data, predictions)
        said = sorted({label for p in predictions for label in p.labels or ()})
        self.names = {_key(name): name for name in (*said, *data.labels)}
        self.gold = self._mask(row.gold_labels for row in data.examples)
        self.judged = self._mask(row.label_columns for row in data.examples)
        self.judged[~self.judged.any(1)] = True
        self.said = self._mask(p.labels or () for p in predictions) & self.judged
        self.row_scores = (self.gold == self.said).all(1).astype(float)
        if any(0 < rows < _FEW_ROWS for rows in self.gold.sum(0)):
            self.coarse = ("macro_f1", "balanced_accuracy")

    def _mask(self, rows: Iterable[Sequence[str]]) -> np.ndarray:
        """[rows, labels]"""
        index = {key: number for number, key in enumerate(self.names)}
        mask = np.zeros((len(self.data), len(index)), dtype=bool)
        for row, labels in enumerate(rows):
            for label in labels:
                mask[row, index[_key(label)]] = True
        return mask

    def _tallies(self) -> csr_array:
        """Right rows and rows; then for each label its hits, gold rows, predictions and unjudged rows."""
        rows = [self.row_scores[:, None] > 0, np.ones((len(self.gold), 1), dtype=bool)]
        labels = [self.gold & self.said, self.gold, self.said, ~self.judged]
        return csr_array(np.hstack(rows + labels)).astype(float)

    def statistic(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        hits, gold, said, unjudged = np.split(totals[:, 2:], 4, axis=1)
        absent = totals[:, 1:2] - unjudged - gold
        # A label's yes and its no are two classes. With no rows of one, the other stands alone.
        recalls = hits / np.maximum(gold, 1) + (absent - said + hits) / np.maximum(absent, 1)
        counted = (gold > 0) | ~gold.any(1, keepdims=True)
        balanced = counted * recalls / np.maximum(1 * (gold > 0) + (absent > 0), 1)
        f1 = np.where(gold + said > 0, 2 * hits / np.maximum(gold + said, 1), 1)
        both, accuracy = (gold + said).sum(1), ratio(totals[:, 0], totals[:, 1])
        return {
            "accuracy": accuracy,
            "macro_f1": np.where(
                counted.any(1), ratio((counted * f1).sum(1), counted.sum(1)), accuracy
            ),
            "micro_f1": np.where(both > 0, ratio(2 * hits.sum(1), both), accuracy),
            "balanced_accuracy": np.where(
                counted.any(1), ratio(balanced.sum(1), counted.sum(1)), accuracy
            ),
        }

    @staticmethod
    def differs(ours: Prediction, theirs: Prediction) -> bool:
        return ours.value != theirs.value

    @cached_property
    def _classes(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each label's yes and no: the rows that belong there, and the rows that were put there."""
        classes = {}
        for n, name in enumerate(self.names.values()):
            classes[name] = self.gold[:, n], self.said[:, n]
            classes[f"non-{name}"] = self.judged[:, n] & ~self.gold[:, n], ~self.said[:, n]
        return classes

    def support(self, metric: str) -> float:
        sizes = [self._distinct(rows) for rows in self.gold.T if rows.any()]
        if metric == "accuracy" or not sizes:
            return super().support(metric)
        return sum(sizes) if metric == "micro_f1" else effective_size(sizes)

    def collapse(self, before: Self) -> str | None:
        ours, theirs = ({p.value for p in own.predictions} for own in (self, before))
        if len(ours) == 1 < min(len(theirs), len({row.label for row in self.data.examples})):
            return f"it answers {min(ours)} on every row"
        lost = (
            self._lost_class(name, rows, put, before._classes.get(name, (rows, rows))[1])
            for name, (rows, put) in self._classes.items()
        )
        return next(filter(None, lost), None)

    @staticmethod
    def with_thresholds_of(
        before: Sequence[Prediction], after: Sequence[Prediction]
    ) -> Sequence[Prediction]:
        old, new = (
            np.array([list((p.probabilities or {}).values()) for p in own])
            for own in (before, after)
        )
        chosen = np.argsort(np.argsort(-old, axis=0, kind="stable"), axis=0) < (new > 0.5).sum(0)
        return [
            replace(p, labels=[name for name, has in zip(p.outputs, row, strict=True) if has])
            for p, row in zip(before, chosen, strict=True)
        ]

    def ranking(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        shares = [p.probabilities for p in self.predictions if p.probabilities]
        if len(shares) < len(self.predictions):
            return {}
        outputs = {_key(name): name for name in shares[0]}
        return {
            name: (
                np.where(
                    self.judged[:, n], [own.get(outputs[key], np.nan) for own in shares], np.nan
                ),
                self.gold[:, n],
            )
            for n, (key, name) in enumerate(self.names.items())
            if key in outputs
        }

    def per_class(self) -> dict[str, dict[str, float]]:
        counts = (mask.sum(0).tolist() for mask in (self.gold & self.said, self.gold, self.said))
        return {
            name: class_figures(*own)
            for name, *own in sorted(zip(self.names.values(), *counts, strict=True))
            if own[1]
        }

    def extras(self) -> dict[str, float]:
        recalls = [own["recall"] for own in self.per_class().values()]
        return {"worst_class_recall": min(recalls)} if recalls else {}
