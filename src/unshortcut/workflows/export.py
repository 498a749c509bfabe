"""`export`: a model that is served without this package, checked before it is published."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read
from unshortcut.data.splitting import leak_free, sample
from unshortcut.errors import InputError, QualityError, import_extra
from unshortcut.evaluation.results import Result
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.options import split_options
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.sections import change_table
from unshortcut.runtime import pruning
from unshortcut.runtime.exporting import write_onnx
from unshortcut.runtime.loading import ready
from unshortcut.runtime.model import Model
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.predictor import Predictor
from unshortcut.storage import output_folder
from unshortcut.tasks.options import AnswerOptions

_LOGIT_TOLERANCE = 1e-3
_RANGE_ROWS = 24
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


def _untraced_logits(model: Predictor) -> list[np.ndarray]:
    return [scores[0] for scores in model.scores(model.encode(_UNTRACED))]


def export(
    model: str | Path,
    out: str | Path,
    *,
    int8: bool = False,
    prune: Data = None,
    drift: float = 0.004,
    check: Data = None,
    tolerance: float = 0.5,
    overwrite: bool = False,
    **options: Any,
) -> Export:
    """Write `model` as ONNX. It is refused if it loses over `tolerance` points on `check`."""
    run, reading = split_options(options, RunOptions, ReadOptions)
    lossy = "--int8" if int8 else "--prune" if prune is not None else None
    if lossy and check is None:
        raise InputError(
            f"{lossy} can cost accuracy. Give --check DATA, labelled rows to measure it on."
        )
    if not 0 < drift <= 1:
        raise InputError(f"--drift is {drift:g}; it must be above 0, and at most 1.")
    for module in ("onnxscript", "onnxruntime"):
        import_extra(module, "export")
    with output_folder(out, overwrite, [model, prune, check]) as space:
        rows = None if check is None else read(check, reading)
        typical = None if prune is None else read(prune, reading, labelled=False)
        source = ready(model, replace(run, device="cpu", precision="float32"), AnswerOptions())
        if not isinstance(source, Model) or source.spec.method == "experts":
            raise InputError(
                f"{model} is an {source.spec.method} model. Export a stock, full, adapter or smoa one."
            )
        exact, before, pruned = _untraced_logits(source), [], 0.0
        if rows is not None:
            source.task.check(rows)
            before = source.predict(rows)
            if typical is not None:
                pruned = pruning.prune(source, leak_free(typical, [rows]), drift)
        write_onnx(
            source, space.result, sample(rows.examples, _RANGE_ROWS, 0) if rows and int8 else []
        )
        exported = ready(space.result, RunOptions(), AnswerOptions())
        differences = [
            float(np.abs(ours - theirs).max())
            for ours, theirs in zip(_untraced_logits(exported), exact, strict=True)
        ]
        # The median: in one row, rounding may tip a near tie between two experts.
        if not lossy and np.median(differences) > _LOGIT_TOLERANCE:
            raise QualityError(
                f"the exported logits differ from the model's by {max(differences):.1e}."
            )
        changes = [] if rows is None else [Change(rows, before, exported.predict(rows))]
        if changes and (faults := judge(changes, max_loss=tolerance).faults):
            raise QualityError(
                f"the export loses too much: {'; '.join(faults)}. --tolerance is {tolerance:g}."
            )
        result = changes[0].result if changes else None
        size = sum(path.stat().st_size for path in space.result.iterdir()) / 1e6
    return Export(str(out), size, max(differences), result, pruned)
