"""Blocks in a terminal and in Markdown. Users' text can neither steer the one nor mark up the other."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from unshortcut.progress import printable
from unshortcut.report.blocks import Block, Examples, Heading, Paragraph, Table

_STYLES = {"plain": "", "good": "bold green", "bad": "bold red", "note": "dim"}
_LONGEST_EXAMPLE = 240
_PIPE_WIDTH = 160


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_EXAMPLE else text[:_LONGEST_EXAMPLE] + "…"


def print_blocks(blocks: Iterable[Block]) -> None:
    """Charts, and all but the first of some examples, are left to the HTML report."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    for block in blocks:
        if isinstance(block, Heading):
            console.print(Text("\n" + printable(block.text), "bold"))
        elif isinstance(block, Paragraph):
            console.print(Text(printable(block.text), _STYLES[block.tone]))
        elif isinstance(block, Table):
            table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False)
            for name in block.header:
                table.add_column(Text(printable(name)), overflow="fold")
            for row in block.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            console.print(table)
        elif isinstance(block, Examples) and block.rows:
            shown = block.rows[0]
            said = {"right": shown.gold, block.earlier: shown.before, "model": shown.predicted}
            lines = [
                f"{name}: {_clipped(text)}"
                for name, text in zip(block.fields, shown.texts, strict=True)
            ]
            lines.append(
                "; ".join(f"{who}: {what}" for who, what in said.items() if what is not None)
            )
            console.print(Text("".join(f"    {printable(line)}\n" for line in lines), "dim"))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_<>|#!]|\](?=\()", r"\\\g<0>", printable(text))


def markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {_escaped(block.text)}")
        elif isinstance(block, Paragraph):
            parts.append(_escaped(block.text))
        elif isinstance(block, Table):
            rows = [block.header, ["---"] * len(block.header), *block.rows]
            parts.append("\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows))
    return "\n\n".join(parts) + "\n"
