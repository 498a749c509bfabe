"""Editing a row's last text (for QA, its context) while every gold span stays exact."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from unshortcut.data.example import Answer, Example


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def _gold_spans(example: Example) -> list[tuple[int, int]]:
    return [(a.start, a.start + len(a.text)) for a in example.answers or () if a.start is not None]


def is_free(example: Example, start: int, end: int) -> bool:
    """Whether a stretch, or with `start == end` a point, lies outside every gold span."""
    return all(end <= first or start >= last for first, last in _gold_spans(example))


def free_words(example: Example) -> list[re.Match[str]]:
    return [
        word for word in re.finditer(r"\S+", example.texts[-1]) if is_free(example, *word.span())
    ]


def applied(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap."""
    pieces, at = [], 0
    for edit in sorted(edits):
        pieces += [text[at : edit.start], edit.text]
        at = edit.end
    return "".join(pieces) + text[at:]


def edited(example: Example, generator: str, edits: Iterable[Edit]) -> list[Example]:
    """Apply free edits that do not overlap. Gives no row if nothing changes."""
    source, ordered = example.texts[-1], sorted(edits)
    text = applied(source, ordered)
    if text == source:
        return []

    def moved(answer: Answer) -> Answer:
        if (start := answer.start) is None:
            return answer
        shift = sum(
            len(edit.text) - (edit.end - edit.start) for edit in ordered if edit.end <= start
        )
        return replace(answer, start=start + shift)

    if example.pair is None:
        return [example.derive(generator, text=text)]
    answers = example.answers and tuple(map(moved, example.answers))
    return [example.derive(generator, pair=text, answers=answers)]
