"""Finding source marks by their position and regularity: datelines, signatures, links, typography."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.splitting import sample
from unshortcut.data.words import plain_words, whole_words
from unshortcut.generators.marks import FORMS, Span
from unshortcut.generators.words import FUNCTION_WORDS
from unshortcut.shortcuts.base import Correlation, LabelShortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation

_MOST_ROWS, _FEWEST_ROWS, _LEAST_SHARE = 4000, 15, 0.01
_CANDIDATES = 8
_LONGEST_OPENING, _LONGEST_CLOSING = 80, 120
_SEPARATOR = r"(?:[)\]:](?=\s)|\s[-–—|]+\s|[—\n：】）])[\s\-–—|:)\]]*"
_OPENING = re.compile(rf"\A(.{{1,{_LONGEST_OPENING}}}?){_SEPARATOR}(?=\S)")
_BREAK = r"(?:(?<=[.!?])(?:\s+|(?=[A-Z]))|(?<=[\n。！？])\s*|\s[-–—|]+\s)"
_CLOSING = re.compile(rf"{_BREAK}(\w+(?: \w+)?)")
_REGULAR_OPENING, _REGULAR_CLOSING = 0.6, 0.85
"""Of the rows that have a mark's fixed words, the share that must have them in its place."""


def _openings(texts: list[str]) -> Iterator[tuple[str, Span]]:
    """What stands before a separator, and nearly always ends or starts with one word."""
    heads = [re.findall(r"\w+", m[1]) for m in map(_OPENING.match, texts) if m]
    reach = f".{{0,{_LONGEST_OPENING}}}?"
    for word, _ in Counter(head[-1] for head in heads if head).most_common(_CANDIDATES):
        yield word, Span(f"opening “… {word}”", 0, "start", rf"\A{reach}\b{word}\W?{_SEPARATOR}")
    for word, _ in Counter(head[0] for head in heads if head).most_common(_CANDIDATES):
        yield word, Span(f"opening “{word} …”", 0, "start", rf"\A\W?{word}\b{reach}{_SEPARATOR}")


def _closings(texts: list[str]) -> Iterator[tuple[str, Span]]:
    """A last sentence or line that always starts with the same words."""
    tails = (set(_CLOSING.findall(text[-_LONGEST_CLOSING:])) for text in texts)
    for words, _ in Counter(w for tail in tails for w in sorted(tail)).most_common(3 * _CANDIDATES):
        expression = rf"(?s){_BREAK}{words}\b.{{0,{_LONGEST_CLOSING}}}\Z"
        yield words, Span(f"closing “{words} …”", 0, "end", expression)


def _candidates(texts: list[str]) -> Iterator[Span]:
    yield from FORMS[:3]  # Whole blocks come first, so that their lines are not marks of their own.
    for found, least in ((_openings, _REGULAR_OPENING), (_closings, _REGULAR_CLOSING)):
        for words, mark in found(texts):
            having = list(filter(whole_words(words).search, (t for t in texts if words in t)))
            if sum(map(bool, map(mark.pattern.search, having))) >= least * len(having):
                yield mark
    yield from FORMS[3:]


def _correlated(mark: Span, corpus: Corpus) -> list[Correlation]:
    present = np.array([mark.is_in(row) for row in corpus.data.examples])
    if present.sum() < max(_FEWEST_ROWS, _LEAST_SHARE * len(present)):
        return []
    column = corpus.data.fields[mark.side]
    names = {"kind": SourceMarks.kind, "feature": mark.text, "column": column}
    return strongest_correlation(corpus, present, f"with {mark.text} in the {column}", **names)


def _words_of(mark: Span, rows: list[Example]) -> frozenset[str]:
    """The words that stand mostly inside the mark."""
    before, after = (
        Counter(word for row in own for word in set(plain_words(row.texts[mark.side])))
        for own in (rows, map(mark.removed, rows))
    )
    return frozenset(word for word, count in before.items() if 2 * after[word] < count)


def _is_boilerplate(mark: Span, own: frozenset[str]) -> bool:
    """A last sentence may be the verdict. A signature is made of words that stand nowhere else."""
    words = [word for seen in mark.seen for word in plain_words(seen) if word not in FUNCTION_WORDS]
    return 2 * sum(word in own for word in words) >= len(words)


class SourceMarks(LabelShortcut):
    """Each mark that it finds is judged and countered as a cue."""

    name, kind = "marks", "mark"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        found, data = [], corpus.data
        for side in range(len(data.fields)):
            rows = sample(data.examples, _MOST_ROWS, 0)
            for candidate in _candidates([row.texts[side] for row in rows]):
                mark = replace(candidate, side=side)
                # Tried on rows without the earlier marks, so that no part of one counts again.
                if _correlated(mark, Corpus(data.having(rows))):
                    mark, words = mark.seen_in(rows), _words_of(mark, rows)
                    if mark.text.startswith("closing") and not _is_boilerplate(mark, words):
                        continue
                    found += [replace(c, cue=mark, words=words) for c in _correlated(mark, corpus)]
                    rows = list(map(mark.removed, rows))
        return found
