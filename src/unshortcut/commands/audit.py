"""`audit`: the shortcuts in a data set, and how far a model leans on them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from unshortcut.backends.options import ExpertOptions, RunOptions
from unshortcut.backends.table import ModelLike, obeyed, open_model, with_tokenizer
from unshortcut.data.example import only_label
from unshortcut.data.groups import check_groups
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read, read_all
from unshortcut.errors import InputError
from unshortcut.evaluation.gate import Check, check_max_drop, regressions
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.options import refuse_unused, split_options
from unshortcut.report import sections
from unshortcut.report.blocks import Block, Heading, Paragraph, Table
from unshortcut.report.page import write_page
from unshortcut.shortcuts.base import Finding, Shortcut
from unshortcut.shortcuts.hygiene import Hygiene, check_hygiene
from unshortcut.shortcuts.merging import merged
from unshortcut.shortcuts.probing import probe_model
from unshortcut.shortcuts.reliance import ProbeResult, remembering
from unshortcut.shortcuts.table import measure_all, shortcuts_for, strongest_first
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.options import AnswerOptions


@dataclass
class Audit:
    data: str
    rows: int
    skipped: int
    fields: tuple[str, ...]
    findings: list[Finding]
    """Most relied on first; without a model, strongest first."""
    hygiene: Hygiene
    probes: list[ProbeResult] = field(default_factory=list)
    """With a model; most failed first."""
    changes: list[Check] = field(default_factory=list)
    """With a baseline: both models on each shortcut's test."""
    failures: list[str] = field(default_factory=list)
    """Those that fall by more than `max_drop`."""

    def blocks(self, brief: bool = False) -> list[Block]:
        findings = self.findings[:15] if brief else self.findings
        blocks: list[Block] = [
            *(Paragraph(f"Failed: {failure}", "bad") for failure in self.failures),
            Paragraph(
                f"{self.data}: {self.rows:,} rows, {len(self.findings)} features that give the answer away. "
                "A correlation with the label may be signal, not a shortcut."
            ),
            Heading("In the data"),
            *sections.finding_blocks(findings, self.fields, 3 if brief else 12),
        ]
        if self.probes:
            blocks += [Heading("In the model"), *sections.probe_blocks(self.probes, self.fields)]
        if self.changes:
            rows = [
                [c.name, f"{c.before:.1f}", f"{c.after:.1f}", sections.change(c.change)]
                for c in self.changes
            ]
            blocks += [
                Heading("Against the baseline"),
                Table(["Test", "Before", "After", "Change"], rows),
            ]
        return [
            *blocks,
            Heading("Hygiene"),
            sections.hygiene_block(self.hygiene),
            sections.INTERVALS,
        ]


def audit(
    data: Data,
    model: ModelLike | None = None,
    *,
    out: str | Path | None = None,
    test: Data = None,
    group: Sequence[str] = (),
    baseline: ModelLike | None = None,
    max_drop: float | None = None,
    probe_rows: int | None = None,
    shortcuts: Sequence[Shortcut] = (),
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Find the shortcuts in `data`. `test` sets are checked for leaks; `shortcuts` are your own."""
    model = with_tokenizer(model, options)
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    if probe_rows is not None and probe_rows < 1:
        raise InputError("--probe-rows must be at least 1.")
    if model is None:
        for unused in (run, answers):
            refuse_unused(unused, "--model")
        if probe_rows is not None or baseline is not None:
            raise InputError(
                f"{'--baseline' if probe_rows is None else '--probe-rows'} needs --model."
            )
    check_max_drop(max_drop, baseline is not None)
    with optional_folder(out, overwrite, [data, model, baseline, test]) as space:
        rows, tests, opened = read(data, reading), read_all(test, reading), None
        if model is not None:
            opened = open_model(model, run, answers, rows.examples)
            rows = opened.checked(rows)
            check_label_order(opened, [rows], reading, run)
        old = None
        if baseline is not None:
            as_saved = obeyed(baseline, replace(run, **vars(ExpertOptions())))
            earlier = open_model(baseline, as_saved, answers, rows.examples)
            check_label_order(earlier, [earlier.checked(rows)], reading, run)
            old = remembering(earlier)
        if label := only_label([rows]):
            raise InputError(
                f"Every row of {rows.name} is labelled {label!r}. An audit needs two labels."
            )
        groups = [group] if isinstance(group, str) else group
        check_groups(groups, [rows])
        every, distinct = shortcuts_for(rows, shortcuts, groups), rows.distinct()
        measured = measure_all(distinct, every)
        findings, probes, changes = (
            probe_model(remembering(opened), distinct, measured, every, probe_rows, old)
            if opened
            else ([own.finding for own in merged(strongest_first(measured.values()))], [], [])
        )
        failures = [] if max_drop is None else regressions(changes, max_drop)
        hygiene = check_hygiene(rows, tests)
        result = Audit(
            rows.name,
            len(rows),
            rows.skipped.total(),
            rows.fields,
            findings,
            hygiene,
            probes,
            changes,
            failures,
        )
        if space is not None:
            write_json(space.result / "audit.json", asdict(result))
            write_page(space.result, f"Audit of {rows.name}", result.blocks())
    return result
