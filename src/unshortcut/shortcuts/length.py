"""A text's length gives the label away."""

import numpy as np

from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, LabelShortcut, Supply, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation


class Length(LabelShortcut):
    name, title = "length", "the length of a text"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        correlations = []
        for field in corpus.fields:
            short, long = np.percentile(field.lengths, [15, 85]).astype(int)
            ends = [
                ("short", f"at most {short}", field.lengths <= short),
                ("long", f"over {long}", field.lengths > long),
            ]
            for end, bound, present in ends:
                names = {"kind": self.name, "feature": f"{end} {field.name}", "column": field.name}
                correlations += strongest_correlation(
                    corpus, present, f"whose {field.name} has {bound} words", **names
                )
        return correlations

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        # In an unknown task, length may be just what the labels judge.
        return (
            misleading_rows("length", 1, context, correlations) if context.compares_meaning else []
        )
