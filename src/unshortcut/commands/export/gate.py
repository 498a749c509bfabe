"""What a smaller model, and the export that is made of it, must pass."""

from dataclasses import dataclass

from unshortcut.evaluation.gate import metric_checks, regressions
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.probing import Suite

_MOST_DROP = 2.0  # Points on a shortcut test, which has too few rows for a tighter limit.


def _ordinary_faults(change: Change, tolerance: float) -> list[str]:
    """A student answers some rows near the threshold differently, and on a few hundred rows that
    alone moves accuracy by points. For yes-or-no labels the AUC is steadier, so it takes the limit."""
    if not change.auc:
        return judge([change], max_loss=tolerance).faults
    result = change.result
    faults = judge([change]).harms + regressions(list(metric_checks(result)), tolerance)
    after, loss = result.metrics["auc"], -change.auc.value
    fell = f"AUC on {result.data} fell from {after + loss:.1f} to {after:.1f}"
    return list(dict.fromkeys([fell] * (loss > tolerance) + faults))


@dataclass(frozen=True)
class Gate:
    suite: Suite
    teacher: Predict
    tolerance: float | None
    """None without labelled rows. The teacher's answers are then the right ones."""
    max_disagreement: float

    def change(self, predict: Predict) -> Change:
        rows = self.suite.ordinary
        return Change(rows, self.teacher(rows), predict(rows))

    def faults(self, predict: Predict) -> list[str]:
        if self.tolerance is None:
            most_drop = self.max_disagreement
            faults = judge([self.change(predict)], max_disagreement=most_drop).faults
        else:
            most_drop = max(self.tolerance, _MOST_DROP)
            faults = _ordinary_faults(self.change(predict), self.tolerance)
        # A student that is already out is spared the shortcut tests.
        return faults or regressions(self.suite.checks(predict, self.teacher), most_drop)
