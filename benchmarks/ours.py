"""unshortcut, as `speed.py` runs it."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from turns import Curve, Job, serve

import unshortcut
from unshortcut.backends.options import RunOptions
from unshortcut.data.example import DataSet, Example
from unshortcut.evaluation.results import row_scores
from unshortcut.methods.options import MethodOptions
from unshortcut.models.config import MixtureConfig
from unshortcut.options import split_options
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.loop import fit
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.prepare import prepare_model
from unshortcut.training.settings import TrainSettings
from unshortcut.training.targets import encode_set


def as_data(rows: list[dict[str, Any]]) -> DataSet:
    examples = [Example(str(n), *row["texts"], label=row["label"]) for n, row in enumerate(rows)]
    return DataSet("rows", examples)


def predicting(model: str, **options: Any) -> Job:
    loaded = unshortcut.load(model, **options)

    def job(rows: list[dict[str, Any]]) -> list[list[float]]:
        texts = [row["texts"] if row["texts"][1:] else row["texts"][0] for row in rows]
        return [list((own.probabilities or {}).values()) for own in loaded.predict(texts)]

    return job


def training(model: str, labels: list[str], **options: Any) -> Job:
    """`train` without its loading and saving, which the peers are spared too."""
    settings, mixture = split_options({"epochs": 1} | options, TrainSettings, MixtureConfig)
    student = prepare_model(
        model,
        [as_data([{"texts": [""], "label": label} for label in labels])],
        settings,
        MethodOptions(mixture),
        RunOptions(),
        AnswerOptions(),
    )
    student.spec.texts = None  # The rows that come later may be pairs.

    def job(rows: list[dict[str, Any]]) -> list[tuple[float, float]]:
        curve = Curve()
        data, dev = (as_data([r for r in rows if ("dev" in r) == side]) for side in (False, True))
        judge = partial(curve.add, lambda: 100 * row_scores(dev, student.predict(dev)).mean())
        with tempfile.TemporaryDirectory() as folder, lower_layers_kept(student):
            items = encode_set(student, data, Path(folder))
            fit(student, items, settings, Path(folder), judge if len(dev) else None)
        return curve.points

    return job


if __name__ == "__main__":
    serve(lambda job, **settings: {"predict": predicting, "train": training}[job](**settings))
