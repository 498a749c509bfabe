"""Spans of a passage: from start and end logits to ranked answers, and from gold answers to tokens."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unshortcut.data.answer_text import answer_words, word_f1
from unshortcut.data.predictions import Span
from unshortcut.data.words import is_inside_word
from unshortcut.tasks.base import Item

_CANDIDATES = 20
_INSIDE_A_WORD = 1e3  # A penalty, not a ban: one long word may be all that there is.
_SHORT_TOKENS = 15
_ACROSS_SENTENCES = 2.0
_SENTENCE_END = re.compile(r"""[.!?]["')”]?(?=\s)|[。！？\n]""")


def span_logits(item: Item, scores: Sequence[np.ndarray], longest: int) -> np.ndarray:
    """[first token, length - 1] over the passage; a span in two windows keeps its better logit."""
    best = np.full((item.windows[-1].tokens.stop, longest), -np.inf, dtype=np.float32)
    for window, logits in zip(item.windows, scores, strict=True):
        if not window.tokens:
            continue
        starts, ends = logits[window.context_at :][: len(window.tokens)].T
        ends = np.pad(ends, (0, longest - 1), constant_values=-np.inf)
        rows = best[window.tokens.start : window.tokens.stop]
        np.maximum(rows, starts[:, None] + sliding_window_view(ends, longest), out=rows)
    return best


def _discount_run_ons(logits: np.ndarray, item: Item) -> None:
    """A long span across sentences mostly joins one candidate's start to another's end."""
    if item.offsets is None:
        return
    ends = [match.end() for match in _SENTENCE_END.finditer(item.example.context)]
    sentence = np.searchsorted(ends, item.offsets[:, 0], side="right")
    left = np.searchsorted(sentence, sentence, side="right") - np.arange(len(sentence))
    runs_on = np.arange(logits.shape[1]) >= np.maximum(left, _SHORT_TOKENS)[:, None]
    np.subtract(logits, _ACROSS_SENTENCES, out=logits, where=runs_on)


def null_logit(scores: Sequence[np.ndarray]) -> float:
    """No answer is as likely as the window that is surest of having one allows."""
    return min(float(logits[0].sum()) for logits in scores)


def likely_spans(
    item: Item, scores: Sequence[np.ndarray], *, longest: int, count: int, no_answer: bool
) -> list[Span]:
    """Distinct answers by probability. Spans with the same words pool their probability."""
    context, offsets = item.example.context, item.offsets
    logits = span_logits(item, scores, longest)
    _discount_run_ons(logits, item)
    considered = 5 * max(count, _CANDIDATES)
    # The best spans open at as many tokens at most, which spares a search of the whole passage.
    firsts = np.argsort(-logits.max(1))[:considered]
    flat = logits[firsts].ravel()
    considered = min(len(flat), considered)
    found: list[tuple[float, int | None, int | None]] = []
    for index in np.argpartition(-flat, considered - 1)[:considered] if considered else ():
        if offsets is None or not np.isfinite(flat[index]):
            continue
        first, extra = firsts[index // longest], index % longest
        start, end = int(offsets[first, 0]), int(offsets[first + extra, 1])
        text = context[start:end]
        start, end = start + len(text) - len(text.lstrip()), start + len(text.rstrip())
        if start < end:
            # A number may be the answer without its unit, as in 30km.
            inside = any(
                is_inside_word(context, at) and context[at - 1 : at + 1].isalpha()
                for at in (start, end)
            )
            found.append((float(flat[index]) - _INSIDE_A_WORD * inside, start, end))
    if no_answer or not found:
        found.append((null_logit(scores), None, None))
    found.sort(key=lambda entry: (-entry[0], entry[1] or 0, entry[2] or 0))
    weights = np.exp(np.array([logit for logit, _, _ in found]) - found[0][0])
    pooled: dict[tuple[str, ...], Span] = {}
    for (_, begin, stop), share in zip(found, (weights / weights.sum()).tolist(), strict=True):
        answer = "" if begin is None else context[begin:stop]
        key = answer_words(answer) or (answer,)
        known = pooled.get(key, Span(answer, begin, stop, 0.0))
        pooled[key] = Span(known.answer, known.start, known.end, min(known.score + share, 1.0))
    return sorted(pooled.values(), key=lambda span: -span.score)[: max(count, _CANDIDATES)]


def by_expected_score(spans: Sequence[Span]) -> list[Span]:
    """Rank by the F1 plus exact match that each would earn if the model's beliefs were true."""
    words = [answer_words(span.answer) for span in spans]
    believed = [(other, span.score) for other, span in zip(words, spans, strict=True)]
    believed = [(other, share) for other, share in believed if share > 1e-3]
    gains = [
        sum(share * (word_f1(own, other) + (own == other)) for other, share in believed)
        for own in words
    ]
    return [spans[i] for i in sorted(range(len(spans)), key=lambda i: -gains[i])]


def gold_tokens(item: Item) -> list[tuple[int, int]]:
    """The first and last passage token of each distinct gold span."""
    spans = set()
    for answer in item.example.answers or ():
        if answer.start is not None and item.offsets is not None:
            starts, ends = item.offsets.T
            inside = np.flatnonzero(
                (ends > answer.start) & (starts < answer.start + len(answer.text))
            )
            if len(inside):
                spans.add((int(inside[0]), int(inside[-1])))
    return sorted(spans)
