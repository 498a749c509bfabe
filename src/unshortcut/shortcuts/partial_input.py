"""One text of a pair gives the label away."""

import numpy as np

from unshortcut.augment.context import Context
from unshortcut.shortcuts.base import Shortcut, Supply, Tie, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.linear import field_alone
from unshortcut.shortcuts.ties import information, rule_tie


class PartialInput(Shortcut):
    name = "partial_input"

    def measure(self, corpus: Corpus) -> list[Tie]:
        if corpus.data.task == "qa" or len(corpus.fields) < 2:
            return []
        ties, labels = [], len(corpus.labels)
        for field in corpus.fields:
            # Divided by the prior, or a skewed set would only ever get its commonest label.
            guess = (field_alone(corpus, field) / corpus.prior).argmax(1)
            table = np.bincount(guess * labels + corpus.gold, minlength=labels**2).reshape(
                labels, -1
            )
            chance = float(table.sum(1) @ corpus.prior / len(guess))
            claim = f"The {field.name} alone gives the right label"
            names = {"kind": self.name, "feature": field.name, "column": field.name}
            for tie in rule_tie(guess == corpus.gold, chance, claim, effect=0.06, **names):
                tie.finding.strength = float(information(table))
                ties.append(tie)
        return ties

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return misleading_rows("hard", 3, context, ties)
