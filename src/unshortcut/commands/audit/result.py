"""What an audit found, and its report."""

from dataclasses import dataclass, field
from typing import Any

from unshortcut.evaluation.gate import Check
from unshortcut.report import sections, shortcuts
from unshortcut.report.blocks import Block, Heading, Paragraph, Summary, Table
from unshortcut.report.display import Displayed
from unshortcut.shortcuts.base import Finding
from unshortcut.shortcuts.hygiene import Hygiene
from unshortcut.shortcuts.probe_results import ProbeResult

_BRIEFLY = 8
_PASSING = Paragraph(
    "An edited row passes if the edit leaves the answer as it was, and any other if the answer is right.",
    "note",
)
_REPAIR = "To train the shortcuts out, run unshortcut repair MODEL DATA --out repaired. "
_RERUN = (
    "To put a later model through these same tests, run unshortcut audit --rerun tests.json "
    "--model MODEL. That file lies beside this page."
)
_MAY_BE_SIGNAL = "What goes with a label may be the true signal, as “superb” is in a review."


@dataclass
class Audit(Displayed):
    data: str
    rows: int
    skipped: int
    fields: tuple[str, ...]
    findings: list[Finding]
    """Most relied on first; without a model, strongest first."""
    hygiene: Hygiene | None
    """None where saved tests were rerun."""
    model: str | None = None
    baseline: str | None = None
    probes: list[ProbeResult] = field(default_factory=list)
    """With a model; most failed first."""
    changes: list[Check] = field(default_factory=list)
    """With a baseline: both models on each shortcut's test."""
    failures: list[str] = field(default_factory=list)
    """Those that fall by more than `max_drop`."""
    max_drop: float | None = None
    errors: float | None = None
    """The percentage of a sample of unedited rows that the model gets wrong."""

    @property
    def faults(self) -> list[ProbeResult]:
        """The probes that show a shortcut, clearest first."""
        return [
            own for own in shortcuts.ranked(self.probes) if own.is_notable and not own.subject.doubt
        ]

    @property
    def has_shortcut(self) -> bool:
        return any(not own.subject.is_minor for own in self.faults)

    def _headline(self) -> list[Block]:
        if self.max_drop is not None:
            return sections.gate_blocks(self.failures, self.max_drop)
        if self.model is None:
            found = f"{len(self.findings)} features of its {self.rows:,} rows go with the answer"
            return [Paragraph(f"{self.data}: {found}. {_MAY_BE_SIGNAL}")]
        if self.changes:
            worse = sum(own.change.high < 0 for own in self.changes)
            better = sum(own.change.low > 0 for own in self.changes)
            counts = (
                f"clearly worse on {worse} of {len(self.changes)} tests, and better on {better}"
            )
            return [Paragraph(f"Against {self.baseline}, {self.model} is {counts}.")]
        if not self.faults:
            return [
                Paragraph(
                    f"{self.model} shows no clear shortcut in {len(self.probes)} tests.", "good"
                )
            ]
        if not self.has_shortcut:
            return [
                Paragraph(
                    f"{self.model} takes none of the shortcuts in the data, but small edits upset it."
                )
            ]
        return [Paragraph(f"{self.model} relies on {self.faults[0].subject.title}.", "bad")]

    def _first_screen(self) -> list[Block]:
        facts = shortcuts.facts(self.faults, ())
        if facts and not self.changes:
            facts["How often"].append(
                f"Wrong answers on your rows as they are: {self.errors:.0f}%."
            )
        return [
            *self._headline(),
            Summary(facts, shortcuts.first_example(self.faults, self.fields)),
        ]

    def _changes(self) -> list[Block]:
        rows = [
            [
                c.name.removeprefix("the pass rate on "),
                f"{c.before:.1f}",
                f"{c.after:.1f}",
                sections.change(c.change),
            ]
            for c in sorted(self.changes, key=lambda own: own.change.value)
        ]
        return [
            Table(["Pass rate on", "Before", "Now", "Change"], rows),
            _PASSING,
            sections.INTERVALS,
        ]

    def _briefly(self) -> list[Block]:
        if self.changes:
            return [*self._headline(), *self._changes()]
        blocks, shown = self._first_screen(), self.findings[:_BRIEFLY]
        last = [sections.hygiene_block(self.hygiene)] if self.hygiene else []
        if self.faults:
            return [
                *blocks,
                Paragraph(
                    f"The report lists all {len(self.findings)} features of the data that go with an answer.",
                    "note",
                ),
                *last,
            ]
        if shown and self.model:
            blocks.append(
                Paragraph(f"In the data ({len(self.findings)} findings). {_MAY_BE_SIGNAL}")
            )
        blocks += [Paragraph(f"- {finding.summary}") for finding in shown]
        return blocks + last

    def blocks(self, brief: bool = False) -> list[Block]:
        if brief:
            return self._briefly()
        blocks, tests = self._first_screen(), shortcuts.ranked(self.probes)
        doubts = {
            own.subject.name: f"This may be no fault: {own.subject.doubt}."
            for own in tests
            if own.subject.doubt
        }
        blocks += shortcuts.cards([own for own in tests if own.is_notable], doubts, self.fields)
        if self.model:
            blocks += [Heading("What to do"), Paragraph(_REPAIR * self.has_shortcut + _RERUN)]
        if passed := [own for own in tests if not own.is_notable]:
            rows = [
                [own.question, f"{own.rows:,}", sections.figure(own.failures)] for own in passed
            ]
            blocks += [
                Heading("Tests that the model seldom fails"),
                Table(["Test", "Rows", "Fails"], rows),
            ]
        if self.changes:
            blocks += [Heading("Against the baseline"), *self._changes()]
        if self.hygiene:
            blocks += [
                Heading("What gives the answer away in the data"),
                *[Paragraph(_MAY_BE_SIGNAL, "note")] * bool(self.model),
                *sections.finding_blocks(self.findings, self.fields, 6),
                Heading("Repeated and conflicting rows"),
                sections.hygiene_block(self.hygiene),
                sections.INTERVALS,
            ]
        return blocks

    def records(self) -> list[dict[str, Any]]:
        """Against a baseline, one for each test; otherwise one for each finding."""
        if self.changes:
            return [
                {"test": c.name, "baseline": c.before, "value": c.after, "change": c.change.value}
                | {"change_low": c.change.low, "change_high": c.change.high}
                for c in self.changes
            ]
        return [
            {name: getattr(own, name) for name in ("kind", "feature", "label", "rows", "strength")}
            | {"share": own.share.value, "chance": own.chance}
            | (
                {name: score.value for name, score in vars(own.reliance).items()}
                if own.reliance
                else {}
            )
            for own in self.findings
        ]
