"""`audit`: the shortcuts in a data set, and how far a model leans on them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from unshortcut.augment.context import Context
from unshortcut.augment.cues import Cue
from unshortcut.data.example import DataSet
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read, read_all
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.options import refuse_unused, split_options
from unshortcut.report import sections
from unshortcut.report.blocks import Block, Heading, Paragraph
from unshortcut.report.page import write_page
from unshortcut.runtime.options import RunOptions
from unshortcut.shortcuts.base import Finding, Shortcut, Tie
from unshortcut.shortcuts.catalogue import SHORTCUTS, measure_all, strongest_first
from unshortcut.shortcuts.cue_words import CueWord, Verdict
from unshortcut.shortcuts.hygiene import Hygiene, check_hygiene
from unshortcut.shortcuts.reliance import ProbeResult, measure_reliance, remembering, run_probe
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.options import AnswerOptions

if TYPE_CHECKING:
    from unshortcut.runtime.loading import ModelLike
    from unshortcut.runtime.predictor import Predictor

_WORDS_TRIED, _WORDS_INSERTED = 8, 2
_WORDS_IN_A_PROBE = 7000


@dataclass
class Audit:
    data: str
    rows: int
    skipped: int
    fields: tuple[str, ...]
    findings: list[Finding]
    """Strongest first."""
    hygiene: Hygiene
    probes: list[ProbeResult] = field(default_factory=list)
    """With a model; most failed first."""

    def blocks(self, brief: bool = False) -> list[Block]:
        findings = self.findings[:15] if brief else self.findings
        blocks: list[Block] = [
            Paragraph(
                f"{self.data}: {self.rows:,} rows, {len(self.findings)} features that give the answer away. "
                "A tie to the label may be signal, not a shortcut."
            ),
            Heading("In the data"),
            *sections.finding_blocks(findings, self.fields, 3 if brief else 12),
        ]
        if self.probes:
            blocks += [Heading("In the model"), *sections.probe_blocks(self.probes, self.fields)]
        return [
            *blocks,
            Heading("Hygiene"),
            sections.hygiene_block(self.hygiene),
            sections.INTERVALS,
        ]


def _probe_model(
    model: "Predictor", data: DataSet, ties: list[Tie], shortcuts: list[Shortcut], rows: int | None
) -> list[ProbeResult]:
    source = data.having(sample(data.examples, 2000, 0)).numbered()
    words = fmean(len(" ".join(row.texts).split()) for row in source.examples)
    rows = rows or min(300, max(60, int(_WORDS_IN_A_PROBE / words)))
    predict = remembering(model)
    lexical = [tie for tie in ties if tie.finding.kind == "lexical"][:_WORDS_TRIED]
    for tie in lexical + [tie for tie in ties if tie.finding.kind != "lexical"]:
        measure_reliance(tie, data, predict, max(rows // 3, 20))
    cues = [
        CueWord(Verdict(Cue(f.feature, data.fields.index(f.column or "")), f.label, False, ""))
        for f in (tie.finding for tie in lexical[:_WORDS_INSERTED])
    ]
    context = Context(source, data.labels, "test", shuffled=True)
    results = [
        run_probe(probe, drawn, source, predict)
        for shortcut in [*shortcuts, *cues]
        for probe in shortcut.probes(context)
        if len(drawn := source.having(islice(probe.rows, rows)))
    ]
    return sorted(results, key=lambda result: -result.failures.value)


def audit(
    data: Data,
    model: "ModelLike | None" = None,
    *,
    out: str | Path | None = None,
    test: Data = None,
    probe_rows: int | None = None,
    shortcuts: Sequence[Shortcut] = (),
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Find the shortcuts in `data`. `test` sets are checked for leaks; `shortcuts` are your own."""
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    if probe_rows is not None and probe_rows < 1:
        raise InputError("--probe-rows must be at least 1.")
    if model is None:
        for group in (run, answers):
            refuse_unused(group, "--model")
        if probe_rows is not None:
            raise InputError("--probe-rows needs --model.")
    with optional_folder(out, overwrite, [data, model, test]) as space:
        rows, tests, opened = read(data, reading), read_all(test, reading), None
        if len(rows.labels) == 1:
            raise InputError(
                f"Every row of {rows.name} is labelled {rows.labels[0]!r}. An audit needs two labels."
            )
        if model is not None:
            from unshortcut.runtime.loading import ready

            opened = ready(model, run, answers)
            opened.task.check(rows)
            if not (reading.label_names or run.model_labels):
                check_label_order(opened, rows)
        everything = [*SHORTCUTS[rows.task], *shortcuts]
        distinct = rows.distinct()
        ties = strongest_first(measure_all(distinct, everything))
        findings = [tie.finding for tie in ties]
        result = Audit(
            rows.name,
            len(rows),
            rows.skipped.total(),
            rows.fields,
            findings,
            check_hygiene(rows, tests),
        )
        if opened is not None:
            result.probes = _probe_model(opened, distinct, ties, everything, probe_rows)
        if space is not None:
            write_json(space.result / "audit.json", asdict(result))
            write_page(space.result, f"Audit of {rows.name}", result.blocks())
    return result
