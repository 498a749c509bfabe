"""What a repair cost, and whether to ship it, in words for someone who has not read the manual."""

from typing import TYPE_CHECKING

from unshortcut.evaluation.results import Result
from unshortcut.report.sections import title
from unshortcut.report.shortcuts import sentence

if TYPE_CHECKING:
    from unshortcut.commands.repair.result import Repair

_NOTABLE_RATE = 15.0


def _moved(result: Result, metric: str) -> str:
    after, change = result.metrics[metric], result.differences[metric]
    return f"from {after - change.value:.1f}% to {after:.1f}%"


def cost(result: Repair) -> list[str]:
    metric, given = result.balanced_metric, result.ordinary[-1]
    change = given.differences[metric]
    name = "balanced accuracy" if given.per_class else title(metric)
    text = f"On {given.rows:,} of your rows that the repair never saw, {name} went {_moved(given, metric)}."
    if not change.is_beyond_noise:
        text += f" That may be chance; the loss could be up to {-change.low:.1f} points."
    lines = [text]
    if len(result.ordinary) > 1:
        before = [(own.baseline or own).metrics[metric] for own in result.ordinary]
        moved = _moved(result.ordinary[0], metric)
        if before[1] > before[0] + 1:
            lines.append(
                "The shortcut helped the old model there. "
                f"Without that help, the repair takes the score {moved}."
            )
        else:
            lines.append(f"With the shortcut made useless in those rows, it went {moved}.")
    if (auc := given.differences.get("auc")) and auc.high < 0:
        lines.append(f"On the unedited rows, AUC fell {_moved(given, 'auc')}.")
    return lines + [f"On {own.data} it went {_moved(own, metric)}." for own in result.tests]


def doubts(result: Repair) -> list[str]:
    """Why a repair that passed its verdict may still not be worth shipping."""
    countered = [own for own in result.comparisons if own.subject.name in result.remedies]
    found = [
        f"{sentence(rate.of)[:-1]} rose from {rate.baseline.value:.0f}% to {rate.value.value:.0f}%."
        for own in countered
        for rate in own.rates
        if rate.baseline and rate.change and rate.change.low > 0 and rate.kind != "helped"
    ][:2]
    if any(own.failures.low > _NOTABLE_RATE for own in countered):
        worst = max(rate.value.value for own in countered for rate in own.rates)
        found.append(f"The new model still fails up to {worst:.0f}% of the rows in a test.")
    shared = all(own.data in result.share_templates for own in countered)
    if countered and shared and len(result.ordinary) == 1 and not result.tests:
        found.append(
            "The gain shows only on artificial tests. Check it on real cases of the fault, which "
            "repair takes as --test FILE."
        )
    return found


def shipping(result: Repair) -> str:
    if not result.strength:
        return "No. Keep the old model: the saved one gives the same answers."
    if not result.repaired:
        return f"Not as it is. {sentence('; '.join(result.faults))}"
    if not result.verified:
        return (
            "Not yet: the cost is unverified, as the old model may have been trained on those "
            "rows. Pass unseen rows with --dev."
        )
    if found := doubts(result):
        return f"Not on this evidence alone. {' '.join(found)}"
    if any(own.high < 0 for own in result.ordinary[-1].differences.values()):
        return "Yes, if you accept that cost on rows like those you have now."
    return (
        "Yes. The gain on the shortcut tests is too large to be chance, and the cost may be none."
    )
