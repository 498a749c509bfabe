"""Testing whether a feature is correlated with a label, beyond the label's prior and beyond chance."""

from typing import Any

import numpy as np
from scipy.special import bdtrc, entr, rel_entr

from unshortcut.evaluation.intervals import share_of
from unshortcut.shortcuts.base import Correlation, Finding
from unshortcut.shortcuts.corpus import Corpus

ALPHA = 0.001
"""The chance of a false finding in one family of tests."""
SMALLEST_EFFECT = 0.12
"""How far a share must rise from chance towards certainty."""


def is_correlated(
    hits: Any, rows: Any, chance: Any, tests: int = 1, effect: float = SMALLEST_EFFECT
) -> Any:
    """An exact binomial test with Bonferroni's correction, and a least effect. Takes arrays."""
    large = hits > rows * (chance + effect * (1 - chance))
    return large & (bdtrc(np.maximum(hits - 1, 0), rows, chance) < ALPHA / max(tests, 1))


def information(table: np.ndarray) -> np.ndarray:
    """From counts [..., feature values, labels]: the percentage of label entropy explained."""
    joint = table / table.sum((-2, -1), keepdims=True)
    labels = joint.sum(-2, keepdims=True)
    mutual = rel_entr(joint, joint.sum(-1, keepdims=True) * labels).sum((-2, -1))
    explained: np.ndarray = 100 * mutual / np.maximum(entr(labels).sum((-2, -1)), 1e-12)
    return explained


def label_correlation(
    corpus: Corpus, rows: np.ndarray, label: int, described: str, **names: Any
) -> Correlation:
    """The correlation between `label` and a feature of `rows`. `names`: its kind, feature and column."""
    right = corpus.gold[rows] == label
    having, everything = (
        np.bincount(corpus.gold[rows], minlength=len(corpus.labels)),
        np.bincount(corpus.gold),
    )
    share, chance, name = (
        share_of(int(right.sum()), len(rows)),
        100 * corpus.prior[label],
        corpus.labels[label],
    )
    finding = Finding(
        **names,
        label=name,
        summary=f"Rows {described} are labelled “{name}” {share.value:.0f}% of the time, "
        f"against {chance:.0f}% overall.",
        rows=len(rows),
        share=share,
        chance=float(chance),
        strength=float(information(np.array([having, everything - having]))),
    )
    return Correlation(finding, rows[right], rows[~right])


def strongest_correlation(
    corpus: Corpus,
    present: np.ndarray,
    described: str,
    effect: float = SMALLEST_EFFECT,
    /,
    **names: Any,
) -> list[Correlation]:
    """The label that a yes-or-no feature points to, if it points to any."""
    rows = np.flatnonzero(present)
    hits = np.bincount(corpus.gold[rows], minlength=len(corpus.labels))
    correlated = np.flatnonzero(
        is_correlated(hits, len(rows), corpus.prior, len(corpus.labels), effect)
    )
    if not len(correlated):
        return []
    excess = (hits - len(rows) * corpus.prior) / np.sqrt(corpus.prior)
    return [
        label_correlation(
            corpus, rows, int(correlated[excess[correlated].argmax()]), described, **names
        )
    ]


def rule_correlation(
    right: np.ndarray, chance: float, claim: str, effect: float = SMALLEST_EFFECT, **names: Any
) -> list[Correlation]:
    """A rule that answers every row, if it is `right` more often than `chance`."""
    if chance >= 1 or not is_correlated(int(right.sum()), len(right), chance, effect=effect):
        return []
    share, rate = share_of(int(right.sum()), len(right)), right.mean()
    gained = rel_entr([rate, 1 - rate], [chance, 1 - chance]).sum()
    finding = Finding(
        **names,
        label=None,
        summary=f"{claim} {share.value:.0f}% of the time, against {100 * chance:.0f}% by chance.",
        rows=len(right),
        share=share,
        chance=100 * chance,
        strength=float(100 * gained / -np.log(chance)),
    )
    return [Correlation(finding, np.flatnonzero(right), np.flatnonzero(~right))]


def guess_correlation(
    corpus: Corpus, guess: np.ndarray, claim: str, **names: Any
) -> list[Correlation]:
    """A rule that guesses every row's label from a part of what is known of it."""
    labels = len(corpus.labels)
    table = np.bincount(guess * labels + corpus.gold, minlength=labels**2).reshape(labels, -1)
    chance = float(table.sum(1) @ corpus.prior / len(guess))
    found = rule_correlation(guess == corpus.gold, chance, claim, effect=0.06, **names)
    for correlation in found:
        correlation.finding.strength = float(information(table))
    return found
