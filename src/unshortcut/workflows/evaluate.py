"""`evaluate`: scores with intervals, for a model or for any system's predictions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction, read_predictions
from unshortcut.data.reading import Data, read_some
from unshortcut.data.writing import write_predictions
from unshortcut.errors import InputError
from unshortcut.evaluation.class_scores import accepts
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.evaluation.liu import is_liu_file, liu_columns
from unshortcut.evaluation.results import SCORERS, Result, pool, score, slice_rows
from unshortcut.options import refuse_unused, split_options
from unshortcut.report import sections
from unshortcut.report.blocks import Block, Heading, Paragraph
from unshortcut.report.page import write_page
from unshortcut.runtime.options import RunOptions
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.options import AnswerOptions

if TYPE_CHECKING:
    from unshortcut.runtime.loading import ModelLike


@dataclass
class Evaluation:
    results: list[Result]
    overall: Result
    failures: list[str] = field(default_factory=list)
    """The sets that fall under `fail_under`."""

    def blocks(self, brief: bool = False) -> list[Block]:
        results = self.results + [self.overall] * (len(self.results) > 1)
        blocks: list[Block] = [Paragraph(f"Failed: {failure}", "bad") for failure in self.failures]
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


def _from_file(path: Path, sets: Sequence[DataSet], reading: ReadOptions) -> list[list[Prediction]]:
    found = read_predictions(path, sets, reading)
    said = {prediction.label for own in found for prediction in own if prediction.label}
    labels = {label for data in sets for label in data.labels}
    stems = {label_key(label).removeprefix("non_") for label in labels}
    outputs = found[0][0].outputs
    matched = any(accepts(gold, label, outputs) for gold in labels | stems for label in said)
    if labels and not matched:
        raise InputError(
            f"{path} predicts {sorted(said)[:5]}, and the data has {sorted(labels)[:5]}. "
            "Map one onto the other with --label-names."
        )
    return found


def _system(
    system: "ModelLike",
    sets: Sequence[DataSet],
    reading: ReadOptions,
    run: RunOptions,
    answers: AnswerOptions,
) -> Any:
    """A checked model, or the predictions in a file. All is opened before anything is run."""
    if isinstance(system, str | Path) and Path(system).is_file():
        return _from_file(Path(system), sets, reading)
    from unshortcut.runtime.loading import ready

    model = ready(system, run, answers)
    for data in sets:
        model.task.check(data)
        if not (reading.label_names or run.model_labels):
            check_label_order(model, data)
    return model


def _scored(
    sets: Sequence[DataSet], found: list[list[list[Prediction]]], slices: list[str]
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
    return Evaluation(results, score(pool(sets), pooled[0], next(iter(pooled[1:]), None)))


def evaluate(
    model: "ModelLike | None",
    data: Data,
    *,
    predictions: str | Path | None = None,
    baseline: "ModelLike | None" = None,
    slices: Sequence[str] = (),
    fail_under: float | None = None,
    metric: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Evaluation:
    """Score `model`, or a `predictions` file, on each of `data`.

    `baseline` is a model or a predictions file to take paired differences against. `out` gets
    the report, the scores and the predictions.
    """
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    if (model is None) == (predictions is None):
        raise InputError("Give either a MODEL or --predictions FILE.")
    if predictions is not None and not Path(predictions).is_file():
        raise InputError(f"--predictions {predictions} is not a file.")
    if metric and fail_under is None:
        raise InputError("--metric needs --fail-under.")
    sets = read_some(data, reading)
    gated = SCORERS[sets[0].task].metrics
    if metric not in (None, *gated):
        raise InputError(f"--metric is {metric!r}; use one of {', '.join(gated)}.")
    slices = [slices] if isinstance(slices, str) else list(slices)
    for column in slices:
        if not any([slice_rows(rows, column) for rows in sets]):  # noqa: C419 (checks every set)
            known = sorted({name for rows in sets for name in rows.examples[0].meta})
            raise InputError(f"--slice {column}: no such column. The data has {known} and label.")
    systems = [_system(model or predictions or "", sets, reading, run, answers)]
    if baseline is not None:
        as_saved = replace(run, strength=None, switch_off=None)
        systems.append(_system(baseline, sets, reading, as_saved, answers))
    if all(isinstance(system, list) for system in systems):
        for group in (run, answers):
            refuse_unused(group, "a model, and only predictions were given")
    with optional_folder(out, overwrite, [model, data, predictions, baseline]) as space:
        found = [s if isinstance(s, list) else [s.predict(rows) for rows in sets] for s in systems]
        evaluation = _scored(sets, found, slices)
        metric = metric or gated[0]
        evaluation.failures = [
            f"{result.data}: {metric} {result.metrics[metric]:.2f} is under {fail_under:g}"
            for result in evaluation.results
            if fail_under is not None and result.metrics[metric] < fail_under
        ]
        if space is not None:
            records = (prediction.to_dict() for own in found[0] for prediction in own)
            write_predictions(records, space.result / "predictions.jsonl")
            write_json(space.result / "scores.json", asdict(evaluation))
            write_page(space.result, "Evaluation", evaluation.blocks())
    return evaluation
