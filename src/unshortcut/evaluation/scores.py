"""What evaluation needs to know of one system's predictions on one data set."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.intervals import Tallies


class Scores(ABC):
    metrics: tuple[str, ...]
    """Those that `statistic` gives. The first is the one that users quote."""
    balanced: str
    """The metric by which gains are judged: a constant answer cannot raise it."""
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

    @staticmethod
    @abstractmethod
    def differs(ours: Prediction, theirs: Prediction) -> bool:
        """Whether two predictions are different answers."""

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

    def per_class(self) -> dict[str, dict[str, float]]:
        return {}

    def extras(self) -> dict[str, float]:
        """Metrics that have no interval."""
        return {}

    def analysis(self) -> dict[str, dict[str, float]]:
        return {}
