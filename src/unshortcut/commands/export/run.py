"""`export`: a model that is served without this package, checked before it is published."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from unshortcut.backends.network import NetworkModel
from unshortcut.backends.options import ModelOptions, RunOptions, StrengthOptions, run_options
from unshortcut.backends.table import ModelLike, check_weights, open_model, with_tokenizer
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export import pruning
from unshortcut.commands.export.onnx import check_traceable, write_onnx
from unshortcut.commands.export.openvino import write_openvino
from unshortcut.commands.export.options import SHRINKING, ExportOptions
from unshortcut.commands.export.shrinking import Trial
from unshortcut.commands.export.shrinking import shrink as passing_students
from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read, read_all
from unshortcut.data.splitting import leak_free
from unshortcut.errors import InputError, QualityError, import_extra
from unshortcut.evaluation.results import Result, pool
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.options import refuse_unused, split_options
from unshortcut.report.blocks import Block, Paragraph, Table
from unshortcut.report.sections import change_table
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.reliance import remembering
from unshortcut.storage import Workspace, output_folder
from unshortcut.tasks.options import AnswerOptions

_LOGIT_TOLERANCE = 1e-3
_TAUGHT_ANSWERS = 5
_EXACT: dict[str, Any] = {"device": "cpu", "precision": "float32"}
_UNTRACED = [
    Example(
        "",
        "Does it hold at other lengths?",
        "The ferry left at noon, and it came back late. " * repeats,
    )
    for repeats in (1, 2, 3, 5, 9)
]
# For each kind of graph: its writer, and the extra that installs its runtime.
_GRAPHS: dict[str, tuple[Callable[[TorchModel, Path, Sequence[Example]], None], str, str]] = {
    "onnx": (write_onnx, "onnxruntime", "export"),
    "openvino": (write_openvino, "openvino", "openvino"),
}


@dataclass
class Export:
    out: str
    megabytes: float
    logit_difference: float
    """The largest, on inputs of other lengths than the traced one. After --shrink: from the student's."""
    check: Result | None
    pruned: float
    """The share of feed-forward neurons that were dropped."""
    tried: list[Trial] = field(default_factory=list)
    """The students of --shrink. The last one was exported."""

    def blocks(self) -> list[Block]:
        written = f"Wrote {self.out} ({self.megabytes:.0f} MB). Logits differ by at most {self.logit_difference:.1e}."
        if self.pruned:
            written += f" Dropped {self.pruned:.0%} of the feed-forward neurons."
        students = [
            [own.student, f"{own.parameters:,}", "; ".join(own.faults[:2]) or "passes"]
            for own in self.tried
        ]
        blocks: list[Block] = [
            Paragraph(written),
            Table(["Student", "Weights in layers", "Result"], students),
        ]
        if self.check:
            blocks.append(change_table([self.check], every_metric=True))
        elif self.tried:
            blocks.append(
                Paragraph("Its accuracy is unverified. To measure it, pass --check DATA.")
            )
        return blocks


@dataclass(frozen=True)
class _Inputs:
    check: DataSet | None
    prune: DataSet | None
    shrink: DataSet | None
    counter_sets: list[DataSet]


def _untraced_logits(model: NetworkModel) -> list[np.ndarray]:
    return [scores[0] for scores in model.scores(model.encode(model.task.shaped(_UNTRACED)))]


def _check_options(options: ExportOptions, given: set[str]) -> None:
    lossy = "--int8" if options.int8 else "--prune" if "prune" in given else None
    if lossy and options.format not in _GRAPHS:
        raise InputError(f"{lossy} needs --format onnx or openvino.")
    if lossy and "check" not in given:
        raise InputError(
            f"{lossy} can cost accuracy. Give --check DATA, labelled rows to measure it on."
        )
    if "counter_set" in given and "shrink" not in given:
        raise InputError("--counter-set needs --shrink.")
    for needed, names in {
        "prune": ("drift",),
        "check": ("tolerance",),
        "shrink": SHRINKING,
    }.items():
        if needed not in given:
            refuse_unused(options, f"--{needed}", *names)


def _check_runtime(options: ExportOptions) -> None:
    if options.format in _GRAPHS:
        _, runtime, extra = _GRAPHS[options.format]
        for module in ("onnxscript", runtime):
            import_extra(module, extra)


def _opened(
    model: ModelLike, check: DataSet | None, options: ExportOptions, run: RunOptions
) -> tuple[TorchModel, DataSet | None]:
    """The model, and `check` as it scores those rows."""
    opened = TorchModel.open(model, run, AnswerOptions(), check.examples if check else ())
    if options.format in _GRAPHS:
        check_traceable(opened)
    return opened, check and opened.checked(check)


def _written(
    model: TorchModel, options: ExportOptions, rows: DataSet | None, folder: Path
) -> NetworkModel:
    """The export, opened as its users will open it. `rows` show a quantiser the ranges of values."""
    if options.format in _GRAPHS:
        _GRAPHS[options.format][0](model, folder, rows.examples if rows and options.int8 else [])
    else:
        model.method.save_merged(model.tokenizer, folder)
    return cast(NetworkModel, open_model(folder, RunOptions(**_EXACT), AnswerOptions()))


def _converted(
    source: TorchModel,
    typical: DataSet | None,
    calibration: DataSet | None,
    options: ExportOptions,
    folder: Path,
) -> tuple[Export, Predict]:
    """Prunes `source` on any `typical` rows and writes it. The export is not scored yet."""
    exact = _untraced_logits(source)
    pruned = pruning.prune(source, typical, options.drift) if typical is not None else 0.0
    exported = _written(source, options, calibration, folder)
    differences = [
        float(np.abs(ours - theirs).max())
        for ours, theirs in zip(_untraced_logits(exported), exact, strict=True)
    ]
    # The median: in one row, rounding may tip a near tie between two experts.
    if not (options.int8 or typical) and np.median(differences) > _LOGIT_TOLERANCE:
        raise QualityError(
            f"the exported logits differ from the model's by {max(differences):.1e}."
        )
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    return Export("", size, max(differences), None, pruned), remembering(exported)


def _as_it_is(
    model: ModelLike, inputs: _Inputs, options: ExportOptions, run: RunOptions, space: Workspace
) -> Export:
    source, rows = _opened(model, inputs.check, options, replace(run, **_EXACT))
    before = source.predict(rows) if rows else []
    result, exported = _converted(source, inputs.prune, rows, options, space.result)
    if not rows:
        return result
    change = Change(rows, before, exported(rows))
    if faults := judge([change], max_loss=options.tolerance).faults:
        raise QualityError(
            f"the export loses too much: {'; '.join(faults)}. --tolerance is {options.tolerance:g}."
        )
    return replace(result, check=change.result)


def _shrunk(
    model: ModelLike, inputs: _Inputs, options: ExportOptions, run: RunOptions, space: Workspace
) -> Export:
    """Unlike the export itself, the teacher and the students run on any accelerator."""
    assert inputs.shrink is not None
    teacher, check = _opened(model, inputs.check, options, run)
    teacher.task.options = AnswerOptions(answers=_TAUGHT_ANSWERS)
    students = passing_students(teacher, inputs.shrink, check, inputs.counter_sets, options, space)
    while True:
        shrunk = next(students)
        source = TorchModel.open(shrunk.folder, RunOptions(**_EXACT), AnswerOptions(), ())
        typical = inputs.prune and pool([inputs.prune, shrunk.rows])
        result, exported = _converted(source, typical, shrunk.rows, options, space.result)
        if not (faults := shrunk.gate.faults(exported) if options.int8 or typical else []):
            scores = shrunk.gate.change(exported).result if check else None
            return replace(result, check=scores, tried=shrunk.tried)
        shrunk.tried[-1].faults += [f"once exported, {fault}" for fault in faults]
        del exported
        gc.collect()  # The next student's export replaces these mapped files.


def export(
    model: ModelLike,
    out: str | Path,
    *,
    shrink: Data = None,
    counter_set: Data = None,
    prune: Data = None,
    check: Data = None,
    overwrite: bool = False,
    **options: Any,
) -> Export:
    """Write `model` as a graph or as a plain transformers model. `options` are the command line's.

    Given rows to `shrink` it on, a smaller model is distilled and written in its place. An export
    is refused if it loses over `tolerance` points on `check`.
    """
    model = with_tokenizer(model, options)
    settings, reading, *running = split_options(
        options, ExportOptions, ReadOptions, ModelOptions, StrengthOptions
    )
    given = {"shrink": shrink, "counter_set": counter_set, "prune": prune, "check": check}
    _check_options(settings, {name for name, own in given.items() if own is not None})
    check_weights(model, "be exported")
    _check_runtime(settings)
    with output_folder(out, overwrite, [model, settings.student, *given.values()]) as space:
        rows = None if check is None else read(check, reading)
        inputs = _Inputs(
            rows,
            None
            if prune is None
            else leak_free(read(prune, reading, labelled=False), [rows] if rows else []),
            None if shrink is None else read(shrink, reading, labelled=False),
            read_all(counter_set, reading, labelled=False),
        )
        result = (_as_it_is if shrink is None else _shrunk)(
            model, inputs, settings, run_options(*running), space
        )
        gc.collect()  # The export was opened to check it, and Windows does not move a mapped file.
    return replace(result, out=str(out))
