"""Filling the token budget with training rows from each supply."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from unshortcut.backends.base import Predictor
from unshortcut.commands.repair.plan import Plan
from unshortcut.data.example import DataSet, Example
from unshortcut.generators.teacher import confirmed
from unshortcut.shortcuts.base import Supply, anchored

_MOST_PASSES, _MOST_PASSES_WITH_LEAKS = 3, 12  # Each pass edits a leak anew, so more are of use.
_ANCHOR_SHARE, _OWN_SET_SHARE, _DOMAIN_SHARE, _REBALANCED_SHARE = 30, 25, 20, 150
_ROWS_AT_ONCE, _MOST_REPEATS = 32, 8


def _oversampled(rows: list[Example]) -> list[Example]:
    """Rare labels repeated halfway to balance. Once its cue is gone, the surest way to fit a rare
    label's few rows is never to predict it."""
    counts = Counter(row.label for row in rows)
    most = max(counts.values())
    return [
        row
        for row in rows
        for _ in range(min(round((most / counts[row.label]) ** 0.5), _MOST_REPEATS))
    ]


def _supplies(plan: Plan, by_domain: bool, turn: int) -> list[Supply]:
    """The ordinary rows first."""
    context = plan.context("train", turn)

    def shuffled(rows: list[Example]) -> list[Example]:
        return context.random.sample(rows, len(rows))

    rows = context.data.examples
    if plan.leaks:
        spread = (plan.edited(row, context) for row in shuffled(_oversampled(rows)))
        supplies = [Supply("rebalanced", _REBALANCED_SHARE, spread)]
    else:
        supplies = [Supply("anchor", _ANCHOR_SHARE, (anchored(row, row) for row in shuffled(rows)))]
    if by_domain:
        domains = list(dict.fromkeys(row.origin for row in rows))
        for name in domains:
            own = shuffled([row for row in rows if row.origin == name])
            supplies.append(Supply(f"{name} (domain)", _DOMAIN_SHARE / len(domains), own))
    for shortcut in plan.countered:
        supplies += shortcut.counter(context, plan.correlations.get(shortcut.name, []))
    return supplies + [
        Supply(f"{s.name} (yours)", _OWN_SET_SHARE, shuffled(s.examples))
        for s in plan.splits.counter_sets["train"]
    ]


def take(rows: Iterator[Example], tokens: float, model: Predictor) -> tuple[list[Example], int]:
    taken: list[Example] = []
    used = 0
    while used < tokens and (chunk := list(islice(rows, _ROWS_AT_ONCE))):
        taken += chunk
        used += sum(model.sizes(chunk))
    return taken, used


def draw_rows(
    plan: Plan, model: Predictor, teacher: Predictor | None, budget: int | None
) -> list[DataSet]:
    """One set for each supply. A supply that runs out is drawn again, with fresh edits.

    `budget` is the user's own.
    """
    splits = plan.splits
    if not (plan.countered or splits.counter_sets["train"]):
        return []
    shares = [own.budget_share for own in plan.tested] + [1.0] * len(splits.counter_sets["train"])
    budget = budget or int(splits.budget * max(shares, default=1))
    drawn: dict[str, list[Example]] = {}
    left: dict[str, float] = {}
    passes = _MOST_PASSES_WITH_LEAKS if plan.leaks else _MOST_PASSES
    for turn in range(passes):
        if turn and max(left.values()) <= 0:
            break
        supplies = _supplies(plan, model.task.adapts_to_domains, turn)
        if not turn:
            # With few ordinary rows the budget shrinks, or generated ones would swamp them.
            ordinary = passes * len(splits.train) * splits.row_tokens / supplies[0].share
            each = min(budget / sum(supply.share for supply in supplies), ordinary)
            left = {supply.name: each * supply.share for supply in supplies}
        for supply in supplies:
            rows, used = take(iter(supply.rows), left[supply.name], model)
            drawn.setdefault(supply.name, []).extend(rows)
            left[supply.name] -= used
    sets = []
    for name, rows in drawn.items():
        if plan.leaks:  # The backbone leans on the leak, so its own answers are no target.
            rows = [replace(row, target=None) for row in rows]
        data = splits.train.having(rows, name)
        if teacher is not None and rows and rows[0].target is None and rows[0].generator:
            data = confirmed(data, teacher)
        sets.append(data)
    return [data for data in sets if len(data)]
