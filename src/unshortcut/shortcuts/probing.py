"""Testing a model for every shortcut, as `audit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.evaluation.gate import Check
from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, Evidence, Finding, Predict, Shortcut
from unshortcut.shortcuts.cue_words import CueWord, judge_cues
from unshortcut.shortcuts.merging import merged, most_relied_on_first
from unshortcut.shortcuts.probe_results import ProbeResult, compare, run_test
from unshortcut.shortcuts.probe_rows import ShortcutTest, Subject, draw_tests
from unshortcut.shortcuts.reliance import reliance_on_edits, with_reliance
from unshortcut.shortcuts.table import strongest_first

_WORDS_TRIED, _WORDS_INSERTED = 8, 2
_WORDS_IN_A_PROBE = 7000


@dataclass
class Suite:
    """Everything that one audit asks of a model."""

    ordinary: DataSet
    """Unedited rows, on which to check that a model fits the data."""
    probes: list[ShortcutTest]
    real: list[ShortcutTest]
    """Tests of real rows: all of the ordinary ones, and those on which each finding misleads."""

    def results(self, predict: Predict, baseline: Predict | None) -> list[ProbeResult]:
        """Most failed first."""
        found = (run_test(test, predict, baseline) for test in self.probes)
        return sorted(found, key=lambda own: -own.failures.value)

    def checks(self, predict: Predict, baseline: Predict) -> list[Check]:
        """Both models on each test. A good model does heed "terrible", so what may be the signal
        is left out."""
        tests = [own for own in self.probes if not own.subject.doubt] + self.real
        checks = []
        for test in tests:
            rate = compare(test, predict, baseline)
            assert rate.baseline and rate.change
            before, after = 100 - rate.baseline.value, 100 - rate.value.value
            checks.append(Check(f"the pass rate on {test.rows.name}", before, after, -rate.change))
        return checks


def _misleading(correlation: Correlation, data: DataSet, count: int) -> ShortcutTest:
    finding, numbers = correlation.finding, sample(correlation.misleads.tolist(), count, 0)
    rows = data.having(data.examples[n] for n in numbers).judged_on(finding.label)
    subject = Subject(finding.feature, finding.title, finding.summary)
    named = replace(rows, name=f"your rows that go against a finding ({finding.title})")
    return ShortcutTest(finding.feature, "", "label", subject, named, [None] * len(rows))


def _as_given(data: DataSet) -> ShortcutTest:
    """A model that always gives one answer would pass every test of changed answers."""
    rows = data.having(data.examples, "your rows as they are")
    return ShortcutTest("ordinary", "", "label", Subject("", ""), rows, [None] * len(rows))


def _cues(correlations: Sequence[Correlation], context: Context) -> list[CueWord]:
    """Every mark, every word that is pasted in, and the strongest other words."""
    words = [own.finding.feature for own in correlations if own.finding.kind == "lexical"]
    wanted = {own.cue.text for own in correlations if own.cue} | {*words[:_WORDS_INSERTED]}
    judged = judge_cues(correlations, context)
    return [CueWord(own) for own in judged if own.countered or own.cue.text in wanted]


def fit_shortcuts(
    shortcuts: Sequence[Shortcut], evidence: Evidence
) -> tuple[list[Shortcut], list[Correlation]]:
    """The shortcuts to test a model for, and every finding, strongest first."""
    fitted = [own for shortcut in shortcuts for own in shortcut.fitted(evidence)]
    found = [*evidence.correlations.values(), *(list(own.found) for own in fitted)]
    correlations = merged(strongest_first(found))
    return [*fitted, *_cues(correlations, evidence.context)], correlations


def rows_in_a_probe(data: DataSet) -> int:
    words = fmean(len(" ".join(row.texts).split()) for row in data.examples)
    return min(300, max(60, int(_WORDS_IN_A_PROBE / words)))


def probe_model(
    predict: Predict,
    data: DataSet,
    measured: Mapping[str, list[Correlation]],
    shortcuts: Sequence[Shortcut],
    rows: int | None,
    baseline: Predict | None = None,
) -> tuple[list[Finding], Suite]:
    """The findings, most relied on first, and the tests that the data calls for."""
    source = data.having(sample(data.examples, 2000, 0)).numbered()
    rows = rows or rows_in_a_probe(source)
    held_out = source.having(sample(source.examples, 3 * rows, 0))
    evidence = Evidence(Context(data, data.labels), held_out, measured, baseline or predict)
    fitted, correlations = fit_shortcuts(shortcuts, evidence)
    context = Context(source, data.labels, "test", shuffled=True)
    probes: list[ShortcutTest] = []
    edited: dict[str, DataSet] = {}
    for own in fitted:
        is_cue = isinstance(own, CueWord)  # There can be many, and each text stands twice.
        probes += draw_tests(own, context, max(rows // 2, 1) if is_cue else rows, measured)
        edited |= {own.asked_as: probes[-1].rows} if is_cue else {}
    lexical = [each.finding for each in correlations if each.finding.kind == "lexical"]
    untried = set(map(id, lexical[_WORDS_TRIED:]))
    findings = [
        each.finding
        if id(each.finding) in untried
        else with_reliance(each, data, predict, max(rows // 3, 20))
        for each in correlations
    ]
    findings = [
        reliance_on_edits(own, edited[own.feature], predict) if own.feature in edited else own
        for own in findings
    ]
    misleading = [
        _misleading(each, data, rows)
        for each in correlations
        if each.finding.kind != "lexical" and len(each.misleads)
    ]
    return most_relied_on_first(findings), Suite(
        held_out, probes, [_as_given(held_out), *misleading]
    )
