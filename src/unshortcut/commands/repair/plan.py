"""Which shortcuts to counter, and the stated reason for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from unshortcut.commands.repair.options import RepairOptions
from unshortcut.commands.repair.splits import Splits
from unshortcut.data.example import DataSet, Example
from unshortcut.errors import InputError
from unshortcut.generators.context import Context, Side
from unshortcut.generators.cues import Cue
from unshortcut.shortcuts.base import Correlation, Probe, Shortcut
from unshortcut.shortcuts.cue_words import CueDecision, CueWord, judge_cues
from unshortcut.shortcuts.reliance import Predict, ProbeResult, run_probe
from unshortcut.shortcuts.table import measure_all
from unshortcut.training.processes import from_main

_NOTABLE_FAILURES = 3.0


@dataclass
class Decision:
    shortcut: str
    countered: bool
    reason: str


@dataclass(frozen=True)
class _Outcome:
    """What trying one shortcut on the dev rows showed."""

    shortcut: Shortcut
    decision: Decision
    results: Sequence[ProbeResult] = ()
    rows: Sequence[DataSet] = ()


@dataclass(frozen=True)
class Plan:
    splits: Splits
    labels: list[str]
    seed: int
    correlations: dict[str, list[Correlation]]
    cues: list[CueWord] = field(default_factory=list)
    countered: list[Shortcut] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    """The backbone on the dev probes."""
    dev_probes: list[DataSet] = field(default_factory=list)
    """Those of the countered shortcuts, and the user's own."""

    def context(self, side: Side, turn: int = 0, as_given: bool = False) -> Context:
        """A part's rows, with each countered cue spread evenly over the labels."""
        data: DataSet = getattr(self.splits, side)
        context = Context(data, self.labels, side, self.seed + turn, shuffled=True)
        if self.cues and not as_given:
            rows = [self.spread(row, context) for row in data.examples]
            context.data = data.having(rows, "ordinary rows with the cue spread evenly")
        return context

    def spread(self, row: Example, context: Context) -> Example:
        for word in self.cues:
            row = word.decision.cue.balanced(row, context)
        return row

    def draw(self, shortcut: Shortcut, side: Side) -> list[tuple[Probe, DataSet, DataSet]]:
        """Each probe that applies, its rows, and the rows that they were made from."""
        context = self.context(side, as_given=isinstance(shortcut, CueWord))
        # A cue's probe has two rows for each text.
        count = self.splits.probe_rows * (2 if isinstance(shortcut, CueWord) else 1)
        return [
            (probe, rows, context.data)
            for probe in shortcut.probes(context)
            if len(rows := context.data.having(islice(probe.rows, count), probe.name))
        ]


def _tried(
    shortcut: Shortcut, plan: Plan, backbone: Predict, options: RepairOptions
) -> _Outcome | None:
    """None for a shortcut that has no bearing on this data."""
    name, correlations = shortcut.name, plan.correlations.get(shortcut.name, [])
    if name in options.keep:
        return _Outcome(shortcut, Decision(name, False, "named by --keep"))
    cue = shortcut.decision if isinstance(shortcut, CueWord) else None
    supplies = shortcut.counter(plan.context("train"), correlations)
    if not cue and not any(next(iter(supply.rows), None) for supply in supplies):
        unsure = Decision(name, False, "no counter-example is sure of its label in this task")
        is_of_note = (correlations and name != "lexical") or name in options.counter
        return _Outcome(shortcut, unsure) if is_of_note else None
    drawn = plan.draw(shortcut, "dev")
    results = from_main([run_probe(*each, backbone) for each in drawn])
    worst = max(results, key=lambda result: result.failures.low, default=None)
    notable = worst is not None and worst.failures.low >= _NOTABLE_FAILURES
    if cue and (notable or cue.cue.text in options.counter):
        decision = Decision(name, True, cue.reason)
    elif name in options.counter:
        decision = Decision(name, True, "named by --counter")
    elif worst:
        failed = f"the model fails {worst.failures.value:.0f}% of the {worst.name} probe"
        decision = Decision(name, notable, failed if notable else f"{failed}, too little to act on")
    else:
        decision = Decision(
            name,
            bool(correlations),
            correlations[0].finding.summary if correlations else "not found",
        )
    return _Outcome(shortcut, decision, results, [rows for _, rows, _ in drawn])


def _named_words(given: Sequence[str], shortcuts: Sequence[Shortcut], data: DataSet) -> list[str]:
    """Those of --keep or --counter that name no shortcut."""
    names = {shortcut.name for shortcut in shortcuts}
    words = [word for word in given if word not in names]
    sides = range(0 if data.has_answers else len(data.fields))
    for word in words:
        if not any(any(map(Cue(word, side).is_in, data.examples)) for side in sides):
            raise InputError(
                f"{word!r} is no word of a classifier's data, and none of {sorted(names)}."
            )
    return words


def _left_alone(cues: Sequence[CueDecision]) -> list[Decision]:
    """One decision for all the words that share a reason."""
    words: dict[str, list[str]] = {}
    for cue in (cue for cue in cues if not cue.countered):
        words.setdefault(cue.reason, []).append(f"“{cue.cue.text}”")
    return [Decision(", ".join(dict.fromkeys(own)), False, why) for why, own in words.items()]


def make_plan(
    splits: Splits, shortcuts: Sequence[Shortcut], backbone: Predict, options: RepairOptions
) -> Plan:
    keep, counter = (
        _named_words(own, shortcuts, splits.train) for own in (options.keep, options.counter)
    )
    plan = Plan(splits, splits.train.labels, options.seed, measure_all(splits.train, shortcuts))
    words = [] if "lexical" in options.keep else plan.correlations.get("lexical", [])
    judged = judge_cues(words, plan.context("train"), keep, counter)
    cues = [CueWord(cue) for cue in judged if cue.countered]
    outcomes = [own for cue in cues if (own := _tried(cue, plan, backbone, options))]
    # The other shortcuts are tried with these cues spread evenly, as they will be in training.
    plan = replace(
        plan, cues=[cue for cue, own in zip(cues, outcomes, strict=True) if own.decision.countered]
    )
    outcomes += [own for each in shortcuts if (own := _tried(each, plan, backbone, options))]
    countered = [own for own in outcomes if own.decision.countered]
    return replace(
        plan,
        countered=[own.shortcut for own in countered],
        decisions=[own.decision for own in outcomes] + _left_alone(judged),
        probes=[result for own in outcomes for result in own.results],
        dev_probes=[*(rows for own in countered for rows in own.rows), *splits.counter_sets["dev"]],
    )
