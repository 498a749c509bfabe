"""Before and after, on rows that neither trained nor chose anything."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.evaluation.results import Result, row_scores, score
from unshortcut.evaluation.routing import measure_routes
from unshortcut.repairing.outcome import Flips, Repair
from unshortcut.repairing.planning import Plan
from unshortcut.report.sections import title
from unshortcut.runtime.model import Model
from unshortcut.shortcuts.reliance import Predict, remembering, shortest, shown
from unshortcut.shortcuts.templates import sharing_templates

_ROUTED_TOKENS = 1500


def _flips(data: DataSet, repaired: Predict, backbone: Predict) -> Flips:
    ours, theirs = repaired(data), backbone(data)
    gain = row_scores(data, ours) - row_scores(data, theirs)
    fixed, broken = (np.flatnonzero(sign * gain >= 0.5).tolist() for sign in (1, -1))
    examples = (
        [
            shown(data.examples[i], (), ours[i].value, theirs[i].value)
            for i in shortest(data.examples, rows)[:2]
        ]
        for rows in (fixed, broken)
    )
    return Flips(data.name, len(fixed), len(broken), *examples)


def _verdict(result: Repair) -> str:
    ordinary = result.ordinary[0]
    metric = title(ordinary.main_metric)
    verdict = "Repaired."
    if result.probes:
        after = fmean(r.estimate().value for r in result.probes)
        before = fmean((r.baseline or r).estimate().value for r in result.probes)
        verdict += f" {metric} on held-out probes went from {before:.1f} to {after:.1f}."
    cost = ordinary.differences[ordinary.main_metric]
    notes = ["inside the noise"] * (not cost.is_beyond_noise) + ["unverified"] * (
        not result.verified
    )
    hedge = f" ({'; '.join(notes)})" if notes else ""
    verdict += f" On {ordinary.data} it changed by {cost.value:+.1f} points{hedge}."
    for given in result.ordinary[1:]:
        verdict += (
            f" On rows as given, where the cue still helps, it changed by "
            f"{given.differences[given.main_metric].value:+.1f}; --max-loss does not apply there."
        )
    return verdict


def prove(
    result: Repair,
    plan: Plan,
    model: Model,
    backbone: Predict,
    *,
    own_probes: Sequence[DataSet],
    tests: Sequence[DataSet],
    trained_on: Sequence[DataSet],
) -> None:
    """Fill in `result` for a mixture that is switched on."""
    repaired = remembering(model, result.strength)
    ordinary = [plan.parts.test]
    if plan.cues:  # As given, the rows reward the cue; both are shown.
        ordinary.insert(
            0,
            plan.context("test").data,
        )
    probes = [rows for shortcut in plan.countered for _, rows, _ in plan.draw(shortcut, "test")]
    probes += own_probes

    def compared(sets: Sequence[DataSet]) -> list[Result]:
        return [score(data, repaired(data), backbone(data)) for data in sets]

    result.ordinary, result.probes, result.tests = (
        compared(ordinary),
        compared(probes),
        compared(tests),
    )
    result.flips = [_flips(data, repaired, backbone) for data in [*probes, *tests, ordinary[0]]]
    result.share_templates = sharing_templates(
        [*probes, *tests], (row for s in trained_on for row in s.examples)
    )
    result.verdict = _verdict(result)
    model.set_strength(result.strength)
    if model.spec.mixture and model.spec.mixture.experts != 1:
        rows = max(10, int(_ROUTED_TOKENS / plan.parts.row_tokens))
        result.routes = measure_routes(
            model, [s.having(s.examples[:rows]) for s in [ordinary[0], *probes]]
        )
