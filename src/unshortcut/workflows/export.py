"""`export`: a model that is served without this package, checked before it is published."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError, QualityError, import_extra
from unshortcut.evaluation.results import Result, score
from unshortcut.options import split_options
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.sections import change_table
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

    def blocks(self) -> list[Block]:
        written = f"Wrote {self.out} ({self.megabytes:.0f} MB). Logits differ by at most {self.logit_difference:.1e}."
        return [
            Paragraph(written),
            *([change_table([self.check], every_metric=True)] if self.check else []),
        ]


def _logit_differences(ours: Predictor, theirs: Predictor) -> list[float]:
    items = ours.encode(_UNTRACED)
    return [
        float(np.abs(a[0] - b[0]).max())
        for a, b in zip(ours.scores(items), theirs.scores(items), strict=True)
    ]


def export(
    model: str | Path,
    out: str | Path,
    *,
    int8: bool = False,
    check: Data = None,
    tolerance: float = 0.5,
    overwrite: bool = False,
    **options: Any,
) -> Export:
    """Write `model` as ONNX. It is refused if it loses over `tolerance` points on `check`."""
    run, reading = split_options(options, RunOptions, ReadOptions)
    if int8 and check is None:
        raise InputError(
            "--int8 can cost accuracy. Give --check DATA, labelled rows to measure it on."
        )
    for module in ("onnxscript", "onnxruntime"):
        import_extra(module, "export")
    with output_folder(out, overwrite) as space:
        rows = None if check is None else read(check, reading)
        source = ready(model, replace(run, device="cpu", precision="float32"), AnswerOptions())
        if not isinstance(source, Model) or source.spec.method == "experts":
            raise InputError(
                f"{model} is an {source.spec.method} model. Export a stock, full, adapter or smoa one."
            )
        if rows is not None:
            source.task.check(rows)
        write_onnx(
            source, space.result, sample(rows.examples, _RANGE_ROWS, 0) if rows and int8 else []
        )
        exported = ready(space.result, RunOptions(), AnswerOptions())
        differences = _logit_differences(exported, source)
        # The median: in one row, rounding may tip a near tie between two experts.
        if not int8 and np.median(differences) > _LOGIT_TOLERANCE:
            raise QualityError(
                f"the exported logits differ from the model's by {max(differences):.1e}."
            )
        result = None if rows is None else score(rows, exported.predict(rows), source.predict(rows))
        if result and (loss := -result.differences[result.main_metric].value) > tolerance:
            raise QualityError(
                f"the export loses {loss:.2f} points on {result.data}, and --tolerance is {tolerance:g}."
            )
        size = sum(path.stat().st_size for path in space.result.iterdir()) / 1e6
    return Export(str(out), size, max(differences), result)
