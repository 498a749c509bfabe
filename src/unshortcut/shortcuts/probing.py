"""Testing a model for every shortcut, as `audit` does."""

from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.evaluation.gate import Check
from unshortcut.evaluation.intervals import paired_change
from unshortcut.evaluation.results import row_scores
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.shortcuts.base import Correlation, Evidence, Finding, Predict, Probe, Shortcut
from unshortcut.shortcuts.cue_words import CueDecision, CueWord, judge_cues
from unshortcut.shortcuts.merging import merged, most_relied_on_first
from unshortcut.shortcuts.reliance import (
    ProbeResult,
    failing_texts,
    reliance_on_edits,
    run_probe,
    with_reliance,
)
from unshortcut.shortcuts.table import strongest_first

_WORDS_TRIED, _WORDS_INSERTED = 8, 2
_WORDS_IN_A_PROBE = 7000


Drawn = tuple[Probe, DataSet, DataSet]
"""A probe, its rows, and the rows that they were made from."""


def _drawn(shortcuts: Sequence[Shortcut], context: Context, rows: int) -> list[Drawn]:
    return [
        (probe, made, context.data)
        for shortcut in shortcuts
        for probe in shortcut.probes(context)
        if len(made := context.data.having(islice(probe.rows, rows)))
    ]


def _compared(
    models: tuple[Predict, Predict],
    probes: Sequence[Drawn],
    correlations: Sequence[Correlation],
    data: DataSet,
    rows: int,
) -> list[Check]:
    """The old model, then the new one, on each probe and on the rows where each shortcut misleads."""
    scores = [
        (f"passing the {each[0].name} probe", [~failing_texts(*each, own) for own in models])
        for each in probes
        if each[0].passes != "different"
    ]
    for each in correlations:
        if each.finding.kind != "lexical" and len(each.misleads):
            misled = data.having(data.examples[n] for n in sample(each.misleads.tolist(), rows, 0))
            both = [row_scores(misled.judged_on(each.finding.label), own(misled)) for own in models]
            scores.append((f"the score where {each.finding.title} misleads", both))
    return [
        Check(
            name,
            100 * float(before.mean()),
            100 * float(after.mean()),
            paired_change(before, after),
        )
        for name, (before, after) in scores
    ]


def probe_model(
    predict: Predict,
    data: DataSet,
    measured: Mapping[str, list[Correlation]],
    shortcuts: Sequence[Shortcut],
    rows: int | None,
    baseline: Predict | None = None,
) -> tuple[list[Finding], list[ProbeResult], list[Check]]:
    """The findings, most relied on first; the model's probes, most failed first; and with a
    `baseline`, how the two compare on the same rows."""
    source = data.having(sample(data.examples, 2000, 0)).numbered()
    words = fmean(len(" ".join(row.texts).split()) for row in source.examples)
    rows = rows or min(300, max(60, int(_WORDS_IN_A_PROBE / words)))
    held_out = source.having(sample(source.examples, 3 * rows, 0))
    evidence = Evidence(Context(data, data.labels), held_out, measured, baseline or predict)
    fitted = [own for shortcut in shortcuts for own in shortcut.fitted(evidence)]
    correlations = merged(
        strongest_first([*measured.values(), *(list(own.found) for own in fitted)])
    )
    lexical = [each.finding for each in correlations if each.finding.kind == "lexical"]
    untried = set(map(id, lexical[_WORDS_TRIED:]))
    findings = [
        each.finding
        if id(each.finding) in untried
        else with_reliance(each, data, predict, max(rows // 3, 20))
        for each in correlations
    ]
    cues = [(own.cue, own.finding) for own in correlations if own.cue]
    cues += [
        (Cue(f.feature, data.fields.index(f.column or "")), f) for f in lexical[:_WORDS_INSERTED]
    ]
    inserted = [CueWord(CueDecision(cue, finding.label, False, "")) for cue, finding in cues]
    context = Context(source, data.labels, "test", shuffled=True)
    probes, edited = _drawn(fitted, context, rows), _drawn(inserted, context, rows)
    results = [run_probe(*each, predict) for each in probes + edited]
    rows_of = {id(finding): made for (_, finding), (_, made, _) in zip(cues, edited, strict=True)}
    findings = [
        reliance_on_edits(own, rows_of[id(own)], predict) if id(own) in rows_of else own
        for own in findings
    ]
    results.sort(key=lambda own: -own.failures.value)
    if baseline:
        # A good model does heed "terrible", so only the words that are pasted in are compared.
        pasted = [
            CueWord(own) for own in judge_cues(correlations, evidence.context) if own.countered
        ]
        probes += _drawn(pasted, context, rows)
    checks = _compared((baseline, predict), probes, correlations, data, rows) if baseline else []
    return most_relied_on_first(findings), results, checks
