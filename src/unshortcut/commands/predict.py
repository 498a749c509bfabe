"""`predict`: a stream of predictions in input order."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from unshortcut.backends.options import RunOptions
from unshortcut.backends.table import ModelLike, open_model, with_tokenizer
from unshortcut.data.options import ReadOptions
from unshortcut.data.overwriting import check_output_file, holds_predictions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.data.writing import write_predictions
from unshortcut.options import split_options
from unshortcut.tasks.options import AnswerOptions


def predict(
    model: ModelLike,
    data: Data,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Iterator[Prediction]:
    """Yield a prediction for every row, in flat memory.

    With `out`, they are written there before this returns, and nothing is left to yield.
    """
    model = with_tokenizer(model, options)
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    rows = RowStream(data, reading)
    if out is not None:
        ids = [row.id for row in rows.first[:1]]
        is_ours = partial(holds_predictions, suffix=Path(out).suffix.lower(), first_ids=ids)
        # Here a list or dict holds texts, which may happen to spell a path.
        reads = [model, None if isinstance(data, list | tuple | dict) else data]
        check_output_file(Path(out), overwrite, reads, is_ours)
    predictions = open_model(model, run, answers, rows.first).stream(rows, rows.name)
    if out is not None:
        write_predictions((prediction.to_dict() for prediction in predictions), Path(out))
    return predictions
