"""Blocks as one HTML file that needs no network and runs no script."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from unshortcut.data.words import whole_words
from unshortcut.report.blocks import Block
from unshortcut.report.charts import svg
from unshortcut.storage import replacing

REPORT_FILE = "report.html"
_LONGEST_TEXT = 500


def _pieces(text: str, marked: Sequence[str]) -> list[tuple[str, bool]]:
    """A long text's stretch around its first marked word, cut at each marked word."""
    pattern = whole_words(*sorted(marked, key=len, reverse=True))
    if len(text) > _LONGEST_TEXT:
        first = pattern.search(text)
        start = max(0, (first.start() if first else 0) - _LONGEST_TEXT // 2)
        end = start + _LONGEST_TEXT
        text = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return [(piece, index % 2 == 1) for index, piece in enumerate(pattern.split(text))]


def write_page(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unshortcut.report", "."), autoescape=True, trim_blocks=True
    )
    named = [(type(block).__name__, block) for block in blocks]
    page = environment.get_template("page.html").render(
        title=title, blocks=named, pieces=_pieces, svg=svg
    )
    with replacing(folder / REPORT_FILE) as path:
        path.write_text(page, "utf-8")
