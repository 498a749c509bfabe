"""Answers stand early in their passage."""

from unshortcut.data.example import Answer, Example
from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.answer_rule import AnswerRule
from unshortcut.shortcuts.base import Correlation, Probe, Supply


class AnswerPosition(AnswerRule):
    name, feature = "answer_position", "first third"
    title = "where in the passage the answer stands"
    claim = "The answer starts in the first third of the passage"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        return [3 * (answer.start or 0) < len(row.context) for row, answer in rows], 1 / 3

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when the passage opens with other sentences?"
        return [
            Probe(
                "later-answer",
                question,
                generated("later-answer", context),
                "same",
                described="passages that open with other sentences",
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return [Supply("later-answer", 6, generated("later-answer", context))]
