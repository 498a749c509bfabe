"""Scores for classification. Predictions are collapsed onto the data's own labels first."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.predictions import Prediction

_CALIBRATION_BINS = 15


@cache
def accepts(gold: str, predicted: str, outputs: tuple[str, ...]) -> bool:
    """`non-x` means any other class only to a system that has an `x` and no `non-x` of its own."""
    wanted, given, keys = label_key(gold), label_key(predicted), set(map(label_key, outputs))
    if given in (wanted, f"label_{wanted}"):
        return True
    if wanted.startswith("non_") and wanted not in keys:
        is_complement = wanted[4:] in keys | {"entailment", "contradiction"}
        return is_complement and given != wanted[4:] and not given.startswith("non_")
    return given == "non_entailment" and wanted in ("neutral", "contradiction")


class ClassScores:
    metrics = ("accuracy", "macro_f1")

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        self.data, self.predictions = data, predictions
        self.accepts = partial(accepts, outputs=predictions[0].outputs)
        self.classes = list({label_key(label): label for label in data.labels}.values())
        index = {label_key(label): i for i, label in enumerate(self.classes)}

        @cache
        def collapse(gold: str, predicted: str) -> int:
            """The class that a prediction counts as; one past the last if the data has none."""
            if self.accepts(gold, predicted):
                return index[label_key(gold)]
            fitting = (i for i, name in enumerate(self.classes) if self.accepts(name, predicted))
            return index.get(label_key(predicted), next(fitting, len(self.classes)))

        self.outcomes = np.array(
            [
                (index[label_key(example.label or "")], collapse(example.label or "", p.value))
                for example, p in zip(data.examples, predictions, strict=True)
            ]
        )
        self.row_scores = (self.outcomes[:, 0] == self.outcomes[:, 1]).astype(float)

    def sources(self) -> list[str]:
        """The key of each outcome's source row."""
        return [example.source_key for example in self.data.examples]

    def _tallies(self, counts: np.ndarray, cells: np.ndarray) -> list[np.ndarray]:
        """True positives, gold rows and predicted rows: each [resamples, classes]."""
        gold, predicted = cells.T
        rows, shape = np.arange(len(cells)), (len(cells), len(self.classes) + 1)
        parts = [(gold == predicted, gold), (rows >= 0, gold), (rows >= 0, predicted)]
        return [
            (counts @ csr_array((kept.astype(float), (rows, column)), shape=shape))[:, :-1]
            for kept, column in parts
        ]

    def statistic(self, counts: np.ndarray, cells: np.ndarray) -> dict[str, np.ndarray]:
        right, gold, predicted = self._tallies(counts, cells)
        f1 = 2 * right / np.maximum(gold + predicted, 1)
        return {
            "accuracy": right.sum(1) / counts.sum(1),
            "macro_f1": f1.sum(1) / (gold > 0).sum(1),
        }

    def per_class(self) -> dict[str, dict[str, float]]:
        cells, counts = np.unique(self.outcomes, axis=0, return_counts=True)
        tallies = (part[0].tolist() for part in self._tallies(counts[None], cells))
        return {
            name: {
                "rows": int(gold),
                "precision": 100 * right / max(predicted, 1),
                "recall": 100 * right / gold,
                "f1": 200 * right / (gold + predicted),
            }
            for name, right, gold, predicted in zip(self.classes, *tallies, strict=True)
        }

    def _confidence(self, prediction: Prediction, counted_as: int) -> float | None:
        if prediction.probabilities is None or counted_as == len(self.classes):
            return prediction.score
        shares = prediction.probabilities.items()
        return sum(share for name, share in shares if self.accepts(self.classes[counted_as], name))

    def extras(self) -> dict[str, float]:
        extras = {"worst_class_recall": min(c["recall"] for c in self.per_class().values())}
        stated = list(map(self._confidence, self.predictions, self.outcomes[:, 1].tolist()))
        if None not in stated:
            confidence = np.array(stated, dtype=float)
            bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
            gaps = np.bincount(bins, weights=confidence - self.row_scores)
            extras["calibration_error"] = 100 * float(np.abs(gaps).sum()) / len(confidence)
        return extras
