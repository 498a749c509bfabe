"""Finding source marks by their position and regularity: datelines, signatures, links, typography."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.data.words import UNSPACED, plain_words, whole_words
from unshortcut.generators.marks import FORMS, Habit, Span
from unshortcut.generators.words import FUNCTION_WORDS
from unshortcut.shortcuts.base import Correlation, LabelShortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation

_MOST_ROWS, _FEWEST_ROWS, _LEAST_SHARE = 4000, 15, 0.01
_CANDIDATES, _MOST_CHARACTERS = 8, 500_000
_LONGEST_OPENING, _LONGEST_CLOSING = 80, 120
_SEPARATOR = r"(?:[)\]:](?=\s)|\s[-–—|]+\s|[—\n：】）])[\s\-–—|:)\]]*"
_OPENING = re.compile(rf"\A(.{{1,{_LONGEST_OPENING}}}?){_SEPARATOR}(?=\S)")
_NEXT_STRETCH = rf".{{1,30}}?(?:{_SEPARATOR}|[.。]\s*)(?=\S)"
_BREAK = r"(?:(?<=[.!?])(?:\s+|(?=[A-Z]))|(?<=[\n。！？])\s*|\s[-–—|]+\s)"
_CLOSING = re.compile(rf"{_BREAK}(\w+(?: \w+)?)")
_REGULAR_OPENING, _REGULAR_CLOSING = 0.6, 0.85
"""Of the rows that have a mark's fixed words, the share that must have them in its place."""


def _openings(texts: list[str]) -> Iterator[tuple[str, Span]]:
    """What stands before a separator, and nearly always ends or starts with one word."""
    heads = [words for m in map(_OPENING.match, texts) if m and (words := re.findall(r"\w+", m[1]))]
    reach = f".{{0,{_LONGEST_OPENING}}}?"
    for word, _ in Counter(head[-1] for head in heads).most_common(_CANDIDATES):
        yield word, Span(f"opening “… {word}”", 0, "start", rf"\A{reach}\b{word}\W?{_SEPARATOR}")
    # In a script without spaces, the first few characters stand for the first word.
    firsts = (head[0][:3] if UNSPACED.match(head[0]) else head[0] for head in heads)
    for word, _ in Counter(firsts).most_common(_CANDIDATES):
        whole = whole_words(word, ignore_case=False).pattern
        yield word, Span(f"opening “{word} …”", 0, "start", rf"\A\W?{whole}{reach}{_SEPARATOR}")


def _closings(texts: list[str]) -> Iterator[tuple[str, Span]]:
    """Last sentences or lines that always start with the same words; the longest first."""
    reaches = defaultdict(list)
    for tail in (text[-_LONGEST_CLOSING:] for text in texts):
        for match in _CLOSING.finditer(tail):
            reaches[match[1]].append(len(tail) - match.start())
    common = sorted(reaches, key=lambda words: -len(reaches[words]))[: 3 * _CANDIDATES]
    for words in sorted(common, key=lambda words: -fmean(reaches[words])):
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
    return strongest_correlation(corpus, present, f"whose {column} has the {mark.text}", **names)


def _words_of(mark: Span, data: DataSet) -> frozenset[str]:
    """The words that stand mostly inside the mark."""
    if isinstance(mark, Habit):
        return frozenset()
    corpus = Corpus(data)
    everywhere = dict(
        zip(corpus.vocabulary, corpus.fields[mark.side].words.sum(0).tolist(), strict=True)
    )
    inside = Counter(word for seen in mark.seen for word in set(plain_words(seen)))
    return frozenset(word for word, count in inside.items() if 2 * count > everywhere.get(word, 0))


def _is_boilerplate(mark: Span, data: DataSet) -> bool:
    """A last sentence may be the verdict. A signature is made of words that stand nowhere else."""
    own = _words_of(mark, data)
    words = [word for seen in mark.seen for word in plain_words(seen) if word not in FUNCTION_WORDS]
    return 2 * sum(word in own for word in words) >= len(words)


def _whole_opening(mark: Span, data: DataSet) -> Span:
    """With the next short stretch, if that is boilerplate too, as in "CITY, DATE - Agency."."""
    rests = [mark.removed(row) for row in data.examples if mark.is_in(row)]
    following = replace(mark, expression=rf"\A{_NEXT_STRETCH}").seen_in(rests)
    if len(following.seen) < 0.8 * len(rests) or not _is_boilerplate(following, data):
        return mark
    return replace(mark, expression=f"{mark.expression}(?:{_NEXT_STRETCH})?").seen_in(data.examples)


class SourceMarks(LabelShortcut):
    """Each mark that it finds is judged and countered as a cue."""

    name, kind = "marks", "mark"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        found, data = [], corpus.data
        for side in range(len(data.fields)):
            rows = sample(data.examples, _MOST_ROWS, 0)
            length = fmean(len(row.texts[side]) for row in rows)
            rows = sample(rows, max(_MOST_ROWS // 4, int(_MOST_CHARACTERS / (length + 1))), 0)
            for candidate in _candidates([row.texts[side] for row in rows]):
                mark, left = replace(candidate, side=side), data.having(rows)
                # Tried on rows without the earlier marks, so that no part of one counts again.
                if _correlated(mark, Corpus(left)):
                    mark = mark.seen_in(rows)
                    if mark.text.startswith("opening"):
                        mark = _whole_opening(mark, left)
                    elif mark.text.startswith("closing “") and not _is_boilerplate(mark, left):
                        continue
                    words = _words_of(mark, left)
                    found += [replace(c, cue=mark, words=words) for c in _correlated(mark, corpus)]
                    rows = list(map(mark.removed, rows))
        return found
