"""The area under the ROC curve, with DeLong's interval over distinct texts."""

from typing import NamedTuple

import numpy as np

from unshortcut.evaluation.intervals import Estimate, Z, widened
from unshortcut.tasks.scores import Scores


class Auc(NamedTuple):
    value: float
    influence: np.ndarray
    """How far each row pulls the value. Their spread is its sampling error."""


def _auc(shares: np.ndarray, has: np.ndarray) -> Auc | None:
    known = ~np.isnan(shares)
    sides, influence = (known & has, known & ~has), np.zeros(len(shares))
    if not all(side.any() for side in sides):
        return None
    # For each row, the share of the other side that ranks below it; a tie counts half.
    below = []
    for own, other in (sides, sides[::-1]):
        ranked = np.sort(shares[other])
        places = sum(np.searchsorted(ranked, shares[own], end) for end in ("left", "right"))
        below.append(np.asarray(places) / (2 * len(ranked)))
    value = float(below[0].mean())
    influence[sides[0]] = (below[0] - value) / len(below[0])
    influence[sides[1]] = (1 - below[1] - value) / len(below[1])
    return Auc(value, influence)


def class_aucs(scores: Scores) -> dict[str, Auc]:
    """Each class against the rest."""
    found = {name: _auc(*own) for name, own in scores.ranking().items()}
    return {name: auc for name, auc in found.items() if auc}


def mean_auc(scores: Scores, aucs: dict[str, Auc], minus: dict[str, Auc] | None = None) -> Estimate:
    """The mean over the classes, or its difference from another system's on the same rows."""
    terms = [(1, aucs), *([(-1, minus)] if minus else [])]
    value = sum(sign * auc.value / len(own) for sign, own in terms for auc in own.values())
    pull = sum(sign * auc.influence / len(own) for sign, own in terms for auc in own.values())
    texts = np.unique(scores.data.source_keys, return_inverse=True)[1]
    margin = Z * float(np.linalg.norm(np.bincount(texts, np.asarray(pull))))
    return widened(value, value - margin, value + margin, scores.support("auc"), bool(minus))
