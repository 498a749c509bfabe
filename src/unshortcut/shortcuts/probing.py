"""Testing a model for every shortcut, as `audit` does."""

from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.shortcuts.base import Correlation, Evidence, Finding, Predict, Shortcut
from unshortcut.shortcuts.cue_words import CueDecision, CueWord
from unshortcut.shortcuts.merging import merged, most_relied_on_first
from unshortcut.shortcuts.reliance import ProbeResult, run_probe, with_reliance
from unshortcut.shortcuts.table import strongest_first

_WORDS_TRIED, _WORDS_INSERTED = 8, 2
_WORDS_IN_A_PROBE = 7000


def probe_model(
    predict: Predict,
    data: DataSet,
    measured: Mapping[str, list[Correlation]],
    shortcuts: Sequence[Shortcut],
    rows: int | None,
) -> tuple[list[Finding], list[ProbeResult]]:
    """The findings, most relied on first, and the model's probes, most failed first."""
    source = data.having(sample(data.examples, 2000, 0)).numbered()
    words = fmean(len(" ".join(row.texts).split()) for row in source.examples)
    rows = rows or min(300, max(60, int(_WORDS_IN_A_PROBE / words)))
    held_out = source.having(sample(source.examples, 3 * rows, 0))
    evidence = Evidence(Context(data, data.labels), held_out, measured, predict)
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
    fitted += [CueWord(CueDecision(cue, finding.label, False, "")) for cue, finding in cues]
    context = Context(source, data.labels, "test", shuffled=True)
    results = [
        run_probe(probe, drawn, source, predict)
        for shortcut in fitted
        for probe in shortcut.probes(context)
        if len(drawn := source.having(islice(probe.rows, rows)))
    ]
    return most_relied_on_first(findings), sorted(
        results, key=lambda result: -result.failures.value
    )
