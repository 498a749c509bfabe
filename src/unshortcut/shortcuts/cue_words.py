"""Telling a word that only goes with a label from one that makes it.

"Terrible" is correlated with a label because it is the signal. A cue counts as irrelevant only if it is
pasted into texts with no regard to the words around it, and the rest of those texts still tells
the label. Or the user says so.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from scipy.special import rel_entr

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.data.words import plain_words
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue, Placement
from unshortcut.generators.words import is_negation
from unshortcut.shortcuts.base import Correlation, Probe, Shortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import is_correlated
from unshortcut.shortcuts.linear import bag_of_words

_FEWEST_ROWS, _MOST_ROWS = 40, 2000
_LEAST_EFFECT = 0.5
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
        distance[placement] = np.mean(list(map(_divergence, real, pasted, strict=False)))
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


def _judge(cue: Cue, correlation: Correlation, context: Context) -> CueDecision:
    finding, label = correlation.finding, correlation.finding.label or ""
    effect = (finding.share.value - finding.chance) / (100 - finding.chance)
    if _carries_meaning(cue):
        return CueDecision(cue, label, False, "a word of negation or sentiment")
    having = [context.data.examples[i] for i in sample(correlation.agrees.tolist(), _MOST_ROWS, 0)]
    having = [row for row in having if cue.is_in(row)]
    if effect < _LEAST_EFFECT or len(having) < _FEWEST_ROWS:
        return CueDecision(cue, label, False, "no evidence that it leaves the label unchanged")
    phrase = _whole_phrase(cue, having)
    placement = _placement(phrase, having, context)
    if placement is None:
        return CueDecision(
            cue, label, False, "it belongs to its sentences, so it may be the signal"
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


def judge_cues(
    correlations: Sequence[Correlation],
    context: Context,
    keep: Sequence[str] = (),
    counter: Sequence[str] = (),
) -> list[CueDecision]:
    """A decision on each word that the user names, and on each lexical correlation."""
    fields, rows = context.data.fields, sample(context.data.examples, 10 * _MOST_ROWS, 0)
    decisions = []
    for text in counter:
        having = [
            [row for row in rows if Cue(text, side).is_in(row)] for side in range(len(fields))
        ]
        for side, own in enumerate(having):
            if own and len(own) >= max(map(len, having)) / 2:
                cue, label = Cue(text, side), _favoured_label(own, rows)
                cue = replace(cue, placement=_placement(cue, own, context) or "anywhere")
                decisions.append(CueDecision(cue, label, True, "named by --counter"))
    for correlation in (
        correlation for correlation in correlations if correlation.finding.kind == "lexical"
    ):
        cue = Cue(correlation.finding.feature, fields.index(correlation.finding.column or ""))
        if any(
            own.countered and own.cue.side == cue.side and cue.pattern.search(own.cue.text)
            for own in decisions
        ):
            continue
        decision = _judge(cue, correlation, context)
        if any(
            Cue(text).pattern.search(decision.cue.text) or cue.pattern.search(text) for text in keep
        ):
            decision = CueDecision(cue, correlation.finding.label, False, "named by --keep")
        decisions.append(decision)
    return decisions


class CueWord(Shortcut):
    """One cue. Its counter is `Cue.balanced`, which `repair` applies to every row."""

    def __init__(self, decision: CueDecision) -> None:
        self.decision, self.name = decision, f"cue “{decision.cue.text}”"

    @property
    def countered_as(self) -> tuple[str, str]:
        return "cue", self.decision.cue.text

    def _both_ways(self, context: Context) -> Iterator[Example]:
        """Each row with the cue and without. On misleading rows alone, a model that read the cue
        the other way round would look perfect."""
        cue, label = self.decision.cue, self.decision.label or ""
        favoured = {
            row.id for row in context.data.against_rest(label).examples if row.label == label
        }
        for row in labels_in_turn(context.data.examples):
            for has_cue, changed in ((True, cue.inserted(row, context)), (False, cue.removed(row))):
                way = "agrees" if has_cue == (row.id in favoured) else "misleads"
                made = row.derive("cue", text=changed.text, pair=changed.pair)
                yield replace(made, meta={**made.meta, DIRECTION: way})

    def probes(self, context: Context) -> list[Probe]:
        question = (
            f"Does it keep its answer when “{self.decision.cue.text}” is put in or taken out?"
        )
        return [Probe(self.name, question, self._both_ways(context), "same")]
