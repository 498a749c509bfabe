"""Training curves, on one axis for runs of any length."""

from collections.abc import Mapping, Sequence

import numpy as np

from unshortcut.report.blocks import Chart

_POINTS = 20
_LINES_IN_A_CHART = 6  # As many as the report has colours.


def loss_curve(losses: Sequence[float]) -> list[float]:
    if not losses:
        return []
    means: list[float] = np.repeat(losses, _POINTS).reshape(_POINTS, -1).mean(1).tolist()
    return means


def dev_curve(scores: Mapping[str, float], steps: int) -> list[float | None]:
    """`scores` are by step, as `training.json` holds them. One alone makes no curve."""
    if len(scores) < 2:
        return []
    scored, points = list(map(int, scores)), steps * np.arange(1, _POINTS + 1) / _POINTS
    values = np.interp(points, scored, list(scores.values())).tolist()
    return [value if at >= scored[0] else None for at, value in zip(points, values, strict=True)]


def charts(subject: str, curves: Mapping[str, Sequence[float | None]]) -> list[Chart]:
    drawn = [(name, curve) for name, curve in curves.items() if curve]
    title = f"{subject}, by percentage of the steps"
    shares = [f"{100 * (n + 1) // _POINTS}" for n in range(_POINTS)]
    return [
        Chart(title, shares, dict(drawn[start : start + _LINES_IN_A_CHART]), "lines")
        for start in range(0, len(drawn), _LINES_IN_A_CHART)
    ]
