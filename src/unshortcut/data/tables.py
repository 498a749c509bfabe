"""Tables as people save them: find the header, then give each row as a record."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from unshortcut.data.columns import count_known
from unshortcut.data.options import ReadOptions
from unshortcut.errors import InputError

Record = tuple[int, dict[str, Any]]
"""The row's number in its file, and its values by column."""

_DELIMITERS = "\t,;|"
_LINES_BEFORE_HEADER = 30


def _is_blank(cell: object) -> bool:
    return cell is None or not str(cell).strip()


def _header_score(cells: Sequence[Any], options: ReadOptions) -> tuple[int, int]:
    known = count_known(cells, options)
    # With no known name the first row of several cells stands, so the error can list its columns.
    filled = sum(not _is_blank(cell) for cell in cells)
    return known, min(filled, 2)


def _header_row(top: Sequence[Sequence[Any]], options: ReadOptions) -> int:
    best = max(range(len(top)), key=lambda i: _header_score(top[i], options))
    if _header_score(top[best], options)[0] > 1:
        return best
    # One known name may be a data cell, such as the label "question": a row above may be the header.
    widths = [sum(not _is_blank(cell) for cell in cells) for cells in top]
    return widths.index(widths[best]) if widths[best] > 1 else best


def _records(
    rows: Iterator[tuple[int, Sequence[Any]]], where: str, advice: str = ""
) -> Iterator[Record]:
    """Records from numbered rows, the first of which is the header."""
    _, header = next(rows)
    names = ["" if _is_blank(cell) else str(cell).strip() for cell in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{where} has two columns named {twice[0]!r}. Rename one.")
    width = max((i + 1 for i, name in enumerate(names) if name), default=0)
    has_several = sum(map(bool, names)) > 1
    for number, cells in rows:
        # Joined files repeat their header, but a lone word may well be a text.
        if all(map(_is_blank, cells)) or (cells == header and has_several):
            continue
        if len(cells) < width or not all(map(_is_blank, cells[len(names) :])):
            raise InputError(
                f"{where}, row {number}: {len(cells)} cells under a header of {width}. {advice}"
            )
        yield number, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def sheet_records(rows: list[list[Any]], options: ReadOptions, where: str) -> Iterator[Record]:
    top = rows[:_LINES_BEFORE_HEADER]
    start = _header_row(top, options)
    return _records(enumerate(rows[start:], start + 1), where)


def _quotes_are_syntax(lines: Iterable[str]) -> bool:
    """Whether a TSV file quotes its fields. Many do not, and hold bare quotes in their text."""
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line

    try:
        for cells in csv.reader(remembered(), delimiter="\t", strict=True):
            tabs = {line.count("\t") for line in pending if line.strip()}
            if len(pending) > 1 and len(tabs) == 1 and min(tabs) >= max(len(cells) - 1, 1):
                return False  # Two stray quotes would swallow the whole rows between them.
            pending.clear()
    except csv.Error:
        return False
    return True


def delimited_records(
    lines: Callable[[], Iterator[str]], options: ReadOptions, where: str
) -> Iterator[Record]:
    """`lines` opens the file afresh: a TSV is read twice, to settle its quoting first."""
    top = list(islice(lines(), _LINES_BEFORE_HEADER))
    _, delimiter = max(
        ((i, delimiter) for i in range(len(top)) for delimiter in _DELIMITERS),
        key=lambda found: _header_score(top[found[0]].split(found[1]), options),
    )
    start = _header_row([line.split(delimiter) for line in top], options)
    if delimiter not in top[start] and ".csv" in where.lower():
        delimiter = ","  # A lone column, whose cells may be quoted.
    quoted = delimiter != "\t" or _quotes_are_syntax(islice(lines(), start, None))
    body = islice(lines(), start, None)
    header = next(body)
    reader = csv.reader(
        chain([header], body),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    advice = f"Put double quotes around any cell that holds {delimiter!r}, a quote or a line break."
    try:
        yield from _records(((start + reader.line_num, cells) for cells in reader), where, advice)
    except csv.Error as error:
        raise InputError(f"{where}, row {start + reader.line_num}: {error}. {advice}") from error
