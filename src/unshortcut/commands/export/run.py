"""`export`: a model that is served without this package, checked before it is published."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from unshortcut.backends.network import NetworkModel
from unshortcut.backends.options import ModelOptions, RunOptions, StrengthOptions, run_options
from unshortcut.backends.table import ModelLike, check_weights, open_model, with_tokenizer
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export import pruning
from unshortcut.commands.export.onnx import check_traceable, write_onnx
from unshortcut.commands.export.options import ExportOptions
from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read
from unshortcut.data.splitting import leak_free, sample
from unshortcut.errors import InputError, QualityError
from unshortcut.evaluation.results import Result
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.options import refuse_unused, split_options
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.sections import change_table
from unshortcut.storage import output_folder
from unshortcut.tasks.options import AnswerOptions

_LOGIT_TOLERANCE = 1e-3
_RANGE_ROWS = 24
_EXACT: dict[str, Any] = {"device": "cpu", "precision": "float32"}
_UNTRACED = [
    Example(
        "",
        "Does it hold at other lengths?",
        "The ferry left at noon, and it came back late. " * repeats,
    )
    for repeats in (1, 2, 3, 5, 9)
]


@dataclass
class Export:
    out: str
    megabytes: float
    logit_difference: float
    """The largest, from the model's own, on inputs of other lengths than the traced one."""
    check: Result | None
    pruned: float
    """The share of feed-forward neurons that were dropped."""

    def blocks(self) -> list[Block]:
        written = f"Wrote {self.out} ({self.megabytes:.0f} MB). Logits differ by at most {self.logit_difference:.1e}."
        if self.pruned:
            written += f" Dropped {self.pruned:.0%} of the feed-forward neurons."
        return [
            Paragraph(written),
            *([change_table([self.check], every_metric=True)] if self.check else []),
        ]


def _untraced_logits(model: NetworkModel) -> list[np.ndarray]:
    return [scores[0] for scores in model.scores(model.encode(model.task.shaped(_UNTRACED)))]


def _check_options(options: ExportOptions, prunes: bool, checks: bool) -> None:
    lossy = "--int8" if options.int8 else "--prune" if prunes else None
    if lossy and options.format != "onnx":
        raise InputError(f"{lossy} needs --format onnx.")
    if lossy and not checks:
        raise InputError(
            f"{lossy} can cost accuracy. Give --check DATA, labelled rows to measure it on."
        )
    if not prunes:
        refuse_unused(options, "--prune", "drift")
    if not checks:
        refuse_unused(options, "--check", "tolerance")


def _write(
    model: TorchModel, options: ExportOptions, rows: DataSet | None, folder: Path
) -> NetworkModel:
    """Returns the export, opened as its users will open it."""
    if options.format == "transformers":
        model.method.save_merged(model.tokenizer, folder)
    else:
        write_onnx(
            model, folder, sample(rows.examples, _RANGE_ROWS, 0) if rows and options.int8 else []
        )
    return cast(NetworkModel, open_model(folder, RunOptions(**_EXACT), AnswerOptions()))


def export(
    model: ModelLike,
    out: str | Path,
    *,
    prune: Data = None,
    check: Data = None,
    overwrite: bool = False,
    **options: Any,
) -> Export:
    """Write `model` as ONNX or as a plain transformers model. `options` are the command line's.

    It is refused if it loses over `tolerance` points on `check`.
    """
    model = with_tokenizer(model, options)
    settings, reading, *running = split_options(
        options, ExportOptions, ReadOptions, ModelOptions, StrengthOptions
    )
    _check_options(settings, prune is not None, check is not None)
    check_weights(model, "be exported")
    with output_folder(out, overwrite, [model, prune, check]) as space:
        rows = None if check is None else read(check, reading)
        typical = None if prune is None else read(prune, reading, labelled=False)
        run = replace(run_options(*running), **_EXACT)
        source = TorchModel.open(model, run, AnswerOptions(), rows.examples if rows else ())
        if settings.format == "onnx":
            check_traceable(source)
        rows = rows and source.checked(rows)
        exact, before = _untraced_logits(source), source.predict(rows) if rows else []
        pruned = (
            pruning.prune(source, leak_free(typical, [rows]), settings.drift)
            if rows and typical
            else 0.0
        )
        exported = _write(source, settings, rows, space.result)
        differences = [
            float(np.abs(ours - theirs).max())
            for ours, theirs in zip(_untraced_logits(exported), exact, strict=True)
        ]
        # The median: in one row, rounding may tip a near tie between two experts.
        if not (settings.int8 or typical) and np.median(differences) > _LOGIT_TOLERANCE:
            raise QualityError(
                f"the exported logits differ from the model's by {max(differences):.1e}."
            )
        change = Change(rows, before, exported.predict(rows)) if rows else None
        if change and (faults := judge([change], max_loss=settings.tolerance).faults):
            raise QualityError(
                f"the export loses too much: {'; '.join(faults)}. --tolerance is {settings.tolerance:g}."
            )
        size = sum(path.stat().st_size for path in space.result.iterdir()) / 1e6
    return Export(str(out), size, max(differences), change.result if change else None, pruned)
