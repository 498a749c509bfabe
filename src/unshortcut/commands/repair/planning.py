"""Deciding which shortcuts to counter, with the reason for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unshortcut.commands.repair.options import RepairOptions
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.plan_file import Decision
from unshortcut.commands.repair.splits import Splits
from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet
from unshortcut.shortcuts.base import Evidence, Leak, Predict, Shortcut
from unshortcut.shortcuts.columns import group_name
from unshortcut.shortcuts.cue_words import CueDecision, CueWord, judge_cues
from unshortcut.shortcuts.marks import SourceMarks
from unshortcut.shortcuts.named import is_term_file, named_cues, term_files
from unshortcut.shortcuts.probe_results import ProbeResult, run_test
from unshortcut.shortcuts.table import measure_all
from unshortcut.training.processes import from_main

_STRONG = 10.0
_NEXT_IN_LINE = "the model does not rely on it yet, but would once the others are gone"


@dataclass(frozen=True)
class _Outcome:
    """What trying one shortcut on the dev rows showed."""

    shortcut: Shortcut
    countered: bool
    reason: str
    results: Sequence[ProbeResult] = ()
    rows: Sequence[DataSet] = ()

    @property
    def decision(self) -> Decision:
        own = self.shortcut
        return Decision(own.name, self.countered, self.reason, [own.asked_as], own.title)


@dataclass(frozen=True)
class _Candidate:
    shortcut: Shortcut
    family: str
    """The name of the shortcut that it was fitted from."""

    def is_among(self, names: Sequence[str]) -> bool:
        return self.family in names or self.shortcut.asked_as in names


def _tried(
    candidate: _Candidate,
    plan: Plan,
    backbone: Predict,
    options: RepairOptions,
    others: bool = False,
) -> _Outcome | None:
    """None for a shortcut that has no bearing on this data. `others`: some are countered already."""
    shortcut, correlations = candidate.shortcut, plan.correlations.get(candidate.family, [])
    if candidate.is_among(options.keep):
        return _Outcome(shortcut, False, "named by --keep")
    is_named = shortcut.is_asked_for or candidate.is_among(options.counter)
    if not isinstance(shortcut, Leak) and not any(
        next(iter(supply.rows), None)
        for supply in shortcut.counter(plan.context("train"), correlations)
    ):
        is_of_note = (correlations or is_named) and shortcut.name not in (
            "lexical",
            SourceMarks.name,
        )
        unsure = "we know no safe way to make counter-examples for it in this task"
        return _Outcome(shortcut, False, unsure) if is_of_note else None
    drawn = plan.draw(shortcut, "dev")
    results = from_main([run_test(test, backbone) for test in drawn])
    outcome = _Outcome(shortcut, True, "", results, [test.rows for test in drawn])
    if is_named:
        return replace(outcome, reason="you asked for it")
    if not (worst := max(results, key=lambda result: result.failures.low, default=None)):
        reason = correlations[0].finding.summary if correlations else "not found"
        return replace(
            outcome, countered=bool(correlations) and not shortcut.objection, reason=reason
        )
    failed = f"its test found {worst.failures.value:.0f}% {worst.failure_rate.of}"
    if not worst.is_notable:
        return replace(outcome, countered=False, reason=f"{failed}, too little to act on")
    waits = shortcut.is_last_resort and others and "the shortcuts found in the data come first"
    if objection := shortcut.objection or waits:
        remedy = f"To train it out anyway, pass --counter {candidate.family}"
        return replace(
            outcome,
            countered=False,
            reason=f"{shortcut.reason or failed}, but {objection}. {remedy}",
        )
    return replace(outcome, reason=shortcut.reason or failed)


def _left_alone(cues: Sequence[CueDecision], plan: Plan, options: RepairOptions) -> list[Decision]:
    """One decision for all the words that share a reason, and one for each column that leaks."""
    words: dict[str, dict[str, None]] = {}
    for cue in (cue for cue in cues if not cue.countered):
        words.setdefault(cue.reason, {})[cue.cue.text] = None
    decisions = [
        Decision(", ".join(w if "“" in w else f"“{w}”" for w in own), False, why, list(own))
        for why, own in words.items()
    ]
    for column in (own.finding.feature for own in plan.correlations.get("columns", [])):
        if column_key(column) not in map(column_key, options.group):
            reason = f"it gives the label away. If it should not, pass --group {column}"
            decisions.append(Decision(group_name(column), False, reason, [group_name(column)]))
    return decisions


def _judged_cues(plan: Plan, known: set[str], options: RepairOptions) -> list[CueDecision]:
    data = plan.splits.train
    marks = plan.correlations.get(SourceMarks.name, [])
    known = known | {own.finding.feature for own in marks}
    known |= {group_name(own.finding.feature) for own in plan.correlations.get("columns", [])}
    # Those of --keep are looked up only so that a misspelling is refused.
    _, counter = (
        [
            cue
            for name in given
            if name not in known and not is_term_file(name)
            for cue in named_cues(name, data, known)
        ]
        for given in (options.keep, options.counter)
    )
    counter += [
        own.cue
        for own in marks
        if own.cue and {own.cue.text, SourceMarks.name} & set(options.counter)
    ]
    words = [] if "lexical" in options.keep else plan.correlations.get("lexical", [])
    return judge_cues([*marks, *words], plan.context("train"), options.keep, counter)


def _with_the_next_leaks(outcomes: list[_Outcome], plan: Plan) -> list[_Outcome]:
    """Training without one mark would teach the model the next, so they go together."""
    if not any(own.countered for own in outcomes):
        return outcomes
    marks = (own.finding for own in plan.correlations.get(SourceMarks.name, []))
    strong = {mark.feature for mark in marks if mark.strength >= _STRONG}
    return [
        replace(own, countered=True, reason=_NEXT_IN_LINE, rows=())
        if not own.countered and own.results and own.shortcut.name in strong
        else own
        for own in outcomes
    ]


def make_plan(
    splits: Splits, shortcuts: Sequence[Shortcut], backbone: Predict, options: RepairOptions
) -> Plan:
    plan = Plan(splits, splits.train.labels, options.seed, measure_all(splits.train, shortcuts))
    evidence = Evidence(plan.context("train"), splits.dev, plan.correlations, backbone)
    candidates = [
        _Candidate(own, shortcut.name)
        for shortcut in shortcuts
        for own in shortcut.fitted(replace(evidence, is_named=shortcut.name in options.counter))
    ]
    known = {own.name for own in shortcuts} | {own.shortcut.asked_as for own in candidates}
    judged = _judged_cues(plan, known, options)
    yours: list[Leak] = [CueWord(cue) for cue in judged if cue.countered]
    yours += term_files(list(filter(is_term_file, options.counter)), splits.train)
    candidates = [_Candidate(own, own.asked_as) for own in yours] + candidates
    leaks = [own for own in candidates if isinstance(own.shortcut, Leak)]
    outcomes = _with_the_next_leaks(
        [o for own in leaks if (o := _tried(own, plan, backbone, options))], plan
    )
    # The other shortcuts are tried with these leaks neutralised, as they will be in training.
    plan = replace(
        plan, leaks=[o.shortcut for o in outcomes if o.countered and isinstance(o.shortcut, Leak)]
    )
    rest = (own for own in candidates if not isinstance(own.shortcut, Leak))
    for own in sorted(rest, key=lambda own: own.shortcut.is_last_resort):
        others = any(o.countered and not o.shortcut.is_last_resort for o in outcomes)
        outcomes += filter(None, [_tried(own, plan, backbone, options, others)])
    countered = [own for own in outcomes if own.countered]
    return replace(
        plan,
        countered=[own.shortcut for own in countered],
        tested=[own.shortcut for own in countered if own.rows],
        passed_over=[
            own.shortcut
            for own in outcomes
            if not own.countered and any(result.is_notable for result in own.results)
        ],
        decisions=[own.decision for own in outcomes] + _left_alone(judged, plan, options),
        probes=[result for own in outcomes for result in own.results],
        dev_probes=[*(rows for own in countered for rows in own.rows), *splits.counter_sets["dev"]],
    )
