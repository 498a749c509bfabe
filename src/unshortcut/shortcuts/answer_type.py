"""The question word tells what the answer looks like."""

from collections import Counter, defaultdict

from unshortcut.data.example import Answer, Example
from unshortcut.generators.distractors import answer_shape, question_kind
from unshortcut.shortcuts.answer_rule import AnswerRule


class AnswerType(AnswerRule):
    name, feature = "answer_type", "question word"
    claim = "The question word alone tells whether the answer is a date, number, name or phrase"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        seen = [(question_kind(row.text), answer_shape(answer.text)) for row, answer in rows]
        shapes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for kind, shape in seen:
            shapes[kind][shape] += 1
        # A row does not vote for itself.
        right = [
            all(
                shapes[kind][shape] - 1 > n
                for s, n in [*shapes[kind].items(), ("", 0)]
                if s != shape
            )
            for kind, shape in seen
        ]
        return right, max(Counter(shape for _, shape in seen).values()) / len(seen)
