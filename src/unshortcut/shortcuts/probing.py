"""Testing a model for every shortcut, as `audit` does."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.shortcuts.base import Correlation, Finding, Shortcut
from unshortcut.shortcuts.cue_words import CueDecision, CueWord
from unshortcut.shortcuts.reliance import Predict, ProbeResult, run_probe, with_reliance

_WORDS_TRIED, _WORDS_INSERTED = 8, 2
_WORDS_IN_A_PROBE = 7000


def probe_model(
    predict: Predict,
    data: DataSet,
    correlations: Sequence[Correlation],
    shortcuts: Sequence[Shortcut],
    rows: int | None,
) -> tuple[list[Finding], list[ProbeResult]]:
    """The findings with the model's reliance on them, and its probes, most failed first."""
    source = data.having(sample(data.examples, 2000, 0)).numbered()
    words = fmean(len(" ".join(row.texts).split()) for row in source.examples)
    rows = rows or min(300, max(60, int(_WORDS_IN_A_PROBE / words)))
    lexical = [each.finding for each in correlations if each.finding.kind == "lexical"]
    untried = set(map(id, lexical[_WORDS_TRIED:]))
    findings = [
        each.finding
        if id(each.finding) in untried
        else with_reliance(each, data, predict, max(rows // 3, 20))
        for each in correlations
    ]
    cues = [
        CueWord(CueDecision(Cue(f.feature, data.fields.index(f.column or "")), f.label, False, ""))
        for f in lexical[:_WORDS_INSERTED]
    ]
    context = Context(source, data.labels, "test", shuffled=True)
    results = [
        run_probe(probe, drawn, source, predict)
        for shortcut in [*shortcuts, *cues]
        for probe in shortcut.probes(context)
        if len(drawn := source.having(islice(probe.rows, rows)))
    ]
    return findings, sorted(results, key=lambda result: -result.failures.value)
