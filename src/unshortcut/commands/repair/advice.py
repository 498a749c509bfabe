"""What a repair cost, and whether to ship it, in words for someone who has not read the manual."""

from typing import TYPE_CHECKING

from unshortcut.evaluation.results import Result
from unshortcut.report.sections import title
from unshortcut.report.shortcuts import sentence

if TYPE_CHECKING:
    from unshortcut.commands.repair.result import Repair

_NOTABLE_LOSS, _NOTABLE_RATE = 3.0, 15.0


def _moved(result: Result, metric: str) -> str:
    after, change = result.metrics[metric], result.differences[metric]
    return f"from {after - change.value:.1f} to {after:.1f}"


def cost(result: Repair) -> str:
    metric, given = result.balanced_metric, result.ordinary[-1]
    change = given.differences[metric]
    noise = "more than chance" if change.is_beyond_noise else "which may be chance"
    text = (
        f"On {given.rows:,} of your rows, unedited and not used in the repair, "
        f"{title(metric).replace('Balanced', 'balanced')} went {_moved(given, metric)} ({noise})."
    )
    if len(result.ordinary) > 1:
        before = [(own.baseline or own).metrics[metric] for own in result.ordinary]
        text += " The shortcut flatters the old model there." * (before[1] > before[0] + 1)
        text += f" Where the shortcut is no help, it went {_moved(result.ordinary[0], metric)}."
    return text + "".join(f" On {own.data} it went {_moved(own, metric)}." for own in result.tests)


def _caveats(result: Repair) -> list[str]:
    countered = [own for own in result.comparisons if own.subject.name in result.remedies]
    caveats = [
        f"{sentence(rate.of)[:-1]} rose from {rate.baseline.value:.0f}% to {rate.value.value:.0f}%."
        for own in countered
        for rate in own.rates
        if rate.baseline and rate.change and rate.change.low > 0 and rate.kind != "helped"
    ][:2]
    if any(own.failures.low > _NOTABLE_RATE for own in countered):
        caveats.append("The errors are fewer, but not gone.")
    limited = result.ordinary[0].differences[result.balanced_metric]
    if limited.low < -_NOTABLE_LOSS:
        caveats.append(f"The rows are too few to rule out a cost of {-limited.low:.0f} points.")
    given = result.ordinary[-1].differences[result.balanced_metric]
    if given.high < 0:
        caveats.append(f"Expect {-given.value:.1f} points less on rows like today's.")
    shared = all(own.data in result.share_templates for own in countered)
    if countered and shared and len(result.ordinary) == 1 and not result.tests:
        caveats.append(
            "The gain shows only on the † rows. Try the model on text of your own first."
        )
    return caveats


def shipping(result: Repair) -> str:
    if not result.strength:
        return "No. Keep the old model: the saved one gives the same answers."
    if not result.repaired:
        return f"Not as it is. {sentence('; '.join(result.faults))}"
    if not result.verified:
        return (
            "Not yet: the cost is unverified, as the old model may have been trained on those "
            "rows. Run again with --dev and rows that it has not seen."
        )
    if caveats := _caveats(result):
        return f"Yes, if you accept this. {' '.join(caveats)}"
    return "Yes. The gain is more than chance, and the cost is within your limit."
