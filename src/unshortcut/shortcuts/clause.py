"""The model heeds a clause that has no bearing on the label."""

from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.base import Correlation, Noise, Probe, Supply, taught_by_source


class IrrelevantClauses(Noise):
    name, title = "clause", "remarks that have no bearing on the label"

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when an unrelated remark is added?"
        return [
            Probe(
                self.name,
                question,
                generated("clause", context),
                "same",
                described="rows with an unrelated remark added",
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return [Supply(self.name, 16, taught_by_source("clause", context))]
