"""What the shortcuts of extractive QA share."""

import numpy as np

from unshortcut.data.example import Answer, DataSet, Example
from unshortcut.shortcuts.base import Correlation, Shortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import rule_correlation


class AnswerRule(Shortcut):
    """A rule of thumb about answers, measured on the questions whose answer has a place."""

    feature: str
    claim: str

    def applies_to(self, data: DataSet) -> bool:
        return data.has_answers

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        """Whether the rule holds for each row, and how often it would by chance."""
        raise NotImplementedError

    def measure(self, corpus: Corpus) -> list[Correlation]:
        placed = {
            index: (example, example.answers[0])
            for index, example in enumerate(corpus.data.examples)
            if example.answers and example.answers[0].start is not None
        }
        if not placed:
            return []
        right, chance = self.holds(list(placed.values()))
        numbers = np.array(list(placed))
        correlations = rule_correlation(
            np.array(right), chance, self.claim, kind=self.name, feature=self.feature
        )
        return [
            Correlation(
                correlation.finding, numbers[correlation.agrees], numbers[correlation.misleads]
            )
            for correlation in correlations
        ]
