"""Before and after, on rows that neither trained nor chose anything."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.result import Flips, Repair, not_repaired
from unshortcut.commands.repair.setup import Setup
from unshortcut.data.example import DataSet
from unshortcut.evaluation.results import Result, crossed_groups
from unshortcut.evaluation.routing import measure_routes
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.report.sections import change as signed
from unshortcut.report.sections import title
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.probe_results import run_test
from unshortcut.shortcuts.reliance import excerpt, remembering, shortest
from unshortcut.shortcuts.templates import sharing_templates

_ROUTED_TOKENS, _MOST_GROUPS = 1500, 12


def _flips(change: Change) -> Flips:
    rows, (before, after) = change.data.examples, change.scores
    gain = after.row_scores - before.row_scores
    fixed, broken = (np.flatnonzero(sign * gain >= 0.5).tolist() for sign in (1, -1))
    examples = (
        [
            excerpt(rows[i], (), change.after[i].value, change.before[i].value)
            for i in shortest(rows, own)[:2]
        ]
        for own in (fixed, broken)
    )
    return Flips(change.data.name, len(fixed), len(broken), *examples)


def _figures(ordinary: Sequence[Change], probes: Sequence[Change], result: Repair) -> str:
    metric = ordinary[0].scores[1].balanced
    text = ""
    if aims := [probe.result for probe in probes if probe.tests_a_cue] or result.probes:
        after = fmean(own.metrics[metric] for own in aims)
        before = after - fmean(own.differences[metric].value for own in aims)
        shared = any(own.data in result.share_templates for own in aims)
        text += f" {title(metric)} on the shortcut tests went from {before:.1f} to {after:.1f}"
        text += " (made in the same way as the training rows)." if shared else "."
    for change, where in zip(ordinary, ["", ", where it still helps,"], strict=False):
        cost = signed(change.result.differences[metric]).removesuffix(" ≈")
        text += f" On {change.data.name}{where} it changed by {cost}."
    return text + " That cost is unverified." * (not result.verified)


def _groups(change: Change, columns: Sequence[str]) -> list[Result]:
    """Each group's score, worst first. Without columns, each label is a group."""
    data = change.data
    groups = crossed_groups(data, columns or ["label"] * (not data.has_answers))
    after = change.scores[1].row_scores
    worst = sorted(groups.items(), key=lambda group: after[group[1]].mean())[:_MOST_GROUPS]
    return [change.of_rows(rows, name).result for name, rows in worst]


def prove(
    result: Repair,
    plan: Plan,
    model: TorchModel,
    backbone: Predict,
    setup: Setup,
    tests: Sequence[DataSet],
    trained_on: Sequence[DataSet],
) -> Repair:
    """`result` with its verdict, for a repair that the dev rows have let through."""
    repaired = remembering(model, result.strength)

    def compared(*sets: DataSet) -> list[Change]:
        return [Change(data, backbone(data), repaired(data)) for data in sets]

    # As given, the rows reward a leak, so the limit applies with it neutralised.
    ordinary = compared(plan.context("test").data, *[plan.splits.test] * bool(plan.leaks))
    drawn = [test for shortcut in plan.tested for test in plan.draw(shortcut, "test")]
    probes = compared(*(test.rows for test in drawn), *plan.splits.counter_sets["test"])
    verdict = judge(
        ordinary[:1], probes or ordinary[:1], max_loss=setup.options.max_loss, beyond_noise=True
    )
    if faults := verdict.faults + judge(ordinary).harms:
        return not_repaired(result, faults)
    tested, generated = compared(*tests), (row for s in trained_on for row in s.examples)
    others = [test for shortcut in plan.passed_over for test in plan.draw(shortcut, "test")]
    # A leak's test rows get the very edit that every training row gets.
    leaks = {own.name for own in plan.leaks}
    edited = [
        t.rows.name for t in drawn if t.subject.name in leaks and t.rows.examples[0].generator
    ]
    shared = sharing_templates([change.data for change in probes + tested], generated)
    result = replace(
        result,
        comparisons=[run_test(test, repaired, backbone) for test in drawn + others],
        groups=_groups(ordinary[-1], setup.options.group),
        ordinary=[change.result for change in ordinary],
        probes=[change.result for change in probes],
        tests=[change.result for change in tested],
        flips=[_flips(change) for change in [ordinary[-1], *tested, *probes]],
        share_templates=list(dict.fromkeys(shared + edited)),
    )
    # The user's tests choose nothing, so a loss there changes the claim and not the model.
    faults = judge(tested + probes or ordinary, max_loss=0, beyond_noise=True).faults
    headline = f"Mixed result: {'; '.join(faults)}." if faults else "Repaired."
    result = replace(
        result,
        improved=not faults,
        faults=faults,
        verdict=headline + _figures(ordinary, probes, result),
    )
    model.set_strength(result.strength)
    if model.method.learns_routes(setup.methods):
        rows = max(10, int(_ROUTED_TOKENS / plan.splits.row_tokens))
        sets = [c.data.having(c.data.examples[:rows]) for c in [ordinary[0], *probes]]
        result = replace(result, routes=measure_routes(model, sets))
    return result
