"""What evaluation needs to know of one system's predictions on one data set."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction

Tallies = tuple[Sequence[Hashable], csr_array]
"""The text that each row stands for, and what each row adds to each total: [rows, columns]."""
_COLLAPSE = 4
"""A class has collapsed if under a quarter of the texts that were found in it still are. With
fewer than four, chance alone could do that."""


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where a resample missed every row; an interval leaves those out."""
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def effective_size(counts: Sequence[int]) -> float:
    """A mean over classes is only as certain as its smallest classes allow."""
    return len(counts) ** 2 / sum(1 / count for count in counts)


def class_figures(hits: float, gold: float, predicted: float) -> dict[str, float]:
    return {
        "rows": int(gold),
        "precision": float(100 * hits / max(predicted, 1)),
        "recall": float(100 * hits / gold),
        "f1": float(200 * hits / (gold + predicted)),
    }


class Scores(ABC):
    metrics: tuple[str, ...]
    """Those that `statistic` gives. The first is the one that users quote."""
    balanced: str
    """The metric by which gains are judged: a constant answer cannot raise it."""
    coarse: tuple[str, ...] = ()
    """Metrics that a few near misses move by points. A limit holds on them only beyond the noise."""
    row_scores: np.ndarray
    """From 0 to 1 for each row."""

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        self.data, self.predictions = data, predictions

    @abstractmethod
    def _tallies(self) -> csr_array:
        """What each row adds to each of the totals that `statistic` reads."""

    @cached_property
    def tallies(self) -> Tallies:
        return self.data.source_keys, self._tallies()

    @abstractmethod
    def statistic(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        """From totals [resamples, columns] to each metric [resamples]."""

    def _distinct(self, rows: np.ndarray) -> int:
        """The number of distinct texts among the rows of a mask."""
        keys = self.data.source_keys
        return len({keys[n] for n in rows.nonzero()[0].tolist()})

    def _lost_class(
        self, name: str, own: np.ndarray, now: np.ndarray, before: np.ndarray
    ) -> str | None:
        """From masks of a class's rows, and of the rows that are and were right."""
        found, earlier = self._distinct(own & now), self._distinct(own & before)
        if earlier >= _COLLAPSE and found * _COLLAPSE < earlier:
            return f"it finds {found:,} of {self._distinct(own):,} {name} rows, against {earlier:,}"
        return None

    @staticmethod
    @abstractmethod
    def differs(ours: Prediction, theirs: Prediction) -> bool:
        """Whether two predictions are different answers."""

    @staticmethod
    def counts_as(prediction: Prediction, labels: Sequence[str]) -> Hashable:
        """Equal for predictions that would score alike on data with these labels."""
        return prediction.value

    def support(self, metric: str) -> float:
        """How many distinct texts the metric rests on."""
        return len(set(self.data.source_keys))

    def collapse(self, before: Self) -> str | None:
        """The kind of answer that `before` could give and this system no longer can, in words."""
        return None

    @staticmethod
    def with_thresholds_of(
        before: Sequence[Prediction], after: Sequence[Prediction]
    ) -> Sequence[Prediction]:
        """`before`, with its thresholds moved until it gives each answer as often as `after`."""
        return before

    def ranking(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each class that can have an AUC: each row's probability of it, and whether it has it."""
        return {}

    def per_class(self) -> dict[str, dict[str, float]]:
        return {}

    def extras(self) -> dict[str, float]:
        """Metrics that have no interval."""
        return {}

    def analysis(self) -> dict[str, dict[str, float]]:
        return {}
