"""The model ignores the order of the words."""

from unshortcut.generators.context import Context
from unshortcut.generators.table import generated
from unshortcut.shortcuts.base import LabelShortcut, Probe


class WordOrder(LabelShortcut):
    """Measured only: a shuffled text has no right label to train on."""

    name, title = "word_order", "single words, whatever their order"
    objection = "many tasks can be done without the order of the words"

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it notice when the words are shuffled?"
        return [
            Probe(
                self.name,
                question,
                generated("shuffle", context),
                "different",
                described="rows with shuffled words",
            )
        ]
