"""Shared words taken for shared meaning, and few shared words for none."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.words import plain_words
from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.base import (
    Correlation,
    LabelShortcut,
    Probe,
    Supply,
    anchored,
    misleading_rows,
)
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation

_REWRITES = (
    "scramble",
    "coordination",
    "fronting",
    "passive",
    "argument-swap",
    "embedding",
    "modifier",
)
# No grammar helps the rewrites there. Any lighter, and the anchor rows, whose words overlap as
# much, keep every such pair a paraphrase.
_PARAPHRASE_WEIGHT = 5.0


def _rewrites(context: Context) -> Iterator[Example]:
    """The rewriting generators' rows, in turn."""
    rounds = zip_longest(*(generated(name, context) for name in _REWRITES))
    return (row for rows in rounds for row in rows if row is not None)


def _most_overlapping(context: Context) -> Iterator[Example]:
    """Real rows nearest to the counter-examples: anchored, they stop an over-correction."""
    order = np.argsort(-Corpus(context.data).overlap, kind="stable")
    rows = (context.data.examples[index] for index in order)
    return (anchored(row.derive("overlap-anchor"), row) for row in rows)


class Overlap(LabelShortcut):
    name, title = "overlap", "how many words the two texts share"
    remedy = "The model was trained on pairs that share their words and may differ in meaning."

    def measure(self, corpus: Corpus) -> list[Correlation]:
        if len(corpus.fields) < 2:
            return []
        (first, second), overlap = corpus.data.fields, corpus.overlap
        low, high = np.percentile(overlap, [15, 85])
        contained = overlap == 1
        for index in np.flatnonzero(contained):
            whole, part = (
                f" {' '.join(plain_words(t))} " for t in corpus.data.examples[index].texts
            )
            contained[index] = part in whole
        shared = f"of the {second}'s words stand in the {first}"
        features = [
            ("overlap", "high overlap", overlap >= high, f"where at least {high:.0%} {shared}"),
            ("overlap", "low overlap", overlap <= low, f"where at most {low:.0%} {shared}"),
            (
                "subsequence",
                "subsequence",
                contained,
                f"whose {second} is a stretch of the {first}",
            ),
        ]
        return [
            correlation
            for kind, feature, present, described in features
            for correlation in strongest_correlation(
                corpus, present, described, kind=kind, feature=feature
            )
        ]

    def probes(self, context: Context) -> list[Probe]:
        return [
            Probe(
                "grammar",
                "Does it follow who did what, when the words are the same?",
                generated("grammar", context),
                described="made-up pairs whose meaning hangs on who did what",
            ),
            Probe(
                "unseen-grammar",
                "Does it follow who did what, in constructions that are never trained on?",
                generated("unseen-grammar", context),
                described="made-up pairs of a build that training never uses",
            ),
            Probe(
                "rewrites",
                "Does it tell which rewritings of a sentence keep its meaning?",
                _rewrites(context),
                described="your sentences, each paired with a rewording",
            ),
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        if not (context.compares_meaning and context.english):
            return []
        is_entailment = context.relation == "entailment"
        low = [
            correlation
            for correlation in correlations
            if correlation.finding.feature == "low overlap"
        ]
        weight = 1.0 if is_entailment else _PARAPHRASE_WEIGHT
        rewrites = (replace(row, weight=weight) for row in _rewrites(context))
        return [
            Supply("grammar", 24, generated("grammar", context)),
            Supply("rewrites", 5 if is_entailment else 30, rewrites),
            Supply("overlap-anchor", 8 if is_entailment else 15, _most_overlapping(context)),
            *misleading_rows("low-overlap", 1, context, low),
        ]
