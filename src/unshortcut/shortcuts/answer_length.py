"""Answers are short."""

from unshortcut.data.example import Answer, Example
from unshortcut.shortcuts.answer_rule import AnswerRule

_SHORT_ANSWER = 3


class AnswerLength(AnswerRule):
    name, feature = "answer_length", "short answer"
    claim = f"The answer has at most {_SHORT_ANSWER} words"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        # By chance: were all lengths up to ten words equally likely.
        return [len(answer.text.split()) <= _SHORT_ANSWER for _, answer in rows], _SHORT_ANSWER / 10
