"""The gender of a text's pronouns and names gives the label away."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.generators.context import Context
from unshortcut.generators.gender import counterparts, lean, other_gender
from unshortcut.generators.language import Language
from unshortcut.generators.terms import Terms
from unshortcut.shortcuts.base import (
    Correlation,
    Evidence,
    LabelShortcut,
    Leak,
    Probe,
    Shortcut,
    directed,
)
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import is_correlated, strongest_correlation
from unshortcut.shortcuts.signal import is_the_label

_MOST_ROWS = 10_000


class Gender(LabelShortcut):
    name = "gender"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        if corpus.language is None:
            return []
        male, female = counterparts(corpus.language)
        sides = corpus.among(female) - corpus.among(male)
        leans = np.sign(sum(field.words @ sides for field in corpus.fields))
        found = []
        for side, word in ((-1, "masculine"), (1, "feminine")):
            names = {"kind": self.name, "feature": f"{word} words"}
            for own in strongest_correlation(corpus, leans == side, f"with {word} words", **names):
                # Talk of people at all may go with a label. Only a difference between genders counts.
                hits = corpus.gold == corpus.labels.index(own.finding.label or "")
                others = hits[leans == -side]
                if len(others) and is_correlated(len(own.agrees), own.finding.rows, others.mean()):
                    found.append(replace(own, words=frozenset([*male, *female])))
        return sorted(found, key=lambda own: -own.finding.strength)[:1]

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        context, found = evidence.context, evidence.correlations[self.name]
        if (language := context.language) is None or not (found or evidence.is_named):
            return []
        leans = defaultdict(list)
        for row in sample(context.data.examples, _MOST_ROWS, 0):
            if own := lean(row, language):
                leans[row.label].append(own > 0)
        if not leans:
            return []
        shares = {label: fmean(own) for label, own in leans.items()}
        feminine = {label for label, share in shares.items() if share > fmean(shares.values())}
        words = Terms([[(word,) for pair in language.gendered for word in pair]])
        label = found[0].finding.label if found else None
        return [_GenderSwap(language, feminine, is_the_label(words.hidden, label, context))]


@dataclass
class _GenderSwap(Leak):
    language: Language
    feminine: set[str | None]
    """The labels that go with feminine words."""
    objection: str | None
    name, budget_share = "gender", 0.5
    title = "the person's gender (he or she)"
    remedy = "The gender was turned round in half of the training rows."

    @property
    def countered_as(self) -> tuple[str, str]:
        return self.name, "gendered words"

    def edited(self, row: Example, context: Context) -> Example:
        return other_gender(row, context) if context.chance(0.5) else row

    def _both_ways(self, context: Context) -> Iterator[Example]:
        for row in labels_in_turn(context.data.examples):
            if own := lean(row, self.language):
                agrees = (own > 0) == (row.label in self.feminine)
                for way, made in ((agrees, row), (not agrees, other_gender(row, context))):
                    yield directed(row, made, "gender-swap", way)

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it keep its answer when the person's gender is turned round?"
        described = "rows with the gender turned round"
        return [Probe(self.name, question, self._both_ways(context), "same", 2, described)]
