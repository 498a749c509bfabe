"""`evaluate`: scores with intervals, for a model or for any system's predictions."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from unshortcut.backends.base import Predictor
from unshortcut.backends.options import ExpertOptions, RunOptions
from unshortcut.backends.table import ModelLike, obeyed, open_model, with_tokenizer
from unshortcut.data.example import DataSet, telling_rows
from unshortcut.data.labels import check_overlap, is_nameless, parse_label_names
from unshortcut.data.options import ReadOptions
from unshortcut.data.outputs import read_outputs
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, read_some
from unshortcut.data.writing import write_predictions
from unshortcut.errors import InputError
from unshortcut.evaluation.gate import check_max_drop, metric_checks, regressions, worst_checks
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.evaluation.liu import is_liu_file, liu_columns
from unshortcut.evaluation.results import Result, pool, score, slice_rows
from unshortcut.evaluation.verdict import Change
from unshortcut.options import refuse_unused, split_options
from unshortcut.report import sections
from unshortcut.report.blocks import Block, Heading
from unshortcut.report.display import Displayed, score_records
from unshortcut.report.page import write_page
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.base import Task
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_without_model


@dataclass
class Evaluation(Displayed):
    results: list[Result]
    overall: Result
    failures: list[str] = field(default_factory=list)
    """The sets that fall under `fail_under`, and the scores that fall by more than `max_drop`."""
    max_drop: float | None = None

    def records(self) -> list[dict[str, Any]]:
        slices = (
            replace(part, data=f"{result.data}, {column} {part.data}")
            for result in self.results
            for column, parts in result.slices.items()
            for part in parts
        )
        return score_records([*self.results, *slices])

    def blocks(self, brief: bool = False) -> list[Block]:
        results = self.results + [self.overall] * (len(self.results) > 1)
        blocks = sections.gate_blocks(self.failures, self.max_drop)
        blocks.append(sections.score_table(results))
        if self.overall.baseline:
            blocks += [
                Heading("Against the baseline"),
                sections.change_table(results, every_metric=True),
            ]
        for result in self.results:
            if not brief or result.slices or len(self.results) == 1:
                blocks += sections.detail_blocks(result)
        return [*blocks, sections.INTERVALS]


def _are_predictions(system: Any) -> bool:
    if isinstance(system, str | os.PathLike):
        if Path(system).suffix.lower() in (".joblib", ".pkl", ".pickle"):
            raise InputError(
                f"{system} is a pickle, which is never opened. Load it in a module, and give MODULE:NAME."
            )
        return Path(system).is_file()
    if isinstance(system, list | tuple):
        return not any(hasattr(part, "parameters") for part in system[:2])
    return isinstance(system, dict | Iterator) or hasattr(system, "shape")


def _opened(
    model: ModelLike | None,
    baseline: ModelLike | None,
    sets: Sequence[DataSet],
    run: RunOptions,
    answers: AnswerOptions,
) -> list[Predictor | None]:
    """Each takes the options that its backend has a use for. The baseline runs as it was saved."""
    rows = telling_rows(sets)
    if baseline is None or model is None:
        wanted = [run, run]
    else:
        theirs = obeyed(baseline, replace(run, **vars(ExpertOptions())))
        ours = obeyed(model, run)
        # One that neither obeys stays with the model, which refuses it.
        only_theirs = [f.name for f in fields(run) if getattr(theirs, f.name) != f.default]
        wanted = [replace(run, **{name: getattr(ours, name) for name in only_theirs}), theirs]
    return [
        None if system is None else open_model(system, own, answers, rows)
        for system, own in zip((model, baseline), wanted, strict=True)
    ]


def _given(
    source: Any, sets: Sequence[DataSet], task: Task, reading: ReadOptions, names: list[str]
) -> list[list[Prediction]]:
    """Another system's predictions, for each set."""
    labels = {label for data in sets for label in data.labels}
    renames = parse_label_names(reading.label_names)
    outputs = read_outputs(source, sets, reading, names, task.picks_one_class)
    said = task.from_outputs(outputs, sorted(labels), renames)
    used = {name for own in said for name in own.named_labels}
    if names and not (outputs[0].probabilities or {}).keys() >= set(names):
        raise InputError("--model-labels needs a model, or probabilities that have no names.")
    if (
        outputs[0].value is None
        and used
        and all(map(is_nameless, used))
        and not all(map(str.isdigit, labels))
    ):
        raise InputError(
            "The probabilities have no names. Give those in order, as in model_labels='negative,positive'."
        )
    where = str(source) if isinstance(source, str | os.PathLike) else "The list of predictions"
    check_overlap(used, labels, said[0].outputs, where)
    remaining = iter(said)
    return [list(islice(remaining, len(data))) for data in sets]


def _check_slices(slices: Sequence[str], sets: Sequence[DataSet]) -> None:
    for column in slices:
        if not any([slice_rows(rows, column) for rows in sets]):  # noqa: C419 (checks every set)
            known = sorted({name for rows in sets for name in rows.examples[0].meta})
            raise InputError(
                f"--slice or --group {column}: no such column. The data has {known} and label."
            )


def _scored(
    sets: Sequence[DataSet],
    found: list[list[list[Prediction]]],
    slices: list[str],
    metric: str,
    fail_under: float | None,
) -> Evaluation:
    """`found` holds each set's predictions: the system's, then perhaps the baseline's."""
    results = []
    for rows, ours, *theirs in zip(sets, *found, strict=True):
        columns = list(dict.fromkeys([*slices, "split"])) if is_liu_file(rows) else slices
        result = score(rows, ours, next(iter(theirs), None), columns)
        if is_liu_file(rows):
            result.metrics |= liu_columns(result.slices["split"])
        results.append(result)
    pooled = [list(chain.from_iterable(own)) for own in found]
    failures = [
        f"{result.data}: {metric} {result.metrics[metric]:.2f} is under {fail_under:g}"
        for result in results
        if fail_under is not None and result.metrics[metric] < fail_under
    ]
    if len(results) == 1:
        return Evaluation(results, replace(results[0], data="overall"), failures)
    return Evaluation(results, score(pool(sets), pooled[0], next(iter(pooled[1:]), None)), failures)


def evaluate(
    model: ModelLike | None,
    data: Data,
    *,
    predictions: Any = None,
    baseline: ModelLike | None = None,
    slices: Sequence[str] = (),
    group: Sequence[str] = (),
    fail_under: float | None = None,
    metric: str | None = None,
    max_drop: float | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Evaluation:
    """Score `model`, or its `predictions` (a file, a data frame or a list), on each of `data`.

    `baseline` is a model or predictions to take paired differences against. `out` gets the
    report, the scores and the predictions.
    """
    model = with_tokenizer(model, options)
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    if (model is None) == (predictions is None):
        raise InputError("Give either a MODEL or --predictions FILE.")
    if isinstance(predictions, str | os.PathLike) and not Path(predictions).is_file():
        raise InputError(f"--predictions {predictions} is not a file.")
    if metric and fail_under is None:
        raise InputError("--metric needs --fail-under.")
    check_max_drop(max_drop, baseline is not None)
    sets = read_some(data, reading)
    slices = [c for own in (slices, group) for c in ([own] if isinstance(own, str) else own)]
    _check_slices(slices, sets)
    systems = [predictions if model is None else model, *[baseline] * (baseline is not None)]
    ours, theirs = (None if _are_predictions(own) else own for own in (model, baseline))
    models = _opened(ours, theirs, sets, run, answers)
    for opened in filter(None, reversed(models)):
        sets, task = list(map(opened.checked, sets)), opened.task
        check_label_order(opened, sets, reading, run)
    if not any(models):
        for unused in (replace(run, task=None, model_labels=None), answers):
            refuse_unused(unused, "a model, and only predictions were given")
        task = task_without_model(run.task, telling_rows(sets), [], answers)
        sets = list(map(task.checked, sets))
    if metric not in (None, *(gated := task.scorer().metrics)):
        raise InputError(f"--metric is {metric!r}; use one of {', '.join(gated)}.")
    # Predictions are read first, so that a fault in them costs no run of a model.
    given = [
        None if opened else _given(own, sets, task, reading, [] if any(models) else run.label_list)
        for own, opened in zip(systems, models, strict=False)
    ]
    paths = [own for own in systems if not isinstance(own, list | dict)]
    with optional_folder(out, overwrite, [data, *paths]) as space:
        found = [
            list(map(opened.predict, sets)) if opened else own or []
            for own, opened in zip(given, models, strict=False)
        ]
        evaluation = _scored(sets, found, slices, metric or gated[0], fail_under)
        if max_drop is not None:
            checks = [check for result in evaluation.results for check in metric_checks(result)]
            for rows, after, before in zip(sets, *found, strict=True):
                checks += worst_checks(Change(rows, before, after), slices)
            evaluation = replace(
                evaluation,
                max_drop=max_drop,
                failures=evaluation.failures + regressions(checks, max_drop),
            )
        if space is not None:
            records = (prediction.to_dict() for own in found[0] for prediction in own)
            write_predictions(records, space.result / "predictions.jsonl")
            write_json(space.result / "scores.json", asdict(evaluation))
            write_page(space.result, "Evaluation", evaluation.blocks())
    return evaluation
