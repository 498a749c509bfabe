"""Scores for classification. Predictions are collapsed onto the data's own labels first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import ratio
from unshortcut.evaluation.scores import Scores
from unshortcut.evaluation.thresholds import matched_choices

_CALIBRATION_BINS = 15
# A class has collapsed if under a quarter of the texts that were found in it still are. With
# fewer than four, chance alone could do that.
_COLLAPSE = 4


def accepts(gold: str, predicted: str, outputs: tuple[str, ...]) -> bool:
    """`non-x` means any other class only to a system that has an `x` and no `non-x` of its own."""
    wanted, given = label_key(gold), label_key(predicted)
    if given in (wanted, f"label_{wanted}"):
        return True
    if wanted.startswith("non_") and wanted not in (keys := set(map(label_key, outputs))):
        is_complement = wanted[4:] in keys | {"entailment", "contradiction"}
        return is_complement and given != wanted[4:] and not given.startswith("non_")
    return given == "non_entailment" and wanted in ("neutral", "contradiction")


class ClassScores(Scores):
    metrics = ("accuracy", "macro_f1", "balanced_accuracy")
    balanced = "balanced_accuracy"

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        super().__init__(data, predictions)
        self.classes = list({label_key(label): label for label in data.labels}.values())
        index = {label_key(label): i for i, label in enumerate(self.classes)}
        self._outputs = outputs = predictions[0].outputs

        @cache
        def when_wrong(predicted: str) -> int:
            """The class that a prediction counts as; one past the last if the data has none."""
            if label_key(predicted) in index:
                return index[label_key(predicted)]
            fitting = (
                i for i, name in enumerate(self.classes) if accepts(name, predicted, outputs)
            )
            return next(fitting, len(self.classes))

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

    def _distinct(self, rows: np.ndarray) -> Counter[int]:
        """The number of distinct texts in each class, among the chosen rows."""
        keys = self.data.source_keys
        return Counter(
            gold for gold, _ in {(int(self.gold[i]), keys[i]) for i in rows.nonzero()[0]}
        )

    @cached_property
    def _texts(self) -> Counter[int]:
        return self._distinct(self.gold >= 0)

    def support(self, metric: str) -> float:
        if metric == "accuracy":
            return super().support(metric)
        # A mean over classes is only as certain as its smallest classes allow.
        return len(self._texts) ** 2 / sum(1 / count for count in self._texts.values())

    def collapse(self, before: Self) -> str | None:
        ours, theirs = ({p.value for p in own.predictions} for own in (self, before))
        if len(ours) == 1 < min(len(theirs), len(self.classes)):
            return f"it answers {min(ours)} on every row"
        found, earlier = (own._distinct(own.row_scores) for own in (self, before))
        for number, name in enumerate(self.classes):
            if earlier[number] >= _COLLAPSE and found[number] * _COLLAPSE < earlier[number]:
                return (
                    f"it finds {found[number]:,} of {self._texts[number]:,} {name} rows, "
                    f"against {earlier[number]:,}"
                )
        return None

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
            name: {
                "rows": int(gold),
                "precision": float(100 * right / max(predicted, 1)),
                "recall": float(100 * right / gold),
                "f1": float(200 * right / (gold + predicted)),
            }
            for name, right, gold, predicted in zip(self.classes, *totals, strict=False)
        }

    def extras(self) -> dict[str, float]:
        @cache
        def outputs_of(number: int) -> list[str]:
            return [o for o in self._outputs if accepts(self.classes[number], o, self._outputs)]

        def confidence(prediction: Prediction, counted_as: int) -> float | None:
            if prediction.probabilities is None or counted_as == len(self.classes):
                return prediction.score
            return sum(prediction.probabilities[name] for name in outputs_of(counted_as))

        extras = {"worst_class_recall": min(c["recall"] for c in self.per_class().values())}
        stated = list(map(confidence, self.predictions, self.predicted.tolist()))
        if None not in stated:
            shares = np.array(stated, dtype=float)
            bins = np.minimum(shares * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
            gaps = np.bincount(bins, weights=shares - self.row_scores)
            extras["calibration_error"] = 100 * float(np.abs(gaps).sum()) / len(shares)
        return extras
