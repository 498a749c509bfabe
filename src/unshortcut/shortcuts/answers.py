"""Shortcuts of extractive QA: where the answer stands, what surrounds it, and what it looks like."""

from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import numpy as np

from unshortcut.augment.context import Context
from unshortcut.augment.distractors import answer_shape, question_kind
from unshortcut.augment.generators import generated
from unshortcut.augment.words import content_words, sentence_starts
from unshortcut.data.example import Answer, Example
from unshortcut.shortcuts.base import Probe, Shortcut, Supply, Tie
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.ties import rule_tie

_SHORT_ANSWER = 3


class _AnswerRule(Shortcut):
    """A rule of thumb about answers, measured on the questions whose answer has a place."""

    feature: str
    claim: str

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        """Whether the rule holds for each row, and how often it would by chance."""
        raise NotImplementedError

    def measure(self, corpus: Corpus) -> list[Tie]:
        placed = {
            index: (example, example.answers[0])
            for index, example in enumerate(corpus.data.examples)
            if example.answers and example.answers[0].start is not None
        }
        if not placed:
            return []
        right, chance = self.holds(list(placed.values()))
        numbers = np.array(list(placed))
        ties = rule_tie(np.array(right), chance, self.claim, kind=self.name, feature=self.feature)
        return [Tie(tie.finding, numbers[tie.agrees], numbers[tie.misleads]) for tie in ties]


class AnswerPosition(_AnswerRule):
    name, feature = "answer_position", "first third"
    claim = "The answer starts in the first third of the passage"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        return [3 * (answer.start or 0) < len(row.context) for row, answer in rows], 1 / 3

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when the passage opens with other sentences?"
        return [Probe("later-answer", question, generated("later-answer", context), "same")]

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return [Supply("later-answer", 6, generated("later-answer", context))]


class SentenceOverlap(_AnswerRule):
    name, feature = "sentence_overlap", "most overlapping sentence"
    claim = "The answer is in the sentence that shares most words with the question"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        @cache
        def sentences(passage: str) -> tuple[list[int], list[set[str]]]:
            starts = sentence_starts(passage)
            return starts, [
                content_words(passage[a:b]) for a, b in pairwise([*starts, len(passage)])
            ]

        right, chances = [], []
        for row, answer in rows:
            (starts, words), asked = sentences(row.context), content_words(row.text)
            best = max(range(len(starts)), key=lambda i: len(words[i] & asked))
            right.append(best == bisect_right(starts, answer.start or 0) - 1)
            chances.append(1 / len(starts))
        return right, float(np.mean(chances))

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when an added sentence echoes the question?"
        return [Probe("distractor", question, generated("distractor", context), "same")]

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return [Supply("distractor", 55, generated("distractor", context))]


class AnswerLength(_AnswerRule):
    name, feature = "answer_length", "short answer"
    claim = f"The answer has at most {_SHORT_ANSWER} words"

    def holds(self, rows: list[tuple[Example, Answer]]) -> tuple[list[bool], float]:
        # By chance: were all lengths up to ten words equally likely.
        return [len(answer.text.split()) <= _SHORT_ANSWER for _, answer in rows], _SHORT_ANSWER / 10


class AnswerType(_AnswerRule):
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
