"""One text of a pair gives the label away."""

from collections.abc import Iterable

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.table import GENERATORS, generated
from unshortcut.shortcuts.base import Correlation, LabelShortcut, Probe, Supply, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import guess_correlation
from unshortcut.shortcuts.linear import field_alone


def _has_contrasts(context: Context) -> bool:
    """Entailment and paraphrase data get the same lesson from their own rewrites."""
    return not context.compares_meaning and GENERATORS["contrast"].obstacle(context) is None


def _contrasts(context: Context) -> Iterable[Example]:
    return generated("contrast", context) if _has_contrasts(context) else ()


class PartialInput(LabelShortcut):
    name, title = "partial_input", "one of the two texts alone"
    remedy = "The model was trained on pairs in which the same text stands with each label."

    def measure(self, corpus: Corpus) -> list[Correlation]:
        if len(corpus.fields) < 2:
            return []
        correlations = []
        for field in corpus.fields:
            # Divided by the prior, or a skewed set would only ever get its commonest label.
            guess = (field_alone(corpus, field) / corpus.prior).argmax(1)
            claim = f"The {field.name} alone gives the right label"
            names = {"kind": self.name, "feature": field.name, "column": field.name}
            correlations += guess_correlation(corpus, guess, claim, **names)
        return correlations

    def probes(self, context: Context) -> list[Probe]:
        question = (
            "Does it compare the two texts, when a word is changed in one of them or in both?"
        )
        described = "sets of pairs that differ in one word"
        return [Probe("contrast", question, _contrasts(context), "label", 2, described)]

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        if not correlations:
            return []
        made = [Supply("contrast", 40, _contrasts(context))] * _has_contrasts(context)
        return made + misleading_rows("hard", 3, context, correlations)
