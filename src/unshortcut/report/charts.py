"""A chart as SVG that stands inside a page."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np

from unshortcut.progress import printable
from unshortcut.report.blocks import Chart, Plot

_COLOURS = ("#9aa5b1", "#1f6feb", "#1a7f37", "#bf8700", "#cf222e", "#8250df")
_BAR_COLOURS = ("#cfd6dd", "#6ea8fe")
# Labels are users' text: they stay text, and a dollar sign starts no formula.
_STYLE = {
    "svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "", "text.usetex": False,
    "axes.spines.top": False, "axes.spines.right": False,
}  # fmt: skip


def _short(label: str) -> str:
    return textwrap.fill(printable(label), 14, max_lines=3, placeholder="…")


def _drawn(size: tuple[float, float], draw: Callable[[Any], None]) -> str:
    from matplotlib import rc_context  # Imported late, as most commands draw nothing.
    from matplotlib.figure import Figure

    drawing = io.StringIO()
    # The browser draws the text, so glyphs that matplotlib's font lacks do not matter.
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(
            drawing, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    # Its one rule of style would reach every element of the page.
    return re.sub(
        r"<style.*?</style>", "", "<svg" + drawing.getvalue().partition("<svg")[2], count=1
    )


def svg(chart: Chart) -> str:
    places, width = np.arange(len(chart.labels)), 0.8 / len(chart.series)

    def draw(axes: Any) -> None:
        marks = [
            axes.bar(places - 0.4 + (n + 0.5) * width, np.array(values, float), width, color=colour)
            if chart.kind == "bars"
            else axes.plot(places, np.array(values, float), color=colour)[0]
            for n, (values, colour) in enumerate(zip(chart.series.values(), _COLOURS, strict=False))
        ]
        axes.set_xticks(places, list(map(_short, chart.labels)))
        names = [printable(name)[:30] for name in chart.series]
        axes.figure.legend(marks, names, loc="outside lower center", ncols=3, frameon=False)

    return _drawn((9, 3.6), draw)


def plot_svg(plot: Plot) -> str:
    """Each bar has its name and its figure beside it, so colour carries nothing."""
    values, low, high = np.array([astuple(own) for own in plot.bars.values()]).T

    def draw(axes: Any) -> None:
        whiskers = np.maximum([values - low, high - values], 0)
        colours = _BAR_COLOURS[-len(values) :]
        bars = axes.barh(list(plot.bars), values, 0.7, xerr=whiskers, color=colours, capsize=3)
        axes.bar_label(bars, fmt="%.0f%%", padding=3, fontweight="bold")
        axes.set(xlim=(0, 118), xticks=[])
        axes.invert_yaxis()
        axes.spines.bottom.set_visible(False)

    return _drawn((3.4, 0.12 + 0.3 * len(values)), draw)
