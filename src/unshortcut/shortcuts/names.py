"""A name, a number or a date gives the label away."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.generators.context import Context
from unshortcut.generators.entities import tagged_names
from unshortcut.generators.terms import Terms
from unshortcut.progress import log
from unshortcut.shortcuts.base import Correlation, Evidence, LabelShortcut, Shortcut
from unshortcut.shortcuts.signal import is_the_label
from unshortcut.shortcuts.swaps import Swaps

_MOST_ROWS, _TAGGED_TEXTS, _TAGGED_FOR_A_WORD, _REACH = 4000, 120, 3, 120
_NO_DATE = ("i", "we", "you", "god")  # After "May".
_LEAST_STRENGTH = 5.0
"""Of the terms together. Below it, a few names that are the news would set off a long repair."""


def _swaps(name: str, described: str, terms: Terms, evidence: Evidence) -> list[Shortcut]:
    words = terms.words
    found = [own for own in evidence.correlations["lexical"] if own.finding.feature in words]
    if not (found or evidence.is_named):
        return []
    objection: str | None = "these terms say little of the label"
    if sum(own.finding.strength for own in found) >= _LEAST_STRENGTH:
        objection = is_the_label(terms.hidden, found[0].finding.label, evidence.context)
    swaps = Swaps(name, described, terms, objection)
    swaps.found = [_as_one(name, found)] if found else []
    return [swaps]


def _as_one(kind: str, found: Sequence[Correlation]) -> Correlation:
    """The strongest word's figures stand for its kind."""
    words = [own.finding.feature for own in found]
    finding = replace(found[0].finding, kind=kind, feature=f"{kind} ({', '.join(words[:4])})")
    return replace(found[0], finding=finding, words=frozenset(words))


def _texts(context: Context) -> list[str]:
    return [text for row in sample(context.data.examples, _MOST_ROWS, 0) for text in row.texts]


def _where_capitalised(word: str, texts: Sequence[str]) -> list[str]:
    """Stretches around a word that is mostly written with a capital inside sentences."""
    inside = re.compile(rf"(?<=[\w,] ){re.escape(word)}\b", re.IGNORECASE)
    matches = [match for text in texts if word in text.lower() and (match := inside.search(text))]
    capitals = [match for match in matches if match[0][0].isupper()]
    if len(capitals) < 0.9 * len(matches) or len(word) < 3:
        return []
    return [
        m.string[max(0, m.start() - _REACH) : m.end() + _REACH]
        for m in capitals[:_TAGGED_FOR_A_WORD]
    ]


class Names(LabelShortcut):
    """The tagger is slow and must be fetched, so it runs only where a capitalised word goes with
    a label, and only on a sample. The names that it finds are then looked up in every row."""

    name = "names"

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        texts, findings = (
            _texts(evidence.context),
            [c.finding for c in evidence.correlations["lexical"]],
        )
        explained = {w for own in chain(*evidence.correlations.values()) for w in own.words}
        findings = [f for f in findings if explained.isdisjoint(f.feature.split())]
        places = {f.feature: _where_capitalised(f.feature, texts) for f in findings}
        strength = sum(f.strength for f in findings if places[f.feature])
        if strength < _LEAST_STRENGTH and not evidence.is_named:
            return []
        shown = [text[: 2 * _REACH] for text in sample(texts, _TAGGED_TEXTS, 0)]
        try:
            terms = tagged_names([*chain(*places.values()), *shown], evidence.context)
        except InputError as error:
            if evidence.is_named:
                raise
            log.warning(f"Names were not tested, as their tagger did not load. {error}")
            return []
        return _swaps(self.name, "name", terms, evidence)


class Numbers(LabelShortcut):
    """A number stands for another of as many digits, a month for a month and a day for a day."""

    name = "numbers"

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        language = evidence.context.language
        seen = sorted(
            {own for text in _texts(evidence.context) for own in re.findall(r"\b\d+\b", text)}
        )
        kinds = [[(own,) for own in seen if len(own) == digits] for digits in range(1, 9)]
        dates = language.lists["calendar"] if language else []
        kinds += [[(word,) for word in kind.split()] for kind in dates]
        return _swaps(
            self.name, "number or date", Terms(kinds, _NO_DATE, match_case=True), evidence
        )
