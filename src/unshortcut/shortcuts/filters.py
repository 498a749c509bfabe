"""Subsets on which shortcuts do not help: for training (HARD, LLS, z-filtering) or for testing."""

import numpy as np

from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import is_correlated
from unshortcut.shortcuts.lexical import count_words
from unshortcut.shortcuts.linear import bag_of_words, field_alone

_PAPER_SHARE = 0.385
_TOP_FEATURES = 20
_LMS_THRESHOLD = 0.7


def hard(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows that a model of the last text alone gets wrong."""
    return np.flatnonzero(field_alone(corpus, corpus.fields[-1], seed).argmax(1) != corpus.gold)


def _pull(corpus: Corpus) -> np.ndarray:
    """[rows, labels]: the summed effect sizes of each row's significantly correlated features."""
    pull = np.zeros((len(corpus.gold), len(corpus.labels)))
    for field in corpus.fields:
        counts = count_words(corpus, field)
        correlated = is_correlated(
            counts.hits, counts.rows, corpus.prior, counts.hits.size * len(corpus.fields)
        )
        effect = (counts.hits / counts.rows - corpus.prior) / (1 - corpus.prior + 1e-12)
        pull += counts.features @ (correlated * effect)
    return pull


def _own_and_other(scores: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    own = np.eye(scores.shape[1], dtype=bool)[gold]
    return scores[own], np.where(own, 0, scores).max(1)


def lls(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows whose correlated words favour no label, or a wrong one; the most misleading first."""
    own, other = _own_and_other(_pull(corpus), corpus.gold)
    order = np.argsort(own - other, kind="stable")
    return order[own[order] <= other[order]]


def lls_paper(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows without any word that occurs 3 times and has one label in 38.5% of them."""
    words = sum((field.words for field in corpus.fields[1:]), corpus.fields[0].words).sign()
    hits = words.T @ np.eye(len(corpus.labels))[corpus.gold]
    biased = (hits.sum(1) >= 3) & (hits.max(1) >= _PAPER_SHARE * hits.sum(1))
    return np.flatnonzero(words @ biased.astype(float) == 0)


def patterns(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows that have correlated words, all of which favour a wrong label."""
    own, other = _own_and_other(_pull(corpus), corpus.gold)
    return np.flatnonzero((own == 0) & (other > 0))


def lms(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows where a bag of words gives a wrong label a probability above 0.7."""
    return np.flatnonzero(
        _own_and_other(bag_of_words(corpus, seed), corpus.gold)[1] > _LMS_THRESHOLD
    )


def z_filter(corpus: Corpus, seed: int) -> np.ndarray:
    """Rows without any of the 20 features of highest z for their own label."""
    counts = [count_words(corpus, field) for field in corpus.fields]
    features = [(own, index) for own in counts for index in range(len(own.hits))]
    z, kept = np.vstack([own.z for own in counts]), np.ones(len(corpus.gold), dtype=bool)
    for label in range(len(corpus.labels)):
        for best in np.argsort(-z[:, label], kind="stable")[:_TOP_FEATURES]:
            own, index = features[best]
            rows = own.rows_with(index)
            kept[rows[corpus.gold[rows] == label]] = False
    return np.flatnonzero(kept)


FILTERS = {
    "hard": hard, "lls": lls, "lls-paper": lls_paper, "patterns": patterns, "lms": lms,
    "z-filter": z_filter,
}  # fmt: skip
