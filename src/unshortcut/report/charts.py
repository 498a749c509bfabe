"""A chart as SVG that stands inside a page."""

import io
import textwrap
import warnings
from typing import Any

import numpy as np

from unshortcut.progress import printable
from unshortcut.report.blocks import Chart

_COLOURS = ("#9aa5b1", "#1f6feb", "#1a7f37", "#bf8700", "#cf222e", "#8250df")
# Labels are users' text: they stay text, and a dollar sign starts no formula.
_STYLE = {
    "svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "", "text.usetex": False,
    "axes.spines.top": False, "axes.spines.right": False,
}  # fmt: skip


def _short(label: str) -> str:
    return textwrap.fill(printable(label), 14, max_lines=3, placeholder="…")


def svg(chart: Chart) -> str:
    from matplotlib import rc_context  # Imported late, as most commands draw nothing.
    from matplotlib.figure import Figure

    places, width, drawing = np.arange(len(chart.labels)), 0.8 / len(chart.series), io.StringIO()
    # The browser draws the text, so glyphs that matplotlib's font lacks do not matter.
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        axes = figure.subplots()
        marks: list[Any] = [
            axes.bar(places - 0.4 + (n + 0.5) * width, np.array(values, float), width, color=colour)
            if chart.kind == "bars"
            else axes.plot(places, np.array(values, float), color=colour)[0]
            for n, (values, colour) in enumerate(zip(chart.series.values(), _COLOURS, strict=False))
        ]
        axes.set_xticks(places, list(map(_short, chart.labels)))
        names = [printable(name)[:30] for name in chart.series]
        figure.legend(marks, names, loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(
            drawing, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return "<svg" + drawing.getvalue().partition("<svg")[2]
