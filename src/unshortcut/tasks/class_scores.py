"""Scores for classification. Predictions are collapsed onto the data's own labels first."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.labels import accepts, label_key
from unshortcut.data.predictions import Prediction
from unshortcut.tasks.scores import Scores, class_figures, effective_size, ratio
from unshortcut.tasks.thresholds import matched_choices

_CALIBRATION_BINS = 15


class ClassScores(Scores):
    metrics = ("accuracy", "macro_f1", "balanced_accuracy")
    balanced = "balanced_accuracy"

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        super().__init__(data, predictions)
        self.classes = list({label_key(label): label for label in data.labels}.values())
        index = {label_key(label): i for i, label in enumerate(self.classes)}
        outputs = predictions[0].outputs

        @cache
        def when_wrong(predicted: str) -> int:
            """The class that a prediction counts as; one past the last if the data has none."""
            if label_key(predicted) in index:
                return index[label_key(predicted)]
            name = self.counts_as(Prediction("", label=predicted, outputs=outputs), self.classes)
            return index.get(label_key(name), len(self.classes))

        @cache
        def outcome(gold: str, predicted: str) -> tuple[int, int]:
            own = index[label_key(gold)]
            return own, own if accepts(gold, predicted, outputs) else when_wrong(predicted)

        rows = zip(data.examples, predictions, strict=True)
        self.gold, self.predicted = np.array([outcome(e.label or "", p.value) for e, p in rows]).T
        self.row_scores = (self.gold == self.predicted).astype(float)

    def _tallies(self) -> csr_array:
        """For each class: its right answers, its rows, and the rows given to it."""
        width, rows = len(self.classes) + 1, np.arange(len(self.gold))
        columns = np.concatenate([self.gold, width + self.gold, 2 * width + self.predicted])
        values = np.concatenate([self.row_scores, np.ones(2 * len(rows))])
        return csr_array((values, (np.tile(rows, 3), columns)), shape=(len(rows), 3 * width))

    def statistic(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        right, gold, predicted = (part[:, :-1] for part in np.split(totals, 3, axis=1))
        present = (gold > 0).sum(1)
        return {
            "accuracy": ratio(right.sum(1), gold.sum(1)),
            "macro_f1": ratio((2 * right / np.maximum(gold + predicted, 1)).sum(1), present),
            "balanced_accuracy": ratio((right / np.maximum(gold, 1)).sum(1), present),
        }

    @staticmethod
    def differs(ours: Prediction, theirs: Prediction) -> bool:
        return ours.label != theirs.label

    @staticmethod
    def counts_as(prediction: Prediction, labels: Sequence[str]) -> str:
        fitting = (name for name in labels if accepts(name, prediction.value, prediction.outputs))
        return next(fitting, prediction.value)

    def support(self, metric: str) -> float:
        if metric == "accuracy":
            return super().support(metric)
        return effective_size([self._distinct(self.gold == n) for n in range(len(self.classes))])

    def collapse(self, before: Self) -> str | None:
        ours, theirs = ({p.value for p in own.predictions} for own in (self, before))
        if len(ours) == 1 < min(len(theirs), len(self.classes)):
            return f"it answers {min(ours)} on every row"
        right = self.row_scores > 0, before.row_scores > 0
        lost = (self._lost_class(y, self.gold == n, *right) for n, y in enumerate(self.classes))
        return next(filter(None, lost), None)

    @cached_property
    def _probabilities(self) -> np.ndarray | None:
        """[rows, classes]: of all the outputs that each class accepts."""
        shares = [p.probabilities for p in self.predictions if p.probabilities]
        if len(shares) < len(self.predictions) or any(
            own.keys() != shares[0].keys() for own in shares
        ):
            return None
        names = list(shares[0])
        joins = csr_array([[accepts(y, name, names) for y in self.classes] for name in names])
        return np.asarray(np.array([[own[name] for name in names] for own in shares]) @ joins)

    def ranking(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        if (shares := self._probabilities) is None or len(self.classes) < 2:
            return {}
        return {name: (shares[:, n], self.gold == n) for n, name in enumerate(self.classes)}

    @staticmethod
    def with_thresholds_of(
        before: Sequence[Prediction], after: Sequence[Prediction]
    ) -> Sequence[Prediction]:
        shares = [[list((p.probabilities or {}).values()) for p in own] for own in (before, after)]
        choices = matched_choices(*np.log(np.maximum(shares, 1e-300)))
        return [replace(p, label=p.outputs[n]) for p, n in zip(before, choices, strict=True)]

    def per_class(self) -> dict[str, dict[str, float]]:
        totals = np.split(self.tallies[1].sum(0), 3)
        return {
            name: class_figures(*own) for name, *own in zip(self.classes, *totals, strict=False)
        }

    def extras(self) -> dict[str, float]:
        extras = {"worst_class_recall": min(c["recall"] for c in self.per_class().values())}
        known = self._probabilities
        stated = [
            p.score if known is None or chosen == len(self.classes) else known[row, chosen]
            for row, (p, chosen) in enumerate(
                zip(self.predictions, self.predicted.tolist(), strict=True)
            )
        ]
        if None not in stated:
            shares = np.array(stated, dtype=float)
            bins = np.minimum(shares * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
            gaps = np.bincount(bins, weights=shares - self.row_scores)
            extras["calibration_error"] = 100 * float(np.abs(gaps).sum()) / len(shares)
        return extras
