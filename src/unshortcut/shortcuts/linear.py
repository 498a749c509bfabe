"""Shortcut-only models: linear classifiers that never score a row whose text they trained on."""

import warnings

import numpy as np
from scipy.sparse import csr_array, hstack

from unshortcut.shortcuts.corpus import Corpus, Field

_FOLDS = 3
_MOST_TRAINING_ROWS = 60_000


def folds_of(corpus: Corpus, seed: int) -> np.ndarray:
    """A fold for each row. Rows that share a text share a fold."""
    folds: np.ndarray = np.random.default_rng(seed).permutation(corpus.groups.max() + 1) % _FOLDS
    return folds[corpus.groups]


def out_of_fold(corpus: Corpus, features: csr_array, seed: int = 0) -> np.ndarray:
    """[rows, labels] probabilities."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    folds, random = folds_of(corpus, seed), np.random.default_rng(seed)
    shares = np.tile(corpus.prior, (len(folds), 1))
    for fold in np.unique(folds):
        seen = random.permutation(np.flatnonzero(folds != fold))[:_MOST_TRAINING_ROWS]
        rows = features[seen]
        useful = np.flatnonzero(np.bincount(rows.indices, minlength=rows.shape[1]) >= 3)
        if len(useful) and len(np.unique(corpus.gold[seen])) > 1:
            # More threads only wait for each other on vectors this short.
            with warnings.catch_warnings(), threadpool_limits(1):
                warnings.simplefilter("ignore", ConvergenceWarning)
                model = LogisticRegression(alpha=10, max_iter=40).fit(
                    rows[:, useful], corpus.gold[seen]
                )
            held = np.flatnonzero(folds == fold)
            shares[held] = 0
            shares[np.ix_(held, model.classes_)] = model.predict_proba(features[held][:, useful])
    return shares


def field_alone(corpus: Corpus, field: Field, seed: int = 0) -> np.ndarray:
    return out_of_fold(corpus, hstack([field.words, field.pairs], format="csr"), seed)


def bag_of_words(corpus: Corpus, seed: int = 0) -> np.ndarray:
    """Each text's words and, for pairs, which words are shared and how many. No word order."""
    parts = [field.words for field in corpus.fields]
    if len(parts) == 2:
        tenths = np.eye(11, dtype=np.float32)[(10 * corpus.overlap).astype(int)]
        parts += [parts[0].multiply(parts[1]), csr_array(tenths)]
    return out_of_fold(corpus, hstack(parts, format="csr"), seed)
