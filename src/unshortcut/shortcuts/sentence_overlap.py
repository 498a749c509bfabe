"""The answer is in the sentence that looks most like the question."""

from bisect import bisect_right
from functools import cache
from itertools import pairwise

import numpy as np

from unshortcut.data.example import Answer, Example
from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.generators.words import content_words, sentence_starts
from unshortcut.shortcuts.answer_rule import AnswerRule
from unshortcut.shortcuts.base import Correlation, Probe, Supply


class SentenceOverlap(AnswerRule):
    name, feature = "sentence_overlap", "most overlapping sentence"
    title = "the sentence that looks most like the question"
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
        return [
            Probe(
                "distractor",
                question,
                generated("distractor", context),
                "same",
                described="passages with a sentence added that echoes the question",
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return [Supply("distractor", 55, generated("distractor", context))]
