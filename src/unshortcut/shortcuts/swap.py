"""The model goes by which text of a pair comes first."""

from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.base import Correlation, LabelShortcut, Probe, Supply


class SwappedInputs(LabelShortcut):
    name, title = "swap", "which of the two texts comes first"

    def probes(self, context: Context) -> list[Probe]:
        rows, described = generated("swap", context), "rows whose two texts change places"
        if context.relation == "paraphrase":
            question = "Does it keep its answer when the two texts change places?"
            return [Probe(self.name, question, rows, "same", described=described)]
        return [
            Probe(
                self.name,
                "Is it right when the two texts change places?",
                rows,
                described=described,
            )
        ]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        return [Supply(self.name, 7, generated("swap", context))]
