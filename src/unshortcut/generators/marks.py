"""Source marks: stretches of a text, and habits of typography, that tell where it came from.

Each is a `Cue`, so it can be taken out of a row and put into any other.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue, Placement


@dataclass(frozen=True)
class Span(Cue):
    """Whatever a pattern matches, with its variable parts. `text` only names it."""

    expression: str = ""
    seen: tuple[str, ...] = ()
    """Some of its matches in the data, to put into other rows."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.expression)

    def written(self, context: Context) -> str:
        return context.random.choice(self.seen)

    def seen_in(self, rows: list[Example]) -> Span:
        """With its matches in these rows, and the end of the text where they mostly stand."""
        found = (self.pattern.search(row.texts[self.side]) for row in rows)
        matches = [match for match in found if match and match[0].strip()]
        ends: dict[Placement, int] = {
            "start": sum(match.start() == 0 for match in matches),
            "end": sum(match.end() == len(match.string) for match in matches),
        }
        usual = (end for end, count in ends.items() if count > len(matches) / 2)
        return replace(
            self,
            # Line breaks are kept, as a header is no header without them.
            seen=tuple(match[0].strip(" ") for match in matches),
            placement=next(usual, self.placement),
            # A rare mark stays rare, or several of them would bury the text.
            rate=min(max(len(matches) / max(len(rows), 1), 0.15), 0.5),
        )


@dataclass(frozen=True)
class Habit(Span):
    """A way of writing. It is put in and taken out by rewriting, so no word is lost."""

    plain: tuple[tuple[str, str], ...] = ()
    """Substitutions that take it out."""
    marked: tuple[tuple[str, str], ...] = ()
    """Substitutions that put it in."""

    def _rewritten(self, example: Example, rules: tuple[tuple[str, str], ...]) -> Example:
        text = example.texts[self.side]
        for old, new in rules:
            text = _CASES[new](text) if new in _CASES else re.sub(old, new, text)
        return self._having(example, text)

    def removed(self, example: Example) -> Example:
        return self._rewritten(example, self.plain) if self.is_in(example) else example

    def inserted(self, example: Example, context: Context) -> Example:
        return self._rewritten(example, self.marked)


def _sentence_case(text: str) -> str:
    return re.sub(r"(^\W*|[.!?]\s+)(\w)", lambda m: m[1] + m[2].upper(), text.lower())


_CASES = {"upper": str.upper, "lower": str.lower, "sentence": _sentence_case}


def _habit(name: str, sign: str, plain: dict[str, str], marked: dict[str, str]) -> Habit:
    return Habit(name, expression=sign, plain=tuple(plain.items()), marked=tuple(marked.items()))


FORMS: list[Span] = [
    Span("header lines", placement="start", expression=r"\A(?:[\w-]{2,30}: [^\n]*\n){2,}\s*"),
    Span(
        "quoted replies",
        placement="start",
        expression=r"(?m)(?:^[^\n]{0,120}:\n+)?(?:^>[^\n]*\n?)+",
    ),
    Span("signatures", placement="end", expression=r"(?s)\n(?:-- ?|_{3,}|-{3,})\n.{0,400}\Z"),
    Span("links", expression=r"(?:https?://|www\.)\S+ ?"),
    Span("mail addresses", expression=r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+ ?"),
    Span("@ mentions", placement="start", expression=r"(?:(?<!\w)@\w+ ?)+"),
    Span(
        "markup",
        placement="sentence",
        expression=r"(?:</?[a-zA-Z][^<>]{0,200}>|&#?\w{2,8};|\[/?[a-z]{1,5}\])+",
    ),
    Span("closing hashtags", placement="end", expression=r"(?<!\S)(?:#\w+\s*){1,30}\Z"),
    _habit(
        "curly quotes",
        "[“”„’‘]",
        {"[“”„]": '"', "[’‘]": "'"},
        {r'(?<!\S)"': "“", '"': "”", "'": "’"},
    ),
    _habit("capitals only", r"\A(?=.*[A-Z]{3})[^a-zà-ÿа-я]*\Z", {"": "sentence"}, {"": "upper"}),
    _habit(
        "lower case only", r"\A(?=.*[a-zа-я]{3})[^A-ZÀ-ÞА-Я]*\Z", {"": "sentence"}, {"": "lower"}
    ),
    _habit("double spaces", r"\S {2,}\S", {" {2,}": " "}, {r"([.!?]) +": r"\1  "}),
    _habit(
        "a space before punctuation",
        r"\w [,.!?](?!\S)",
        {r" ([,.!?])(?!\S)": r"\1"},
        {r"(\w)([,.!?])(?!\S)": r"\1 \2"},
    ),
    _habit(
        "no space after a sentence",
        r"[a-z]{2}[.!?][A-Z]",
        {r"([a-z]{2}[.!?])([A-Z])": r"\1 \2"},
        {r"([a-z]{2}[.!?]) ([A-Z])": r"\1\2"},
    ),
]
"""Marks that are known by their form alone. `shortcuts.marks` finds openings and closings too."""
CONTENT = frozenset(["links", "mail addresses", "@ mentions", "closing hashtags"])
"""Those that the writer chose to put there."""
