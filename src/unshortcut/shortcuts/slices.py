"""What nobody named: rows on one subject, among which the model gets one label wrong far too often."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.data.words import plain_words
from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, Evidence, LabelShortcut, Probe, Shortcut, Supply
from unshortcut.shortcuts.correlations import is_correlated
from unshortcut.shortcuts.reliance import errors

_MOST_ROWS, _FEWEST_ERRORS, _ROWS_IN_A_CLUSTER, _MOST_CLUSTERS = 5000, 10, 40, 24
_DIMENSIONS, _WORDS_SHOWN, _MOST_SLICES = 50, 4, 3

Assign = Callable[[Sequence[Example]], np.ndarray]


def _clusters(rows: Sequence[Example], count: int) -> tuple[Assign, list[str]] | None:
    """Rows that use like words, and the words that set each cluster apart."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    words = TfidfVectorizer(
        analyzer=lambda row: plain_words(" ".join(row.texts)), sublinear_tf=True
    )
    if not any(plain_words(row.text) for row in rows):
        return None
    matrix = words.fit_transform(rows)
    if matrix.shape[1] <= count:
        return None
    cluster = make_pipeline(
        TruncatedSVD(min(_DIMENSIONS, matrix.shape[1] - 1), random_state=0),
        Normalizer(),
        KMeans(count, n_init=3, random_state=0),
    )
    found, names = cluster.fit_predict(matrix), words.get_feature_names_out()
    excess = (matrix[found == n].sum(0) - matrix.sum(0) * np.mean(found == n) for n in range(count))
    described = [", ".join(names[np.argsort(-np.ravel(own))[:_WORDS_SHOWN]]) for own in excess]
    return lambda new: cluster.predict(words.transform(new)), described


class ErrorSlices(LabelShortcut):
    name = "slices"

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        held = evidence.held_out
        wrong = errors(held, evidence.predict)
        rows = sample(evidence.context.data.examples, _MOST_ROWS, 0)
        count = min(min(len(held), len(rows)) // _ROWS_IN_A_CLUSTER, _MOST_CLUSTERS)
        if wrong.sum() < _FEWEST_ERRORS or count < 2 or not (clusters := _clusters(rows, count)):
            return []
        assign, described = clusters
        found, labels = assign(held.examples), np.array([row.label for row in held.examples])
        groups, slices = sorted(set(zip(found.tolist(), labels.tolist(), strict=True))), []
        for cluster, label in groups:
            own, usual = (
                wrong[(found == cluster) & (labels == label)],
                wrong[labels == label].mean(),
            )
            if own.sum() >= _FEWEST_ERRORS / 2 and is_correlated(
                own.sum(), len(own), usual, len(groups)
            ):
                reason = (
                    f"the model gets {own.mean():.0%} of its {len(own)} held-out {label} rows wrong, "
                    f"against {usual:.0%} of all {label} rows"
                )
                name = f"slice “{described[cluster]}” ({label})"
                slices.append((own.sum(), _Slice(name, assign, cluster, label, reason)))
        return [own for _, own in sorted(slices, key=lambda each: -each[0])[:_MOST_SLICES]]


@dataclass
class _Slice(LabelShortcut):
    """Its real rows are repeated, as in JTT. The other labels' rows on that subject go with them,
    or the model would only learn to give the subject this label."""

    name: str
    assign: Assign
    cluster: int
    label: str
    reason: str
    is_last_resort = True
    doubt = "the words in quotes are typical of these rows, and the label in brackets may be wrong on them"
    remedy = "The training rows on this subject were repeated."

    def __post_init__(self) -> None:
        self.title = f"errors on one subject, the {self.name}"

    @property
    def countered_as(self) -> tuple[str, str]:
        return "slice", self.name.removeprefix("slice ")

    def _rows(self, context: Context) -> list[Example]:
        rows = sample(context.data.examples, 4 * _MOST_ROWS, context.seed)
        inside = [rows[n] for n in np.flatnonzero(self.assign(rows) == self.cluster)]
        return context.random.sample(inside, len(inside))

    def probes(self, context: Context) -> list[Probe]:
        question = "Is it right on rows with these words?"
        return [
            Probe(
                self.name,
                question,
                labels_in_turn(self._rows(context)),
                described=f"rows of the {self.name}",
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        rows = self._rows(context)
        own, others = (
            [r for r in rows if (r.label == self.label) == side] for side in (True, False)
        )
        repeated = [row.derive("slice") for row in own * 3 + others[: 3 * len(own)]]
        return [
            Supply(
                f"slice {self.cluster} of {self.label}",
                10,
                context.random.sample(repeated, len(repeated)),
            )
        ]
