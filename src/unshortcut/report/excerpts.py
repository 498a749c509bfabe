"""A row's text cut down to the part that matters, in pieces that are highlighted or not."""

from unshortcut.data.words import whole_words
from unshortcut.shortcuts.base import Excerpt


def _spans(shown: Excerpt, side: int) -> list[tuple[int, int]]:
    if shown.spans:
        return shown.spans[side]
    pattern = whole_words(*sorted(shown.marked, key=len, reverse=True))
    return [match.span() for match in pattern.finditer(shown.texts[side])] if shown.marked else []


def pieces(shown: Excerpt, side: int, length: int) -> list[tuple[str, bool]]:
    """About `length` characters, around the first highlight."""
    text, spans = shown.texts[side], _spans(shown, side)
    first = spans[0][0] if spans else 0
    start = max(0, min(first - length // 3, len(text) - length))
    end, found, at = start + length, [("…" * (start > 0), False)], start
    for a, b in ((max(a, start), min(b, end)) for a, b in spans if a < end and b > start):
        found += [(text[at:a], False), (text[a:b], True)]
        at = b
    found.append((text[at:end] + "…" * (end < len(text)), False))
    return [piece for piece in found if piece[0]]


def answers(shown: Excerpt) -> dict[str, str]:
    if shown.before is None:
        said = {"model": shown.predicted}
    else:
        said = {"old model": shown.before, "new model": shown.predicted}
    every = {"labelled": shown.gold, **said}
    return {who: what or "(no answer)" for who, what in every.items() if what is not None}
