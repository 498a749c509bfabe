"""`predict`: a stream of predictions in input order."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from unshortcut.data.options import ReadOptions
from unshortcut.data.overwriting import check_output_file, holds_predictions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.data.writing import write_predictions
from unshortcut.options import split_options
from unshortcut.runtime.loading import ModelLike, ready
from unshortcut.runtime.options import RunOptions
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
    run, answers, reading = split_options(options, RunOptions, AnswerOptions, ReadOptions)
    source = RowStream(data, reading)
    rows = iter(source)
    if out is not None:
        first = list(islice(rows, 1))
        rows = chain(first, rows)
        ids = [row.id for row in first]
        is_ours = partial(holds_predictions, suffix=Path(out).suffix.lower(), first_ids=ids)
        # Here a list or dict holds texts, which may happen to spell a path.
        reads = [model, None if isinstance(data, list | tuple | dict) else data]
        check_output_file(Path(out), overwrite, reads, is_ours)
    predictions = ready(model, run, answers).stream(rows, source.name)
    if out is not None:
        write_predictions((prediction.to_dict() for prediction in predictions), Path(out))
    return predictions
