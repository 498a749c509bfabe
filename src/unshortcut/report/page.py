"""Blocks as one HTML file that needs no network and runs no script."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from unshortcut.progress import printable
from unshortcut.report.blocks import Block, Chart
from unshortcut.storage import replacing

REPORT_FILE = "report.html"
_LONGEST_TEXT = 500


def _pieces(text: str, marked: Sequence[str]) -> list[tuple[str, bool]]:
    """A long text's stretch around its first marked word, cut at each marked word."""
    words = "|".join(map(re.escape, sorted(marked, key=len, reverse=True)))
    pattern = re.compile(
        rf"(?<![a-z0-9])({words})(?![a-z0-9])" if marked else "(?!)", re.IGNORECASE
    )
    if len(text) > _LONGEST_TEXT:
        first = pattern.search(text)
        start = max(0, (first.start() if first else 0) - _LONGEST_TEXT // 2)
        end = start + _LONGEST_TEXT
        text = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return [(piece, index % 2 == 1) for index, piece in enumerate(pattern.split(text))]


def _svg(chart: Chart) -> Markup:
    import pygal

    style = pygal.style.Style(
        background="transparent", plot_background="transparent", font_family="sans-serif",
        colors=("#9aa5b1", "#1f6feb", "#1a7f37", "#bf8700", "#cf222e", "#8250df"), opacity=1,
        label_font_size=14, major_label_font_size=14, legend_font_size=14,
    )  # fmt: skip
    kind = pygal.Bar if chart.kind == "bars" else pygal.Line
    drawing = kind(
        style=style, js=[], width=760, height=300, legend_at_bottom=True, disable_xml_declaration=True,
        include_x_axis=True, show_dots=False, truncate_label=16, truncate_legend=30, max_scale=6,
    )  # fmt: skip
    drawing.x_labels = list(map(printable, chart.labels))
    for name, values in chart.series.items():
        drawing.add(printable(name), [value and round(value, 3) for value in values])
    # pygal writes its settings, labels included, into a script that the page has no use for.
    tree = drawing.render_tree()
    for parent in list(tree.iter()):
        for script in parent.findall("script"):
            parent.remove(script)
    return Markup(pygal.etree.etree.tostring(tree, encoding="unicode"))


def write_page(folder: Path, title: str, blocks: Sequence[Block]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unshortcut.report", "."), autoescape=True, trim_blocks=True
    )
    named = [(type(block).__name__, block) for block in blocks]
    page = environment.get_template("page.html").render(
        title=title, blocks=named, pieces=_pieces, svg=_svg
    )
    with replacing(folder / REPORT_FILE) as path:
        path.write_text(page, "utf-8")
