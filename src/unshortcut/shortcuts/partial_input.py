"""One text of a pair gives the label away."""

import numpy as np

from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, LabelShortcut, Supply, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import information, rule_correlation
from unshortcut.shortcuts.linear import field_alone


class PartialInput(LabelShortcut):
    name = "partial_input"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        if len(corpus.fields) < 2:
            return []
        correlations, labels = [], len(corpus.labels)
        for field in corpus.fields:
            # Divided by the prior, or a skewed set would only ever get its commonest label.
            guess = (field_alone(corpus, field) / corpus.prior).argmax(1)
            table = np.bincount(guess * labels + corpus.gold, minlength=labels**2).reshape(
                labels, -1
            )
            chance = float(table.sum(1) @ corpus.prior / len(guess))
            claim = f"The {field.name} alone gives the right label"
            names = {"kind": self.name, "feature": field.name, "column": field.name}
            for correlation in rule_correlation(
                guess == corpus.gold, chance, claim, effect=0.06, **names
            ):
                correlation.finding.strength = float(information(table))
                correlations.append(correlation)
        return correlations

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return misleading_rows("hard", 3, context, correlations)
