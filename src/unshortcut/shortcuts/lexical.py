"""Words and word pairs that are correlated with a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from unshortcut.shortcuts.base import Correlation, LabelShortcut
from unshortcut.shortcuts.corpus import Corpus, Field
from unshortcut.shortcuts.correlations import information, is_correlated, label_correlation

_MOST_FINDINGS = 40
_RAREST = 3


@dataclass
class WordCounts:
    """The words and word pairs of one field that stand in enough rows to be tested."""

    features: csc_array
    """[rows, features]"""
    parts: np.ndarray
    """[features, 2]: vocabulary numbers; the second is -1 for a single word."""
    hits: np.ndarray
    """[features, labels]"""
    prior: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        return np.asarray(self.hits.sum(1, keepdims=True))

    @property
    def z(self) -> np.ndarray:
        """Gardner et al.'s statistic: [features, labels]."""
        spread = np.sqrt(self.rows * self.prior * (1 - self.prior) + 1e-12)
        return np.asarray((self.hits - self.rows * self.prior) / spread)

    def rows_with(self, feature: int) -> np.ndarray:
        return np.asarray(
            self.features.indices[slice(*self.features.indptr[feature : feature + 2])]
        )


def count_words(corpus: Corpus, field: Field) -> WordCounts:
    common = np.flatnonzero(field.words.sum(0) >= _RAREST)
    features = hstack([field.words[:, common].tocsc(), field.pairs.tocsc()], format="csc")
    parts = np.vstack([np.column_stack([common, np.full(len(common), -1)]), field.pair_words])
    count = len(corpus.gold)
    labels = csr_array((np.ones(count, np.float32), (np.arange(count), corpus.gold)))
    return WordCounts(
        features, parts, (features.T @ labels).toarray().astype(np.int64), corpus.prior
    )


def _field_correlations(corpus: Corpus, field: Field) -> list[Correlation]:
    counts = count_words(corpus, field)
    label, each = counts.z.argmax(1), np.arange(len(counts.hits))
    tests = counts.hits.size * len(corpus.fields)
    correlated = np.flatnonzero(
        is_correlated(counts.hits[each, label], counts.rows[:, 0], corpus.prior[label], tests)
    )
    hits = counts.hits[correlated]
    strength = information(np.stack([hits, np.bincount(corpus.gold) - hits], axis=1))
    word_shares = {
        (int(counts.parts[i, 0]), label[i]): counts.hits[i, label[i]] / counts.rows[i, 0]
        for i in correlated
        if counts.parts[i, 1] < 0
    }
    correlations: list[Correlation] = []
    for index in correlated[np.argsort(-strength, kind="stable")]:
        words = [int(word) for word in counts.parts[index] if word >= 0]
        share = counts.hits[index, label[index]] / counts.rows[index, 0]
        if len(words) == 2 and any(
            word_shares.get((w, label[index]), -1) > share - 0.15 for w in words
        ):
            continue  # One of its words already says as much.
        text = " ".join(corpus.vocabulary[word] for word in words)
        described = f"with “{text}” in the {field.name}"
        names = {"kind": "lexical", "feature": text, "column": field.name}
        correlations.append(
            label_correlation(
                corpus, counts.rows_with(index), int(label[index]), described, **names
            )
        )
        if len(correlations) == _MOST_FINDINGS:
            break
    return correlations


class Lexical(LabelShortcut):
    """A correlation alone is never countered: the word may be the signal. `cue_words` weighs that."""

    name = "lexical"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        return [
            correlation
            for field in corpus.fields
            for correlation in _field_correlations(corpus, field)
        ]
