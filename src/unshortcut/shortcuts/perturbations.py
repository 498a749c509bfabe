"""Shortcuts that show only in a model: it heeds noise, or ignores order."""

from unshortcut.augment.context import Context
from unshortcut.augment.generators import generated
from unshortcut.shortcuts.base import Probe, Shortcut, Supply, Tie, taught_by_source


class IrrelevantClauses(Shortcut):
    name = "clause"

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when a true but irrelevant clause is added?"
        return [Probe(self.name, question, generated("clause", context), "same")]

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return [Supply(self.name, 16, taught_by_source("clause", context))]


class Typos(Shortcut):
    name = "typo"

    def probes(self, context: Context) -> list[Probe]:
        return [
            Probe(
                self.name,
                "Does it keep its answer after a typo?",
                generated("typo", context),
                "same",
            )
        ]

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return [Supply(self.name, 5, taught_by_source("typo", context))]


class SwappedInputs(Shortcut):
    name = "swap"

    def probes(self, context: Context) -> list[Probe]:
        rows = generated("swap", context)
        if context.relation == "paraphrase":
            question = "Does it keep its answer when the two texts change places?"
            return [Probe(self.name, question, rows, "same")]
        return [Probe(self.name, "Is it right when the two texts change places?", rows)]

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        return [Supply(self.name, 7, generated("swap", context))]


class WordOrder(Shortcut):
    """Measured only: a shuffled text has no right label to train on."""

    name = "word_order"

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it notice when the words are shuffled?"
        return [Probe(self.name, question, generated("shuffle", context), "different")]
