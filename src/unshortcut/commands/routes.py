"""`routes`: which experts handle which data."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from unshortcut.backends.options import RunOptions
from unshortcut.backends.table import ModelLike, check_weights, open_model, with_tokenizer
from unshortcut.backends.torch import TorchModel
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read_some
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.evaluation.routing import Routes, measure_routes
from unshortcut.options import split_options
from unshortcut.report.page import write_page
from unshortcut.report.sections import route_blocks
from unshortcut.storage import optional_folder, write_json
from unshortcut.tasks.options import AnswerOptions


def routes(
    model: ModelLike,
    data: Data,
    *,
    rows: int = 500,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Routes:
    """Each site's use of its experts, on a sample of `rows` rows of each data set."""
    model = with_tokenizer(model, options)
    check_weights(model, "show its routes")
    run, reading = split_options(options, RunOptions, ReadOptions)
    if rows < 1:
        raise InputError("--rows must be at least 1.")
    with optional_folder(out, overwrite, [model, data]) as space:
        sets = [
            s.having(sample(s.examples, rows, 0)) for s in read_some(data, reading, labelled=False)
        ]
        loaded = open_model(model, run, AnswerOptions())
        result = measure_routes(cast(TorchModel, loaded), sets)
        if space is not None:
            write_json(space.result / "routes.json", asdict(result))
            write_page(space.result, "Routes", route_blocks(result, every_site=True))
    return result
