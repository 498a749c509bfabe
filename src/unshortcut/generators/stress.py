"""The stress tests of Naik et al. 2018. For evaluation only: nothing that trains imports this."""

import re

from unshortcut.data.example import Example
from unshortcut.generators.context import Context

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def _extended(text: str | None, ending: str) -> str:
    return (text or "").rstrip(". ") + ending


def overlap(example: Example, _: Context) -> list[Example]:
    return [example.derive("stress-overlap", pair=_extended(example.pair, " and true is true"))]


def negation(example: Example, _: Context) -> list[Example]:
    return [
        example.derive("stress-negation", pair=_extended(example.pair, " and false is not true"))
    ]


def length(example: Example, _: Context) -> list[Example]:
    return [example.derive("stress-length", text=_extended(example.text, " and true is true" * 5))]


def spelling(example: Example, context: Context) -> list[Example]:
    """In one word of the hypothesis, two letters change places or one slips to the next key."""
    text = example.context
    if words := list(re.finditer(r"[a-z]{2,}", text)):
        word = context.random.choice(words)
        at = context.random.randrange(word.start(), word.end() - 1)
        row = next(row for row in _KEYBOARD if text[at] in row)
        key = row.index(text[at])
        slipped = row[key - 1 if key else 1] + text[at + 1]
        text = (
            text[:at]
            + (slipped if context.chance(0.5) else text[at + 1] + text[at])
            + text[at + 2 :]
        )
    return [example.derive("stress-spelling", pair=text)]


STRESS_TESTS = {
    f"stress-{build.__name__}": build for build in (overlap, negation, length, spelling)
}
