"""What the user names with --counter or --keep: a word, a regular expression or a file of terms."""

import csv
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.files import read_text
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.generators.cues import Cue
from unshortcut.generators.marks import Span
from unshortcut.generators.terms import Terms
from unshortcut.shortcuts.swaps import Swaps

_MOST_ROWS = 20_000


def _terms_in(path: str) -> Terms:
    """A kind is a line of terms with commas between them, or a paragraph with a term on each line."""
    kinds = []
    for paragraph in re.split(r"\n\s*\n", read_text(Path(path)).strip()):
        filled = [line for line in paragraph.splitlines() if not line.startswith(("# ", "```"))]
        separator = max(",;\t", key=paragraph.count)
        lines = [
            [(" ".join(cell.split()),) for cell in cells if cell.strip()]
            for cells in csv.reader(filled, delimiter=separator, skipinitialspace=True)
        ]
        kinds += [line for line in lines if len(line) > 1]
        kinds.append([line[0] for line in lines if len(line) == 1])
    if not (kinds := [kind for kind in kinds if len(kind) > 1]):
        raise InputError(
            f"{path} needs two terms or more that can stand for each other, one on each line."
        )
    return Terms(kinds)


@dataclass
class _TermFile(Swaps):
    is_asked_for = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.path, self.name = self.name, self.described

    @property
    def asked_as(self) -> str:
        return self.path

    @property
    def countered_as(self) -> tuple[str, str]:
        return "terms", Path(self.path).name


def term_files(given: Sequence[str], data: DataSet) -> list[Swaps]:
    found: list[Swaps] = []
    for path in given:
        terms = _terms_in(path)
        if data.has_answers or not any(map(terms.in_row, data.examples)):
            raise InputError(f"No term of {path} stands in a classifier's data.")
        found.append(_TermFile(path, f"term of “{Path(path).name}”", terms))
    return found


def is_term_file(name: str) -> bool:
    """A word that is also the name of a file beside the user stays a word."""
    return os.path.isfile(name) and bool(Path(name).suffix or Path(name).parent.name)  # noqa: PTH113


def named_cues(name: str, data: DataSet, known: Collection[str]) -> list[Cue]:
    """On each text that has it often. What the data holds as written is never read as a pattern."""
    sides = range(0 if data.has_answers else len(data.fields))
    cues: list[Cue] = [Cue(name, side) for side in sides]
    if not any(any(map(cue.is_in, data.examples)) for cue in cues):
        rows = sample(data.examples, _MOST_ROWS, 0)
        try:
            spans = [Span(name, side, expression=name) for side in sides]
            cues = [span for own in spans if (span := own.seen_in(rows)).seen]
        except re.PatternError as error:
            raise InputError(
                f"{name!r} is not in the data, and is no regular expression: {error}."
            ) from None
        if not cues or re.escape(name).replace("\\ ", " ") == name:
            raise InputError(
                f"{name!r} is no word of a classifier's data, no pattern that matches there, "
                f"no file, and none of {sorted(known)}."
            )
        if any(fmean(not cue.removed(row).texts[cue.side] for row in rows) > 0.2 for cue in cues):
            raise InputError(
                f"The pattern {name!r} matches whole texts, which would leave no row to learn from."
            )
    counts = [sum(map(cue.is_in, data.examples)) for cue in cues]
    return [cue for cue, count in zip(cues, counts, strict=True) if 2 * count >= max(counts)]
