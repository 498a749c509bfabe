"""`routes`: which experts handle which data."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, read_some
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.evaluation.routing import Routes, measure_routes
from unshortcut.options import split_options
from unshortcut.report.page import write_page
from unshortcut.report.sections import route_blocks
from unshortcut.runtime.loading import ModelLike, ready
from unshortcut.runtime.model import Model
from unshortcut.runtime.options import RunOptions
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
    run, reading = split_options(options, RunOptions, ReadOptions)
    if rows < 1:
        raise InputError("--rows must be at least 1.")
    with optional_folder(out, overwrite, [model, data]) as space:
        sets = [
            s.having(sample(s.examples, rows, 0)) for s in read_some(data, reading, labelled=False)
        ]
        if not isinstance(loaded := ready(model, run, AnswerOptions()), Model):
            raise InputError(
                "An export does not show its routes. Give the model that it came from."
            )
        result = measure_routes(loaded, sets)
        if space is not None:
            write_json(space.result / "routes.json", asdict(result))
            write_page(space.result, "Routes", route_blocks(result, every_site=True))
    return result
