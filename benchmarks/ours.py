"""unshortcut, as `speed.py` runs it."""

import tempfile
from pathlib import Path
from typing import Any

from turns import Job, serve

import unshortcut
from unshortcut.data.example import DataSet, Example
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.loop import fit
from unshortcut.training.settings import TrainSettings
from unshortcut.training.starting import start_model
from unshortcut.training.targets import encode_set


def as_data(rows: list[dict[str, Any]]) -> DataSet:
    examples = [Example(str(n), *row["texts"], label=row["label"]) for n, row in enumerate(rows)]
    return DataSet("rows", "classification", examples)


def predicting(model: str, **options: Any) -> Job:
    loaded = unshortcut.load(model, **options)

    def job(rows: list[dict[str, Any]]) -> None:
        loaded.predict([row["texts"] if row["texts"][1:] else row["texts"][0] for row in rows])

    return job


def training(model: str, labels: list[str], **mixture: Any) -> Job:
    """`train` without its loading and saving, which the peers are spared too."""
    settings = TrainSettings(epochs=1)
    student = start_model(
        model,
        [as_data([{"texts": [""], "label": label} for label in labels])],
        settings,
        mixture=MixtureConfig(**mixture),
        gate=GateConfig(),
        run=RunOptions(),
        answers=AnswerOptions(),
    )

    def job(rows: list[dict[str, Any]]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            items = encode_set(student, as_data(rows), settings, Path(folder))
            fit(student, items, settings, Path(folder))

    return job


if __name__ == "__main__":
    serve(lambda job, **settings: {"predict": predicting, "train": training}[job](**settings))
