"""How far a model leans on a shortcut: its score where a correlation misleads, and rows to show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.predictions import Prediction
from unshortcut.data.words import plain_words
from unshortcut.evaluation.intervals import gap_between, mean_of
from unshortcut.evaluation.results import row_scores
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.generators.words import content_words, is_negation
from unshortcut.shortcuts.base import Correlation, Excerpt, Finding, Predict, Reliance

if TYPE_CHECKING:
    from unshortcut.backends.base import Predictor

SHOWN = 3
_FEWEST_ROWS = 5


def remembering(model: Predictor, strength: float | None = None) -> Predict:
    """Runs each distinct row once, so it serves only while the model stays as it is."""
    known: dict[tuple[str, ...], Prediction] = {}

    def cached(data: DataSet) -> list[Prediction]:
        if new := {row.texts: row for row in data.examples if row.texts not in known}:
            model.set_strength(model.spec.strength if strength is None else strength)
            known.update(zip(new, model.answer(list(new.values()), data.name), strict=True))
        return [known[row.texts] for row in data.examples]

    return cached


def errors(data: DataSet, predict: Predict) -> np.ndarray:
    return row_scores(data, predict(data)) < 0.5


def excerpt(
    row: Example,
    marked: Sequence[str] = (),
    predicted: str | None = None,
    before: str | None = None,
) -> Excerpt:
    gold = row.label or (row.answers[0].text if row.answers else "")
    return Excerpt(row.texts, gold, predicted, before, sorted(marked))


def shortest(rows: Sequence[Example], among: Sequence[int]) -> list[int]:
    """A few short rows: they show a fault best."""
    return sorted(among[:50], key=lambda i: sum(map(len, rows[i].texts)))[:SHOWN]


def marks_for(correlation: Correlation, row: Example) -> list[str]:
    finding = correlation.finding
    if correlation.words:
        return list(correlation.words.intersection(plain_words(" ".join(row.texts))))
    if finding.kind == "lexical":
        return finding.feature.split()
    if finding.kind == "negation":
        return [word for word in plain_words(" ".join(row.texts)) if is_negation(word)]
    shares_words = "overlap" in finding.kind or finding.kind == "subsequence"
    return list(content_words(row.text) & content_words(row.context)) if shares_words else []


def with_reliance(correlation: Correlation, data: DataSet, predict: Predict, rows: int) -> Finding:
    """The finding with the model's reliance and errors, from up to `rows` rows on each side."""
    finding = correlation.finding
    if min(len(correlation.agrees), len(correlation.misleads)) < _FEWEST_ROWS:
        return finding
    # One order for all correlations, so that their samples overlap and the model runs fewer rows.
    rank = np.random.default_rng(0).permutation(len(data))
    sides = [
        data.having(data.examples[i] for i in side[rank[side].argsort()[:rows]])
        for side in (correlation.agrees, correlation.misleads)
    ]
    agrees, misleads = (row_scores(side.judged_on(finding.label), predict(side)) for side in sides)
    reliance = Reliance(mean_of(agrees), mean_of(misleads), gap_between(agrees, misleads))
    misled, said = sides[1].examples, predict(sides[1])
    errors = [
        excerpt(misled[i], marks_for(correlation, misled[i]), said[i].value)
        for i in shortest(misled, np.flatnonzero(misleads < 0.5).tolist())
    ]
    return replace(finding, reliance=reliance, examples=errors or finding.examples)


def reliance_on_edits(finding: Finding, rows: DataSet, predict: Predict) -> Finding:
    """For a feature that never misleads in the data: from rows that it was put into or taken from."""
    scores = row_scores(rows.judged_on(finding.label), predict(rows))
    agrees, misleads = (
        scores[[row.meta[DIRECTION] == way for row in rows.examples]]
        for way in ("agrees", "misleads")
    )
    if min(len(agrees), len(misleads)) < _FEWEST_ROWS:
        return finding
    return replace(
        finding,
        reliance=Reliance(mean_of(agrees), mean_of(misleads), gap_between(agrees, misleads)),
    )
