"""`predict`: a stream of predictions in input order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.data.writing import protect_inputs, write_predictions
from unshortcut.options import split_options
from unshortcut.runtime.loading import ModelLike, ready
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.options import AnswerOptions


def predict(
    model: ModelLike, data: Data, *, out: str | Path | None = None, **options: Any
) -> Iterator[Prediction]:
    """Yield a prediction for every row, in flat memory.

    With `out`, they are written there before this returns, and nothing is left to yield.
    """
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    if out is not None:
        protect_inputs(out, data)
    rows = RowStream(data, reading)
    predictions = ready(model, run, answers).stream(rows, rows.name)
    if out is not None:
        write_predictions((prediction.to_dict() for prediction in predictions), Path(out))
    return predictions
