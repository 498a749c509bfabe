"""`audit`: measure the data, draw tests from it or read saved ones, and put models through them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from unshortcut.backends.options import ExpertOptions, RunOptions
from unshortcut.backends.table import ModelLike, name_of, obeyed, open_model, with_tokenizer
from unshortcut.commands.audit.result import Audit
from unshortcut.data.example import DataSet, only_label
from unshortcut.data.groups import check_groups
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read, read_all
from unshortcut.errors import InputError
from unshortcut.evaluation.gate import check_max_drop, regressions
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.options import flag, refuse_unused, split_options
from unshortcut.progress import begin, staged
from unshortcut.report.page import write_page
from unshortcut.shortcuts.base import Predict, Shortcut
from unshortcut.shortcuts.hygiene import check_hygiene
from unshortcut.shortcuts.merging import merged
from unshortcut.shortcuts.probing import Suite, probe_model
from unshortcut.shortcuts.reliance import errors, remembering
from unshortcut.shortcuts.saved_tests import read_tests, save_tests
from unshortcut.shortcuts.table import measure_all, shortcuts_for, strongest_first
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.options import AnswerOptions

_STAGES = {"Loading": 1, "Measuring the data": 1, "Testing the model": 8}


def _refuse(given: dict[str, Any], fault: str) -> None:
    for name in (name for name, value in given.items() if value is not None and value != ()):
        raise InputError(f"{flag(name)} {fault}.")


def _opened(
    model: ModelLike, rows: DataSet, run: RunOptions, answers: AnswerOptions, reading: ReadOptions
) -> tuple[Predict, DataSet]:
    """The model, and the rows as its task scores them."""
    opened = open_model(model, run, answers, rows.examples)
    rows = opened.checked(rows)
    check_label_order(opened, [rows], reading, run)
    return remembering(opened), rows


def _explored(
    result: Audit,
    rows: DataSet,
    every: Sequence[Shortcut],
    probe_rows: int | None,
    predict: Predict | None,
    baseline: Predict | None,
) -> tuple[Audit, Suite | None]:
    if label := only_label([rows]):
        raise InputError(
            f"Every row of {rows.name} is labelled {label!r}. An audit needs two labels."
        )
    begin("Measuring the data")
    distinct = rows.distinct()
    measured = measure_all(distinct, every)
    if predict is None:
        findings = [own.finding for own in merged(strongest_first(measured.values()))]
        return replace(result, findings=findings), None
    begin("Testing the model")
    findings, suite = probe_model(predict, distinct, measured, every, probe_rows, baseline)
    return replace(result, findings=findings), suite


def _tested(result: Audit, suite: Suite, predict: Predict, baseline: Predict | None) -> Audit:
    changes = suite.checks(predict, baseline) if baseline else []
    failures = [] if result.max_drop is None else regressions(changes, result.max_drop)
    probes = suite.results(predict, baseline)
    wrong = 100 * float(errors(suite.ordinary, predict).mean())
    return replace(result, errors=wrong, probes=probes, changes=changes, failures=failures)


def audit(
    data: Data = None,
    model: ModelLike | None = None,
    *,
    out: str | Path | None = None,
    test: Data = None,
    group: Sequence[str] = (),
    baseline: ModelLike | None = None,
    max_drop: float | None = None,
    rerun: str | Path | None = None,
    probe_rows: int | None = None,
    shortcuts: Sequence[Shortcut] = (),
    overwrite: bool = False,
    **options: Any,
) -> Audit:
    """Find the shortcuts in `data`. `test` sets are checked for leaks; `shortcuts` are your own.

    In place of `data`, `rerun` takes the tests that an earlier audit saved. The model of that
    audit is then the baseline, unless another is given.
    """
    model = with_tokenizer(model, options)
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    groups = (group,) if isinstance(group, str) else tuple(group)
    if probe_rows is not None and probe_rows < 1:
        raise InputError("--probe-rows must be at least 1.")
    if (data is None) == (rerun is None):
        raise InputError("Give either DATA, or --rerun with the tests that an audit saved.")
    if model is None:
        for unused in (run, answers):
            refuse_unused(unused, "--model")
        _refuse({"probe_rows": probe_rows, "baseline": baseline, "rerun": rerun}, "needs --model")
    if rerun is not None:
        refuse_unused(reading, "DATA. With --rerun, name the model's outputs with --model-labels")
        _refuse({"probe_rows": probe_rows, "test": test, "group": groups}, "needs DATA")
    check_max_drop(max_drop, baseline is not None or rerun is not None)
    stages = dict(list(_STAGES.items())[: 2 if model is None else 3])
    with (
        optional_folder(out, overwrite, [data, model, baseline, test, rerun]) as space,
        staged(stages),
    ):
        saved = None if rerun is None else read_tests(rerun)
        rows = saved.suite.ordinary if saved else read(data, reading)
        tests, predict, old = read_all(test, reading), None, saved.answered() if saved else None
        if model is not None:
            predict, rows = _opened(model, rows, run, answers, reading)
        if baseline is not None:
            as_saved = obeyed(baseline, replace(run, **vars(ExpertOptions())))
            old, _ = _opened(baseline, rows, as_saved, answers, reading)
        result = Audit(rows.name, len(rows), rows.skipped.total(), rows.fields, [], None)
        result = replace(result, model=predict and name_of(model), max_drop=max_drop)
        if old:
            result = replace(
                result, baseline="the saved answers" if baseline is None else name_of(baseline)
            )
        suite = saved.suite if saved else None
        if saved:
            begin("Testing the model")
        else:
            check_groups(groups, [rows])
            every = shortcuts_for(rows, shortcuts, groups)
            result, suite = _explored(result, rows, every, probe_rows, predict, old)
            result = replace(result, hygiene=check_hygiene(rows, tests))
        if suite and predict:
            result = _tested(result, suite, predict, old)
            if space:
                save_tests(suite, predict, space.result)
        if space:
            write_json(space.result / "audit.json", asdict(result))
            title = f"Audit of {f'{result.model} on ' * bool(result.model)}{rows.name}"
            write_page(space.result, title, result.blocks())
    return result
