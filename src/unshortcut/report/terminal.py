"""Blocks in a terminal, which users' text cannot steer. Plots are left to the HTML report."""

import os
import re
from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from unshortcut.progress import printable
from unshortcut.report.blocks import Block, Command, Examples, Heading, Paragraph, Summary, Table
from unshortcut.report.excerpts import answers, pieces

_STYLES = {"good": "bold green", "mixed": "bold yellow", "bad": "bold red", "note": "dim"}
_WIDEST, _PIPE_WIDTH = 100, 160


def _example(block: Examples, length: int) -> Text:
    """Highlights get brackets, which a log without colour keeps."""
    lines = []
    for shown in block.rows[: 2 if block.rows and block.rows[0].caption else 1]:
        for side, field in enumerate(block.fields):
            line = Text(f"{printable(field)}: " * (len(block.fields) > 1))
            for piece, marked in pieces(shown, side, length):
                piece = printable(re.sub(r"\s", " ", piece))
                line.append(f"[{piece}]" if marked else piece, "bold" if marked else "")
            lines.append(line)
        said = "; ".join(f"{who}: {what}" for who, what in answers(shown).items())
        lines.append(Text(f"  {printable(said)}", "dim"))
    return Text("\n").join(lines)


def _summary(block: Summary, width: int) -> RichTable:
    rows = [(name, Text("\n".join(map(printable, own)))) for name, own in block.facts.items()]
    if block.example.rows:
        rows.insert(1, ("For example", _example(block.example, width - 18)))
    grid = RichTable.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _rendered(block: Block, width: int) -> RenderableType | None:
    match block:
        case Heading():
            return Text("\n" + printable(block.text), "bold")
        case Paragraph():
            return Text(printable(block.text), _STYLES.get(block.tone, ""))
        case Summary() if block.facts:
            return _summary(block, width)
        case Examples() if block.rows:
            return _example(block, 2 * width)
        case Table() if block.rows:
            table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
            for name in block.header:
                table.add_column(Text(printable(name)), overflow="fold")
            for row in block.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            return table
    return None


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False)
    # Prose is hard to read in long lines, and a table in a log should not be folded.
    is_bounded = console.is_terminal or "COLUMNS" in os.environ
    prose, wide = min(console.width, _WIDEST), console.width if is_bounded else _PIPE_WIDTH
    for block in blocks:
        has_prose = isinstance(block, Table) and any(len(c) > 60 for row in block.rows for c in row)
        console.width = wide if isinstance(block, Table) and not has_prose else prose
        if isinstance(block, Command):
            gap = " " if block.line.endswith(".html") else "\n  "
            line = Text.assemble(printable(block.lead), gap, (printable(block.line), "bold"))
            console.print(line, soft_wrap=True)  # Unbroken, so that it can be copied.
        elif (rendered := _rendered(block, prose)) is not None:
            console.print(rendered)
