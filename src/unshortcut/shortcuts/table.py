"""The built-in shortcuts, and measuring any list of them."""

from collections.abc import Iterable, Sequence

from unshortcut.data.example import DataSet
from unshortcut.shortcuts.answer_length import AnswerLength
from unshortcut.shortcuts.answer_position import AnswerPosition
from unshortcut.shortcuts.answer_type import AnswerType
from unshortcut.shortcuts.base import Correlation, Shortcut
from unshortcut.shortcuts.clause import IrrelevantClauses
from unshortcut.shortcuts.columns import Columns
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.gender import Gender
from unshortcut.shortcuts.identity import IdentityTerms
from unshortcut.shortcuts.length import Length
from unshortcut.shortcuts.lexical import Lexical
from unshortcut.shortcuts.marks import SourceMarks
from unshortcut.shortcuts.names import Names, Numbers
from unshortcut.shortcuts.negation import Negation
from unshortcut.shortcuts.overlap import Overlap
from unshortcut.shortcuts.partial_input import PartialInput
from unshortcut.shortcuts.reliance import excerpt, marks_for, shortest
from unshortcut.shortcuts.sentence_overlap import SentenceOverlap
from unshortcut.shortcuts.slices import ErrorSlices
from unshortcut.shortcuts.swap import SwappedInputs
from unshortcut.shortcuts.typo import Typos
from unshortcut.shortcuts.word_order import WordOrder

SHORTCUTS: list[Shortcut] = [
    Lexical(), SourceMarks(), Gender(), Names(), Numbers(), PartialInput(), Overlap(), Length(),
    Negation(), IrrelevantClauses(), Typos(), SwappedInputs(), WordOrder(), ErrorSlices(),
    AnswerPosition(), SentenceOverlap(), AnswerLength(), AnswerType(),
]  # fmt: skip


def shortcuts_for(
    data: DataSet,
    extra: Sequence[Shortcut] = (),
    groups: Sequence[str] = (),
    reference: DataSet | None = None,
) -> list[Shortcut]:
    every = Columns(groups), IdentityTerms(reference), *SHORTCUTS, *extra
    return [shortcut for shortcut in every if shortcut.applies_to(data)]


def strongest_first(found: Iterable[list[Correlation]]) -> list[Correlation]:
    return sorted((each for own in found for each in own), key=lambda each: -each.finding.strength)


def _measured(shortcut: Shortcut, views: Sequence[Corpus]) -> list[Correlation]:
    if len(views) == 1:
        return shortcut.measure(views[0])
    # Labels that go together share their features, so each is listed for its strongest alone.
    by_feature: dict[tuple[str, str | None], Correlation] = {}
    for each in strongest_first(map(shortcut.measure, views)):
        by_feature.setdefault((each.finding.feature, each.finding.column), each)
    return list(by_feature.values())


def measure_all(data: DataSet, shortcuts: Sequence[Shortcut]) -> dict[str, list[Correlation]]:
    """Each shortcut's correlations, with a few rows on which they mislead."""
    views, rows = Corpus(data).views(), data.examples
    found = {shortcut.name: _measured(shortcut, views) for shortcut in shortcuts}
    for each in strongest_first(found.values()):
        misled = (rows[index] for index in shortest(rows, each.misleads[:50].tolist()))
        each.finding.examples = [excerpt(row, marks_for(each, row)) for row in misled]
    return found
