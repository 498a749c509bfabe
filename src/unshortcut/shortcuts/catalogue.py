"""The built-in shortcuts, and measuring any list of them."""

from collections.abc import Sequence

from unshortcut.data.example import DataSet
from unshortcut.shortcuts.answers import AnswerLength, AnswerPosition, AnswerType, SentenceOverlap
from unshortcut.shortcuts.base import Shortcut, Tie
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.lexical import Lexical
from unshortcut.shortcuts.overlap import Overlap
from unshortcut.shortcuts.partial_input import PartialInput
from unshortcut.shortcuts.perturbations import IrrelevantClauses, SwappedInputs, Typos, WordOrder
from unshortcut.shortcuts.reliance import marks_for, shortest, shown
from unshortcut.shortcuts.surface import Length, Negation

SHORTCUTS: dict[str, list[Shortcut]] = {
    "classification": [
        Lexical(), PartialInput(), Overlap(), Length(), Negation(), IrrelevantClauses(), Typos(),
        SwappedInputs(), WordOrder(),
    ],
    "qa": [AnswerPosition(), SentenceOverlap(), AnswerLength(), AnswerType()],
}  # fmt: skip


def measure_all(data: DataSet, shortcuts: Sequence[Shortcut]) -> dict[str, list[Tie]]:
    """Each shortcut's ties, with a few rows on which they mislead."""
    corpus, rows = Corpus(data), data.examples
    found = {shortcut.name: shortcut.measure(corpus) for shortcut in shortcuts}
    for tie in (tie for own in found.values() for tie in own):
        misled = (rows[index] for index in shortest(rows, tie.misleads[:50].tolist()))
        tie.finding.examples = [shown(row, marks_for(tie.finding, row)) for row in misled]
    return found


def strongest_first(found: dict[str, list[Tie]]) -> list[Tie]:
    return sorted((tie for own in found.values() for tie in own), key=lambda t: -t.finding.strength)
