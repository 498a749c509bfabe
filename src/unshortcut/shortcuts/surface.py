"""Length and negation as stand-ins for meaning."""

import numpy as np

from unshortcut.augment.context import Context
from unshortcut.augment.words import is_negation
from unshortcut.shortcuts.base import Shortcut, Supply, Tie, misleading_rows
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.ties import strongest_tie


class Length(Shortcut):
    name = "length"

    def measure(self, corpus: Corpus) -> list[Tie]:
        ties = []
        for field in corpus.fields if corpus.data.task != "qa" else ():
            short, long = np.percentile(field.lengths, [15, 85]).astype(int)
            ends = [
                ("short", f"at most {short}", field.lengths <= short),
                ("long", f"over {long}", field.lengths > long),
            ]
            for end, bound, present in ends:
                names = {"kind": self.name, "feature": f"{end} {field.name}", "column": field.name}
                ties += strongest_tie(
                    corpus, present, f"whose {field.name} has {bound} words", **names
                )
        return ties

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        # In an unknown task, length may be just what the labels judge.
        return misleading_rows("length", 1, context, ties) if context.compares_meaning else []


class Negation(Shortcut):
    name = "negation"

    def measure(self, corpus: Corpus) -> list[Tie]:
        if corpus.data.task == "qa":
            return []
        negations = np.array([is_negation(word) for word in corpus.vocabulary], dtype=np.float32)
        ties = []
        for field in corpus.fields:
            names = {
                "kind": self.name,
                "feature": f"negation in {field.name}",
                "column": field.name,
            }
            described = f"with a negation in the {field.name}"
            ties += strongest_tie(corpus, field.words @ negations > 0, described, **names)
        return ties

    def counter(self, context: Context, ties: list[Tie]) -> list[Supply]:
        # In a single text, negation is signal. In a pair, one side's negation cannot settle it.
        return misleading_rows("negation", 1, context, ties) if context.compares_meaning else []
