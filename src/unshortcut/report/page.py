"""Blocks as HTML that needs no network and runs no script: a whole page, or a part for a notebook."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from unshortcut.report.blocks import Block
from unshortcut.report.charts import plot_svg, svg
from unshortcut.report.excerpts import answers, pieces
from unshortcut.storage import replacing

REPORT_FILE = "report.html"


def html(blocks: Sequence[Block], title: str | None = None) -> str:
    """Without a `title`, a part to stand inside another page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unshortcut.report", "."), autoescape=True, trim_blocks=True
    )
    environment.globals |= {"pieces": pieces, "answers": answers, "svg": svg, "plot_svg": plot_svg}
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html").render(title=title, blocks=blocks)


def write_page(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    with replacing(folder / REPORT_FILE) as path:
        # A file name that is not UTF-8 arrives with lone surrogates.
        path.write_text(html(blocks, title), "utf-8", errors="backslashreplace")
