"""What a repair did."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unshortcut.commands.repair import report
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.plan_file import Decision
from unshortcut.commands.repair.selection import Trial
from unshortcut.data.example import DataSet
from unshortcut.evaluation.results import Result
from unshortcut.evaluation.routing import Routes
from unshortcut.report.blocks import Block
from unshortcut.report.display import Displayed, score_records
from unshortcut.shortcuts.base import Excerpt, Finding
from unshortcut.shortcuts.merging import merged
from unshortcut.shortcuts.probe_results import ProbeResult
from unshortcut.shortcuts.table import strongest_first


@dataclass
class Flips:
    """Rows of one test whose prediction the repair changed."""

    data: str
    fixed: int
    broken: int
    fixed_examples: list[Excerpt]
    broken_examples: list[Excerpt]


@dataclass
class Repair(Displayed):
    out: str | None
    """None after a dry run."""
    model: str
    fields: tuple[str, ...]
    verified: bool
    findings: list[Finding]
    decisions: list[Decision]
    weaknesses: list[ProbeResult]
    """The backbone on the dev probes."""
    rows: dict[str, int]
    """Training rows, by supply."""
    countered: list[dict[str, str]]
    """The `kind` and `feature` of each shortcut that is countered."""
    remedies: dict[str, str]
    """By each countered shortcut's name: what was done about it."""
    improved: bool = False
    repaired: bool = field(init=False)
    """Whether the verdict is "Repaired". `improved` says the same."""
    verdict: str = "Dry run: nothing was trained."
    faults: list[str] = field(default_factory=list)
    """Why it is not "Repaired"."""
    strength: float = 0.0
    tried: list[Trial] = field(default_factory=list)
    ordinary: list[Result] = field(default_factory=list)
    """The last is on the rows as given. One before it has the leaks neutralised."""
    probes: list[Result] = field(default_factory=list)
    comparisons: list[ProbeResult] = field(default_factory=list)
    """Both models on the held-out probes, also of the shortcuts that were left alone."""
    groups: list[Result] = field(default_factory=list)
    tests: list[Result] = field(default_factory=list)
    share_templates: list[str] = field(default_factory=list)
    flips: list[Flips] = field(default_factory=list)
    routes: Routes | None = None
    trainable_parameters: int = 0
    seconds: float = 0.0
    report: str | None = None
    """The folder of the report."""
    plan: str | None = None
    """The file that a dry run wrote."""
    rows_file: str | None = None
    """For a model that we cannot train: the file to train it on."""

    def __post_init__(self) -> None:
        self.repaired = self.improved

    @property
    def balanced_metric(self) -> str:
        first = self.ordinary[0]
        return "balanced_accuracy" if first.per_class else first.main_metric

    def blocks(self, brief: bool = False) -> list[Block]:
        return report.summary(self) if brief else report.whole(self)

    def records(self) -> list[dict[str, Any]]:
        """Every score before and after; without any, the plan."""
        scores = score_records([*self.ordinary, *self.probes, *self.tests])
        return scores or [vars(decision) for decision in self.decisions]


def planned(model: str, plan: Plan, rows: Sequence[DataSet]) -> Repair:
    return Repair(
        out=None,
        model=model,
        fields=plan.splits.train.fields,
        verified=plan.splits.verified,
        findings=[each.finding for each in merged(strongest_first(plan.correlations.values()))],
        decisions=plan.decisions,
        weaknesses=plan.probes,
        rows={data.name: len(data) for data in rows},
        countered=[
            dict(zip(("kind", "feature"), own.countered_as, strict=True)) for own in plan.countered
        ],
        remedies={own.name: own.remedy for own in plan.countered},
    )


def not_repaired(result: Repair, reasons: list[str]) -> Repair:
    verdict = f"Not repaired: {'; '.join(reasons)}. The saved model answers as the old one does."
    return replace(result, strength=0.0, verdict=verdict, faults=reasons)
