"""New texts for a teacher to answer, each the start of one row and the end of another."""

from collections.abc import Iterator, Sequence
from random import Random

import regex

from unshortcut.data.example import Example

# A script without spaces is cut between its characters.
_PIECE = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]\s*|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+\s*"
)
_DROPPED = 0.1


def spliced(rows: Sequence[Example]) -> Iterator[Example]:
    """Without end, and without labels. Pairs give none: their texts would no longer belong together."""
    draw = Random(0)
    while rows and rows[0].pair is None:
        first, second = (_PIECE.findall(row.text + " ") for row in draw.choices(rows, k=2))
        cut = draw.uniform(0.2, 0.8)
        pieces = first[: round(cut * len(first))] + second[round(cut * len(second)) :]
        kept = [piece for piece in pieces if draw.random() > _DROPPED]
        yield Example("spliced", "".join(kept or first).strip())
