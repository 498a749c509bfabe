"""A negation gives the label away."""

import numpy as np

from unshortcut.generators.context import Context
from unshortcut.generators.words import is_negation
from unshortcut.shortcuts.base import Correlation, LabelShortcut, Supply, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation


class Negation(LabelShortcut):
    name, title = "negation", "words such as “not”"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        negations = np.array([is_negation(word) for word in corpus.vocabulary], dtype=np.float32)
        correlations = []
        for field in corpus.fields:
            names = {
                "kind": self.name,
                "feature": f"negation in {field.name}",
                "column": field.name,
            }
            described = f"with a negation in the {field.name}"
            correlations += strongest_correlation(
                corpus, field.words @ negations > 0, described, **names
            )
        return correlations

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        # In a single text, negation is signal. In a pair, one side's negation cannot settle it.
        return (
            misleading_rows("negation", 1, context, correlations)
            if context.compares_meaning
            else []
        )
