"""Choosing the one row that shows a shortcut best, and marking what an edit changed in it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.shortcuts.base import Excerpt, Predict
from unshortcut.shortcuts.probe_rows import ShortcutTest
from unshortcut.shortcuts.reliance import errors, excerpt

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_WORDS = re.compile(r"\S(.*\S)?", re.DOTALL)
_MOST_CHARACTERS = 5000  # Comparing two texts can take time by the square of their length.
_SHORTEST_SHOWN = 40
Spans = list[tuple[int, int]]


def _trimmed(text: str, spans: Spans) -> Spans:
    """Without the spaces at their ends, unless spaces are all that changed."""
    words = ((_WORDS.search(text, a, b), (a, b)) for a, b in spans)
    return [match.span() if match else whole for match, whole in words]


def differences(first: str, second: str) -> tuple[Spans, Spans]:
    """The stretches of each text that the other lacks; empty ones where the other has more."""
    tokens = [_TOKEN.findall(text[:_MOST_CHARACTERS]) for text in (first, second)]
    starts = [np.cumsum([0, *map(len, own)]).tolist() for own in tokens]
    matcher = SequenceMatcher(None, tokens[0], tokens[1], autojunk=False)
    edits = [ends for tag, *ends in matcher.get_opcodes() if tag != "equal"]
    left, right = (
        [(at[e[n]], at[e[n + 1]]) for e in edits] for at, n in zip(starts, (0, 2), strict=True)
    )
    return _trimmed(first, left), _trimmed(second, right)


def _answered(row: Example, caption: str, data: DataSet, models: Sequence[Predict]) -> Excerpt:
    answers = (predict(data.having([row]))[0].value for predict in models)
    return replace(excerpt(row, (), *answers), caption=caption)


def _side_by_side(
    real: Example, edited: Example, data: DataSet, models: Sequence[Predict]
) -> list[Excerpt]:
    spans = list(map(differences, real.texts, edited.texts, strict=True))
    return [
        replace(_answered(row, caption, data, models), spans=[own[side] for own in spans])
        for side, (row, caption) in enumerate([(real, "One of your rows"), (edited, "Edited")])
    ]


def _best(rows: Sequence[Example], merit: np.ndarray) -> int | None:
    """Of the rows with most merit, a short one that is still a sentence."""
    if not merit.any():
        return None
    tied = np.flatnonzero(merit == merit.max()).tolist()
    return min(tied, key=lambda n: abs(sum(map(len, rows[n].texts)) - 2 * _SHORTEST_SHOWN))


def illustrate(
    test: ShortcutTest, models: Sequence[Predict], failed: Sequence[np.ndarray]
) -> list[Excerpt]:
    """A row that the worse of `models` fails; where there is one, a row that the better passes."""
    data, ranks = test.rows, np.argsort([own.sum() for own in failed], kind="stable")[[0, -1]]
    better, worse = (models[n] for n in ranks)
    if test.real:
        having, lacking = (data.having(side) for side in zip(*test.real, strict=True))
        misled = errors(having, worse) & ~errors(lacking, worse)
        # The surer the model is without the feature, the less likely that the label is the fault.
        sureness = np.array([own.score or 0 for own in worse(lacking)])
        if misled.any():
            surest = int((misled * (2 - errors(having, better) + sureness)).argmax())
            return _side_by_side(*test.real[surest], data, models)
    pairs = list(zip(test.originals, data.examples, strict=True))
    is_edit = np.array([bool(real and real.texts != row.texts) for real, row in pairs])
    originals = data.having(real or row for real, row in pairs)
    was_right = is_edit & ~errors(originals, worse)
    is_right = ~failed[ranks[0]] & ~errors(originals, better)
    if (
        n := _best(data.examples, failed[ranks[1]] * (1 + is_edit + 2 * was_right + 4 * is_right))
    ) is None:
        return []
    if is_edit[n] and _is_recognisable(originals.examples[n], data.examples[n]):
        return _side_by_side(originals.examples[n], data.examples[n], data, models)
    is_written = data.examples[n].generator and not (pairs[n][0] and not is_edit[n])
    caption = "A generated row" if is_written else "One of your rows"
    return [_answered(data.examples[n], caption, data, models)]


def _is_recognisable(real: Example, edited: Example) -> bool:
    """Some generators take only a few words of a row."""
    first, second = (" ".join(row.texts).split() for row in (real, edited))
    return SequenceMatcher(None, first, second).quick_ratio() > 0.4
