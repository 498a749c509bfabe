"""Which files `build` and `predict` may replace. Their own output is told by its content."""

import csv
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from xopen import xopen

from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import BUILT_WITH
from unshortcut.data.writing import CSV_HEADER
from unshortcut.errors import InputError
from unshortcut.protection import protect_inputs

_PREDICTION_KEYS = [
    own.to_dict().keys()
    for own in (Prediction(""), Prediction("", answer=""), Prediction("", labels=[]))
]


def holds_examples(file: TextIO) -> bool:
    return all(BUILT_WITH in dict(json.loads(line)) for line in file)


def holds_predictions(file: TextIO, suffix: str, first_ids: list[str]) -> bool:
    if suffix == ".csv":
        rows = csv.reader(file)
        return next(rows) == CSV_HEADER and all(len(row) == len(CSV_HEADER) for row in rows)
    if suffix == ".json":  # Many files map texts to texts, so the layout and an id must fit too.
        by_id = json.loads(text := file.read())
        return (
            list(by_id)[: len(first_ids)] == first_ids
            and all(isinstance(value, str) for value in by_id.values())
            and text == json.dumps(by_id, ensure_ascii=False)
        )
    return all(
        json.loads(line).keys() - {"candidates", "truncated"} in _PREDICTION_KEYS for line in file
    )


def _is_disposable(path: Path, is_ours: Callable[[TextIO], bool]) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return True
    try:
        with xopen(path, "rt", encoding="utf-8", threads=0) as file:
            return is_ours(file)
    except Exception:  # Each parser and decompressor has its own errors, and all mean "not ours".
        return False


def check_output_file(
    out: Path, overwrite: bool, reads: Iterable[object], is_ours: Callable[[TextIO], bool]
) -> None:
    """Call it before long work. `is_ours` tells whether a file is the command's earlier output."""
    if out.resolve().is_dir():
        raise InputError(f"{out} is a folder; name a file to write.")
    disposable = _is_disposable(out.resolve(), is_ours)
    protect_inputs(out, reads, disposable=disposable)
    if not (disposable or overwrite):
        raise InputError(
            f"{out} exists, and is not an earlier output of this command. "
            "Choose another --out, or pass --overwrite."
        )
