"""What the user names with --counter or --keep: a word, a regular expression or a file of terms."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unshortcut.data.example import DataSet
from unshortcut.data.files import read_text
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.generators.cues import Cue, Placement
from unshortcut.generators.marks import Span
from unshortcut.generators.terms import Terms
from unshortcut.shortcuts.swaps import Swaps

_MOST_ROWS = 20_000


def _terms_in(path: str) -> Terms:
    """A kind is a line of terms with commas between them, or a paragraph with a term on each line."""
    kinds = []
    for paragraph in re.split(r"\n\s*\n", read_text(Path(path)).strip()):
        lines = [
            [(term.strip(),) for term in re.split("[,;\t]", line) if term.strip()]
            for line in paragraph.splitlines()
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
        self.path, self.name = self.name, f"terms of “{Path(self.name).name}”"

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
        found.append(_TermFile(path, "one of your terms", terms))
    return found


def is_term_file(name: str) -> bool:
    """A word that is also the name of a file beside the user stays a word."""
    return os.path.isfile(name) and bool(Path(name).suffix or Path(name).parent.name)  # noqa: PTH113


def _placed(span: Span, data: DataSet) -> Span:
    rows = sample([row for row in data.examples if span.is_in(row)], _MOST_ROWS, 0)
    matches = [match for row in rows if (match := span.pattern.search(row.texts[span.side]))]
    ends: dict[Placement, int] = {
        "start": sum(match.start() == 0 for match in matches),
        "end": sum(match.end() == len(match.string) for match in matches),
    }
    usual = (end for end, count in ends.items() if count > len(matches) / 2)
    return replace(span.seen_in(rows), placement=next(usual, "anywhere"))


def named_cues(name: str, data: DataSet, known: Collection[str]) -> list[Cue]:
    """On each text that has it often. What the data holds as written is never read as a pattern."""
    sides = range(0 if data.has_answers else len(data.fields))
    cues: list[Cue] = [Cue(name, side) for side in sides]
    if not any(any(map(cue.is_in, data.examples)) for cue in cues):
        try:
            spans = [Span(name, side, expression=name) for side in sides]
            cues = [span for own in spans if (span := _placed(own, data)).seen]
        except re.PatternError as error:
            raise InputError(
                f"{name!r} is not in the data, and is no regular expression: {error}."
            ) from None
        if not cues or re.escape(name).replace("\\ ", " ") == name:
            raise InputError(
                f"{name!r} is no word of a classifier's data, no pattern that matches there, "
                f"no file, and none of {sorted(known)}."
            )
    counts = [sum(map(cue.is_in, data.examples)) for cue in cues]
    return [cue for cue, count in zip(cues, counts, strict=True) if 2 * count >= max(counts)]
