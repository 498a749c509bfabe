"""Which shortcuts to counter, and the stated reason for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from unshortcut.augment.context import Context, Side
from unshortcut.augment.cues import Cue
from unshortcut.data.example import DataSet, Example
from unshortcut.errors import InputError
from unshortcut.repairing.holding_out import Parts
from unshortcut.shortcuts.base import Probe, Shortcut, Tie
from unshortcut.shortcuts.catalogue import measure_all
from unshortcut.shortcuts.cue_words import CueWord, judge_cues
from unshortcut.shortcuts.options import RepairOptions
from unshortcut.shortcuts.reliance import Predict, ProbeResult, run_probe
from unshortcut.training.processes import from_main

_NOTABLE_FAILURES = 3.0


@dataclass
class Decision:
    shortcut: str
    countered: bool
    reason: str


@dataclass
class Plan:
    parts: Parts
    labels: list[str]
    seed: int
    ties: dict[str, list[Tie]]
    cues: list[CueWord] = field(default_factory=list)
    countered: list[Shortcut] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    """The backbone on the dev probes."""
    dev_probes: list[DataSet] = field(default_factory=list)
    """Those of the countered shortcuts."""

    def context(self, side: Side, turn: int = 0, as_given: bool = False) -> Context:
        """A part's rows, with each countered cue spread evenly over the labels."""
        data: DataSet = getattr(self.parts, side)
        context = Context(data, self.labels, side, self.seed + turn, shuffled=True)
        if self.cues and not as_given:
            rows = [self.spread(row, context) for row in data.examples]
            context.data = data.having(rows, "ordinary rows with the cue spread evenly")
        return context

    def spread(self, row: Example, context: Context) -> Example:
        for word in self.cues:
            row = word.verdict.cue.balanced(row, context)
        return row

    def draw(self, shortcut: Shortcut, side: Side) -> list[tuple[Probe, DataSet, DataSet]]:
        """Each probe that applies, its rows, and the rows that they were made from."""
        context = self.context(side, as_given=isinstance(shortcut, CueWord))
        # A cue's probe has two rows for each text.
        count = self.parts.probe_rows * (2 if isinstance(shortcut, CueWord) else 1)
        return [
            (probe, rows, context.data)
            for probe in shortcut.probes(context)
            if len(rows := context.data.having(islice(probe.rows, count), probe.name))
        ]


def _decide(shortcut: Shortcut, plan: Plan, backbone: Predict, options: RepairOptions) -> None:
    name, ties = shortcut.name, plan.ties.get(shortcut.name, [])
    if name in options.keep:
        plan.decisions.append(Decision(name, False, "named by --keep"))
        return
    is_cue = isinstance(shortcut, CueWord)
    supplies = shortcut.counter(plan.context("train"), ties)
    if not is_cue and not any(next(iter(supply.rows), None) for supply in supplies):
        if (ties and name != "lexical") or name in options.counter:
            plan.decisions.append(
                Decision(name, False, "no counter-example is sure of its label in this task")
            )
        return
    drawn = plan.draw(shortcut, "dev")
    results = from_main([run_probe(*each, backbone) for each in drawn])
    plan.probes += results
    worst = max(results, key=lambda result: result.failures.low, default=None)
    failed = (
        f"the model fails {worst.failures.value:.0f}% of the {worst.name} probe" if worst else ""
    )
    if isinstance(shortcut, CueWord) and (
        shortcut.verdict.cue.text in options.counter
        or (worst and worst.failures.low >= _NOTABLE_FAILURES)
    ):
        decision = Decision(name, True, shortcut.verdict.reason)
    elif name in options.counter:
        decision = Decision(name, True, "named by --counter")
    elif worst:
        notable = worst.failures.low >= _NOTABLE_FAILURES
        decision = Decision(name, notable, failed if notable else f"{failed}, too little to act on")
    else:
        decision = Decision(name, bool(ties), ties[0].finding.summary if ties else "not found")
    plan.decisions.append(decision)
    if decision.countered:
        plan.countered.append(shortcut)
        plan.dev_probes += [rows for _, rows, _ in drawn]


def make_plan(
    parts: Parts, shortcuts: Sequence[Shortcut], backbone: Predict, options: RepairOptions
) -> Plan:
    names = {shortcut.name for shortcut in shortcuts}
    keep, counter = (
        [word for word in given if word not in names] for given in (options.keep, options.counter)
    )
    if both := set(options.keep) & set(options.counter):
        raise InputError(f"{min(both)!r} is named by both --keep and --counter.")
    for word in counter + keep:
        sides = range(len(parts.train.fields) if parts.train.task != "qa" else 0)
        if not any(any(map(Cue(word, side).is_in, parts.train.examples)) for side in sides):
            raise InputError(
                f"{word!r} is no word of a classifier's data, and none of {sorted(names)}."
            )
    plan = Plan(parts, parts.train.labels, options.seed, measure_all(parts.train, shortcuts))
    words = [] if "lexical" in options.keep else plan.ties.get("lexical", [])
    verdicts = judge_cues(words, plan.context("train"), keep, counter)
    for cue in (CueWord(verdict) for verdict in verdicts if verdict.countered):
        _decide(cue, plan, backbone, options)
    plan.cues = [cue for cue in plan.countered if isinstance(cue, CueWord)]
    for shortcut in shortcuts:
        _decide(shortcut, plan, backbone, options)
    kept: dict[str, list[str]] = {}
    for verdict in (verdict for verdict in verdicts if not verdict.countered):
        kept.setdefault(verdict.reason, []).append(f"“{verdict.cue.text}”")
    plan.decisions += [
        Decision(", ".join(dict.fromkeys(cues)), False, why) for why, cues in kept.items()
    ]
    return plan
