"""What a repair did, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.plan_file import Decision
from unshortcut.commands.repair.selection import Trial
from unshortcut.data.example import DataSet
from unshortcut.evaluation.results import Result
from unshortcut.evaluation.routing import Routes
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.report import sections
from unshortcut.report.blocks import Block, Chart, Examples, Heading, Paragraph, Table
from unshortcut.shortcuts.base import Excerpt, Finding
from unshortcut.shortcuts.merging import merged
from unshortcut.shortcuts.reliance import ProbeResult
from unshortcut.shortcuts.table import strongest_first

_UNVERIFIED = (
    "The cost on ordinary rows is unverified: they come from the training file, which the backbone "
    "may have seen. Pass --dev with rows that it has not."
)
SHARED = "† Same constructions as the generated rows, so a gain may not carry over to others."


@dataclass
class Flips:
    """Rows of one test whose prediction the repair changed."""

    data: str
    fixed: int
    broken: int
    fixed_examples: list[Excerpt]
    broken_examples: list[Excerpt]


@dataclass
class Repair:
    out: str | None
    """None after a dry run."""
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
    improved: bool = False
    repaired: bool = field(init=False)
    """Whether the verdict is "Repaired". `improved` says the same."""
    verdict: str = "Dry run: nothing was trained."
    strength: float = 0.0
    tried: list[Trial] = field(default_factory=list)
    ordinary: list[Result] = field(default_factory=list)
    probes: list[Result] = field(default_factory=list)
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

    def _scores(self) -> list[Block]:
        blocks: list[Block] = [Heading("Before and after, on held-out rows")]
        if shown := self.probes + self.tests:
            blocks.append(sections.change_table(shown, self.share_templates, every_metric=True))
            for probe in (probe for probe in self.probes if probe.slices):
                parts = [replace(p, data=f"{probe.data} {p.data}") for p in probe.slices[DIRECTION]]
                blocks.append(sections.change_table(parts, metric=self.balanced_metric))
            if self.share_templates:
                blocks.append(Paragraph(SHARED, "note"))
        shown = self.ordinary[:1] + shown
        before = [(r.baseline or r).metrics[self.balanced_metric] for r in shown]
        series = {"before": before, "after": [r.metrics[self.balanced_metric] for r in shown]}
        blocks += [
            Chart(f"{sections.title(self.balanced_metric)} (%)", [r.data for r in shown], series),
            Heading("The cost on ordinary rows"),
            sections.change_table(self.ordinary, every_metric=True),
        ]
        return blocks + ([] if self.verified else [Paragraph(_UNVERIFIED, "note")])

    def _flips(self) -> list[Block]:
        blocks: list[Block] = [Heading("Predictions that flipped")]
        for flips in self.flips:
            blocks += [
                Heading(f"{flips.data}: {flips.fixed:,} fixed, {flips.broken:,} broken", 3),
                Examples(self.fields, flips.fixed_examples + flips.broken_examples, "before"),
            ]
        return blocks

    def _method(self) -> list[Block]:
        blocks: list[Block] = [
            Heading("Training rows"),
            Table(list(self.rows), [[f"{n:,}" for n in self.rows.values()]]),
        ]
        if self.tried:
            rows = [
                [
                    f"{s.strength:g}",
                    "" if s.gain is None else f"{s.gain:+.1f}",
                    f"{-s.loss:+.1f}",
                    f"{s.disagreement:.1f}",
                    "; ".join(s.faults) or "none",
                ]
                for s in self.tried
            ]
            header = ["Strength", "Probes", "Other rows", "Changed", "Faults"]
            blocks += [Heading("Strengths tried on dev rows"), Table(header, rows)]
        return blocks if self.rows else []

    def blocks(self, brief: bool = False) -> list[Block]:
        tone = "plain" if self.out is None or self.rows_file else "good" if self.improved else "bad"
        blocks: list[Block] = [Paragraph(self.verdict, tone)]  # type: ignore[arg-type]
        if self.strength:
            blocks += self._scores()
        decisions = [
            [d.shortcut, "countered" if d.countered else "left alone", d.reason]
            for d in self.decisions
        ]
        blocks += [Heading("Shortcuts"), Table(["Shortcut", "Action", "Why"], decisions)]
        if brief:
            if not self.strength:
                return blocks + self._method()
            mended = next((flips for flips in self.flips if flips.fixed), None)
            if mended:
                blocks += [
                    Paragraph("One row that it fixed:"),
                    Examples(self.fields, mended.fixed_examples, "before"),
                ]
            return [*blocks, sections.INTERVALS]
        if self.weaknesses:
            blocks += [
                Heading("Where the backbone fails", 3),
                *sections.probe_blocks(self.weaknesses, self.fields),
            ]
        blocks += [
            Heading("What gives the answer away in the data", 3),
            *sections.finding_blocks(self.findings[:15], self.fields, 4),
        ]
        if self.strength:
            blocks += self._flips()
        if self.routes:
            blocks += [Heading("Routing"), *sections.route_blocks(self.routes, every_site=False)]
        return [*blocks, *self._method(), sections.INTERVALS]


def planned(plan: Plan, rows: Sequence[DataSet]) -> Repair:
    return Repair(
        out=None,
        fields=plan.splits.train.fields,
        verified=plan.splits.verified,
        findings=[each.finding for each in merged(strongest_first(plan.correlations.values()))],
        decisions=plan.decisions,
        weaknesses=plan.probes,
        rows={data.name: len(data) for data in rows},
        countered=[
            dict(zip(("kind", "feature"), own.countered_as, strict=True)) for own in plan.countered
        ],
    )


def not_repaired(result: Repair, reasons: list[str]) -> Repair:
    verdict = f"Not repaired: {'; '.join(reasons)}. The saved model answers as the old one does."
    return replace(result, strength=0.0, verdict=verdict)
