"""The model changes its answer after a typo."""

from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.base import Correlation, Noise, Probe, Supply, taught_by_source


class Typos(Noise):
    name, title = "typo", "exact spelling"

    def probes(self, context: Context) -> list[Probe]:
        return [
            Probe(
                self.name,
                "Does it keep its answer after a typo?",
                generated("typo", context),
                "same",
                described="rows with a typo",
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return [Supply(self.name, 5, taught_by_source("typo", context))]
