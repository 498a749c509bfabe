"""Telling a word that only goes with a label from one that makes it.

"Terrible" is correlated with a label because it is the signal. A cue counts as irrelevant only if it is
pasted into texts with no regard to the words around it, and the rest of those texts still tells
the label. Or the user says so.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from statistics import fmean
from typing import get_args

import numpy as np
from scipy.special import rel_entr

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.data.words import plain_words
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue, Placement
from unshortcut.generators.marks import CONTENT, Habit, Span
from unshortcut.generators.words import is_negation
from unshortcut.shortcuts.base import Correlation, Finding, Leak, Probe, directed
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import is_correlated
from unshortcut.shortcuts.linear import bag_of_words
from unshortcut.shortcuts.marks import SourceMarks
from unshortcut.shortcuts.signal import is_the_label

_FEWEST_ROWS, _MOST_ROWS = 40, 2000
_LEAST_EFFECT = 0.5
_LEAST_STRENGTH = 2.0  # A weaker mark would take the budget from the shortcuts that matter.
_NEIGHBOURS = 15
_MOST_DIVERGENCE = 0.12  # In nats; words that belong in their sentence lie far above it.
_REACH = 40
_LONGEST_PHRASE = 30


@dataclass
class CueDecision:
    cue: Cue
    label: str | None
    countered: bool
    reason: str


def _surroundings(cue: Cue, rows: Sequence[Example]) -> list[tuple[str, str, str]]:
    """For each row: the stretch before the cue, the cue as written, and the stretch after."""
    found = []
    for row in rows:
        text = row.texts[cue.side]
        if match := cue.pattern.search(text):
            end = match.start() + len(match[0].rstrip())
            before = re.search(r"\S*\s*$", text[max(0, match.start() - _REACH) : match.start()])
            after = re.match(r"\s*\S*", text[end : end + _REACH])
            found.append(
                (before[0] if before else "", text[match.start() : end], after[0] if after else "")
            )
    return found


def _whole_phrase(cue: Cue, rows: Sequence[Example]) -> Cue:
    """Grow a cue over whatever nearly always stands beside it: a tag, a signature, a sentence."""
    for _ in range(_LONGEST_PHRASE):
        seen = _surroundings(cue, rows)
        usual = [Counter(column).most_common(1)[0] for column in zip(*seen, strict=True)]
        before, middle, after = (
            text if count >= 0.8 * len(seen) or at == 1 else ""
            for at, (text, count) in enumerate(usual)
        )
        grown = replace(cue, text=(before + middle + after).strip())
        if grown == cue or not any(map(grown.is_in, rows)):
            break
        cue = grown
    return cue


def _neighbours(cue: Cue, rows: Sequence[Example]) -> list[Counter[str]]:
    def kind(stretch: str) -> str:
        return (
            stretch.strip()[-1]
            if stretch.rstrip().endswith((".", ",", "!", "?"))
            else stretch.lower()
        )

    seen = _surroundings(cue, rows)
    return [Counter(kind(row[0]) for row in seen), Counter(row[2].lower() for row in seen)]


def _divergence(real: Counter[str], pasted: Counter[str]) -> float:
    """Kullback-Leibler, over the commonest neighbours, less what sampling alone would give."""
    common = {word for counts in (real, pasted) for word, _ in counts.most_common(_NEIGHBOURS)}
    common = {word for word in common if real[word] >= 3 or pasted[word] >= 0.01 * pasted.total()}
    p, q = (
        np.array([*(c[w] for w in sorted(common)), c.total() - sum(c[w] for w in common)])
        for c in (real, pasted)
    )
    return float(
        rel_entr(p / p.sum(), (q + 0.5) / (q + 0.5).sum()).sum() - len(common) / (2 * p.sum())
    )


def _placement(cue: Cue, having: Sequence[Example], context: Context) -> Placement | None:
    """How the cue was pasted: where putting it into other rows gives it the same neighbours."""
    others = [row for row in sample(context.data.examples, _MOST_ROWS, 0) if not cue.is_in(row)]
    if len(others) < _FEWEST_ROWS:
        return None
    real, distance = _neighbours(cue, having), {}
    for placement in get_args(Placement):
        placed = replace(cue, placement=placement)
        pasted = _neighbours(cue, [placed.inserted(row, context) for row in others])
        distance[placement] = np.mean(list(map(_divergence, real, pasted, strict=True)))
    nearest: Placement = min(distance, key=distance.__getitem__)
    return nearest if distance[nearest] < _MOST_DIVERGENCE else None


def _rest_tells_label(cue: Cue, label: str, context: Context) -> bool:
    """Whether, with the cue cut out, its rows still look like their label as much as others do."""
    rows = sample(context.data.against_rest(label).examples, 10 * _MOST_ROWS, 0)
    corpus = Corpus(context.data.having(map(cue.removed, rows)))
    if label not in corpus.labels:
        return False
    index = corpus.labels.index(label)
    guessed = (bag_of_words(corpus) / corpus.prior).argmax(1) == index
    own, had = corpus.gold == index, np.array([cue.is_in(row) for row in rows])
    if not (own & had).any() or own.all():
        return False
    as_well = (own & ~had).sum() < _FEWEST_ROWS or guessed[own & had].mean() > guessed[
        own & ~had
    ].mean() - 0.15
    return bool(
        as_well and is_correlated(guessed[own & had].sum(), (own & had).sum(), guessed[~own].mean())
    )


def _carries_meaning(cue: Cue) -> bool:
    from textblob.en import sentiment

    words = plain_words(cue.text)
    return len(words) <= 2 and any(is_negation(w) or abs(sentiment(w)[0]) >= 0.4 for w in words)


def _effect(finding: Finding) -> float:
    """How far the label's share rises from chance towards certainty."""
    return (finding.share.value - finding.chance) / (100 - finding.chance)


def _judge(cue: Cue, correlation: Correlation, context: Context) -> CueDecision:
    finding, label = correlation.finding, correlation.finding.label or ""
    if _carries_meaning(cue):
        return CueDecision(cue, label, False, "a word of negation or sentiment")
    having = [context.data.examples[i] for i in sample(correlation.agrees.tolist(), _MOST_ROWS, 0)]
    having = [row for row in having if cue.is_in(row)]
    if _effect(finding) < _LEAST_EFFECT or len(having) < _FEWEST_ROWS:
        return CueDecision(cue, label, False, "no evidence that it leaves the label unchanged")
    phrase = _whole_phrase(cue, having)
    placement = _placement(phrase, having, context)
    if placement is None:
        return CueDecision(
            cue, label, False, "it is a natural part of its sentences, so it may be the true signal"
        )
    if not _rest_tells_label(phrase, label, context):
        return CueDecision(cue, label, False, "without it the text does not tell the label")
    where = {"start": "at the start", "end": "at the end", "sentence": "between sentences"}.get(
        placement, "anywhere"
    )
    reason = f"it is pasted in {where} with no regard to its neighbours, and the rest of the text tells the label"
    return CueDecision(replace(phrase, placement=placement), label, True, reason)


def _favoured_label(having: Sequence[Example], rows: Sequence[Example]) -> str | None:
    """The label whose share rises most in the rows that have a cue."""
    own, usual = (
        Counter(label for row in side for label in row.gold_labels) for side in (having, rows)
    )
    return max(usual, key=lambda y: own[y] / len(having) - usual[y] / len(rows), default=None)


def _named(cue: Cue, context: Context) -> CueDecision:
    rows = sample(context.data.examples, 10 * _MOST_ROWS, 0)
    having = [row for row in rows if cue.is_in(row)] or rows
    if not isinstance(cue, Span):
        cue = replace(cue, placement=_placement(cue, having, context) or "anywhere")
    return CueDecision(cue, _favoured_label(having, rows), True, "named by --counter")


def _may_be_content(
    mark: Cue, label: str, marks: Sequence[Correlation], context: Context
) -> str | None:
    """A link may be what makes spam. And where other labels have marks of their own in the same
    place, as with "ERROR:" and "INFO:", that place may hold the answer."""
    alike = [
        (own.cue, own.finding.label)
        for own in marks
        if own.cue and own.cue.placement == mark.placement
    ]
    is_slot = mark.placement in ("start", "end") and any(other != label for _, other in alike)
    if not (is_slot or mark.text in CONTENT):
        return None
    return is_the_label(
        lambda row: reduce(lambda r, own: own[0].removed(r), alike, row), label, context
    )


def _judge_mark(
    mark: Cue, finding: Finding, marks: Sequence[Correlation], context: Context
) -> CueDecision:
    label, fixed = finding.label or "", mark.text.partition("“")[2]
    # "Best regards" is no verdict where a name follows on the next line.
    if fixed and _carries_meaning(Cue(fixed)) and "\n" not in mark.written(context).strip():
        return CueDecision(mark, label, False, "a word of negation or sentiment")
    if _effect(finding) < _LEAST_EFFECT or finding.strength < _LEAST_STRENGTH:
        return CueDecision(mark, label, False, "it says too little of the label to matter")
    if not _rest_tells_label(mark, label, context):
        return CueDecision(mark, label, False, "without it the text does not tell the label")
    if doubt := _may_be_content(mark, label, marks, context):
        return CueDecision(mark, label, False, doubt)
    reason = "it marks where a text came from, and the rest of the text tells the label"
    return CueDecision(mark, label, True, reason)


def _holds(mark: Cue, cue: Cue) -> bool:
    """Whether a word is a fixed part of a mark or of a longer cue."""
    if mark.side != cue.side and cue.side >= 0:
        return False
    written = mark.seen if isinstance(mark, Span) and not isinstance(mark, Habit) else [mark.text]
    return mark.text == cue.text or fmean(bool(cue.pattern.search(own)) for own in written) > 0.8


def judge_cues(
    correlations: Sequence[Correlation],
    context: Context,
    keep: Sequence[str] = (),
    counter: Sequence[Cue] = (),
) -> list[CueDecision]:
    """A decision on each mark, each cue that the user names, and each lexical correlation."""
    fields, decisions = context.data.fields, []
    for mark, finding in ((own.cue, own.finding) for own in correlations if own.cue):
        # Taking out only the middle of a mark leaves the rest as a new one, so a part names the whole.
        if SourceMarks.name in keep or any(_holds(mark, Cue(text)) for text in keep):
            decisions.append(CueDecision(mark, finding.label, False, "named by --keep"))
        elif any(_holds(mark, cue) for cue in counter):
            decisions.append(CueDecision(mark, finding.label, True, "named by --counter"))
        else:
            decisions.append(_judge_mark(mark, finding, correlations, context))
    marks = [own.cue for own in decisions]
    decisions += [_named(cue, context) for cue in counter if not any(_holds(m, cue) for m in marks)]
    inside = frozenset().union(*(own.words for own in correlations if own.cue))
    for correlation in (
        correlation for correlation in correlations if correlation.finding.kind == "lexical"
    ):
        cue = Cue(correlation.finding.feature, fields.index(correlation.finding.column or ""))
        if not inside.isdisjoint(cue.text.split()) or any(
            own.countered and _holds(own.cue, cue) for own in decisions
        ):
            continue
        decision = _judge(cue, correlation, context)
        if any(
            Cue(text).pattern.search(decision.cue.text) or cue.pattern.search(text) for text in keep
        ):
            decision = CueDecision(cue, correlation.finding.label, False, "named by --keep")
        decisions.append(decision)
    return decisions


class CueWord(Leak):
    """One word, phrase or mark."""

    def __init__(self, decision: CueDecision) -> None:
        self.decision, self.reason, text = decision, decision.reason, decision.cue.text
        self.is_asked_for = decision.reason == "named by --counter"
        self._is_mark = isinstance(decision.cue, Span) and decision.cue.expression != text
        self.name = text if self._is_mark else f"cue “{text}”"
        self.title = f"the {self.name}"
        self.remedy = (
            f"The repair put {self.title} into training rows at random, whatever their label."
        )
        self.objection = None if decision.countered else decision.reason

    @property
    def asked_as(self) -> str:
        return self.decision.cue.text

    @property
    def countered_as(self) -> tuple[str, str]:
        return SourceMarks.kind if self._is_mark else "cue", self.decision.cue.text

    def edited(self, row: Example, context: Context) -> Example:
        return self.decision.cue.balanced(row, context)

    def _both_ways(self, context: Context) -> Iterator[Example]:
        """Each row with the cue and without. On misleading rows alone, a model that read the cue
        the other way round would look perfect."""
        cue, label = self.decision.cue, self.decision.label or ""
        favoured = {
            row.id for row in context.data.against_rest(label).examples if row.label == label
        }
        for row in labels_in_turn(context.data.examples):
            for has_cue, changed in ((True, cue.inserted(row, context)), (False, cue.removed(row))):
                yield directed(row, changed, "cue", has_cue == (row.id in favoured))

    def probes(self, context: Context) -> list[Probe]:
        question = f"Does it keep its answer with and without the {self.name}?"
        described = f"rows with and without {self.title}"
        return [Probe(self.name, question, self._both_ways(context), "same", 2, described)]
