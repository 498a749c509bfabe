"""What a repair counters, and the rows of each split with its leaks neutralised."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unshortcut.commands.repair.plan_file import Decision
from unshortcut.commands.repair.splits import Splits
from unshortcut.data.example import DataSet, Example
from unshortcut.data.splitting import resampled
from unshortcut.generators.context import Context, Side
from unshortcut.shortcuts.base import Correlation, Leak, Shortcut
from unshortcut.shortcuts.probe_results import ProbeResult
from unshortcut.shortcuts.probe_rows import ShortcutTest, draw_tests

NEUTRALISED = "rows edited so that the shortcut is no help"


@dataclass(frozen=True)
class Plan:
    splits: Splits
    labels: list[str]
    seed: int
    correlations: dict[str, list[Correlation]]
    leaks: list[Leak] = field(default_factory=list)
    countered: list[Shortcut] = field(default_factory=list)
    tested: list[Shortcut] = field(default_factory=list)
    """Those of the countered shortcuts whose probes must show a gain."""
    passed_over: list[Shortcut] = field(default_factory=list)
    """Those that are left alone although the backbone fails their probes."""
    decisions: list[Decision] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    """The backbone on the dev probes."""
    dev_probes: list[DataSet] = field(default_factory=list)
    """Those of the tested shortcuts, and the user's own."""

    @cached_property
    def _neutralised(self) -> dict[tuple[Side, int], DataSet]:
        return {}

    def context(self, side: Side, turn: int = 0, as_given: bool = False) -> Context:
        """A split's rows, in which no countered leak says anything of the label."""
        data: DataSet = getattr(self.splits, side)
        if self.leaks and not as_given:
            if (side, turn) not in self._neutralised:
                context = self.context(side, turn, as_given=True)
                drawn = resampled(data.examples, self.weights(data), context.random)
                rows = data.having((self.edited(row, context) for row in drawn), NEUTRALISED)
                self._neutralised[side, turn] = rows.numbered()
            data = self._neutralised[side, turn]
        return Context(data, self.labels, side, self.seed + turn, shuffled=True)

    def weights(self, data: DataSet) -> np.ndarray:
        return np.prod([np.ones(len(data)), *(leak.weights(data) for leak in self.leaks)], axis=0)

    def edited(self, row: Example, context: Context) -> Example:
        for leak in self.leaks:
            row = leak.edited(row, context)
        return row

    def draw(self, shortcut: Shortcut, side: Side) -> list[ShortcutTest]:
        context = self.context(side, as_given=isinstance(shortcut, Leak))
        rows = max(self.splits.probe_rows, shortcut.fewest_test_rows * (side == "test"))
        return draw_tests(shortcut, context, rows, self.correlations)
