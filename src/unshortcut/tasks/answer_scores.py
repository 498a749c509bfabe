"""Scores for QA: SQuAD's F1 and exact match, resampled by passage."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from unshortcut.data.answer_text import answer_words, word_f1
from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.tasks.scores import Scores, ratio

Words = tuple[str, ...]
ANSWER_KINDS = ("exact", "near", "contains_gold", "wrong")
LONGEST_COUNTED = 10


def _kind(predicted: Words, golds: Sequence[Words]) -> str:
    """The QA paper's four groups. Near: overlaps a gold answer and is off by one word."""
    if predicted in golds:
        return "exact"
    for gold in golds:
        ours, theirs = Counter(predicted), Counter(gold)
        if ours & theirs and (ours - theirs).total() + (theirs - ours).total() <= 1:
            return "near"
    text = f" {' '.join(predicted)} "
    return "contains_gold" if any(g and f" {' '.join(g)} " in text for g in golds) else "wrong"


class AnswerScores(Scores):
    metrics = ("f1", "exact_match")
    balanced = "f1"
    coarse = ("exact_match",)

    def __init__(self, data: DataSet, predictions: Sequence[Prediction]) -> None:
        super().__init__(data, predictions)
        self.predicted = [answer_words(prediction.value) for prediction in predictions]
        # Only SQuAD 2's script drops gold answers with no words, and gives F1 for an empty answer.
        is_v2 = any(example.answers == () for example in data.examples)
        self.golds = [
            [w for a in example.answers or () if (w := answer_words(a.text)) or not is_v2] or [()]
            for example in data.examples
        ]
        rows = list(zip(self.predicted, self.golds, strict=True))
        self.row_scores = np.array(
            [max(word_f1(p, g) for g in golds) if p or is_v2 else 0.0 for p, golds in rows]
        )

    def _tallies(self) -> csr_array:
        exact = [own in golds for own, golds in zip(self.predicted, self.golds, strict=True)]
        return csr_array(np.column_stack([np.ones(len(exact)), self.row_scores, exact]))

    def statistic(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        questions, f1, exact = totals.T
        return {"f1": ratio(f1, questions), "exact_match": ratio(exact, questions)}

    @staticmethod
    def differs(ours: Prediction, theirs: Prediction) -> bool:
        """Answers that share under half of their words."""
        return word_f1(answer_words(ours.value), answer_words(theirs.value)) < 0.5

    @staticmethod
    def counts_as(prediction: Prediction, labels: Sequence[str]) -> Words:
        return answer_words(prediction.value)

    def collapse(self, before: Self) -> str | None:
        ours, theirs = (any(p.answer for p in own.predictions) for own in (self, before))
        return "it answers no question" if theirs and not ours else None

    def analysis(self) -> dict[str, dict[str, float]]:
        """Shares of each kind of answer, and of each answer length in words, ours and gold."""
        total = len(self.predicted)
        kinds = Counter(map(_kind, self.predicted, self.golds, strict=True))
        texts = {
            "predicted_lengths": [prediction.value for prediction in self.predictions],
            "gold_lengths": [e.answers[0].text if e.answers else "" for e in self.data.examples],
        }
        analysis = {"kinds": {kind: 100 * kinds[kind] / total for kind in ANSWER_KINDS}}
        analysis["mean_words"] = {}
        for name, answers in texts.items():
            lengths = np.array([len(answer.split()) for answer in answers])
            counts = np.bincount(lengths.clip(max=LONGEST_COUNTED), minlength=LONGEST_COUNTED + 1)
            analysis[name] = {
                str(n): 100 * count / total for n, count in enumerate(counts.tolist())
            }
            analysis["mean_words"][name.split("_")[0]] = float(lengths.mean())
        return analysis
