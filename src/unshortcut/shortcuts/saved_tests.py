"""An audit's tests as a file, with the audited model's answers, to rerun on the next model."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from unshortcut.data.example import DataSet, Example
from unshortcut.data.files import read_text
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.evaluation.verdict import DIRECTION
from unshortcut.options import validated
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.probe_rows import ShortcutTest
from unshortcut.shortcuts.probing import Suite
from unshortcut.storage import replacing

TESTS_FILE = "tests.json"
# The user's other columns may be private, and no test reads them.
_KEPT_COLUMNS = ("source_id", "source_key", "generator", DIRECTION)


@dataclass
class SavedTests:
    format: Literal[1]
    suite: Suite
    answers: list[tuple[tuple[str, ...], Prediction]]

    def answered(self) -> Predict:
        """Stands in for the audited model."""
        known = dict(self.answers)

        def predict(data: DataSet) -> list[Prediction]:
            try:
                return [known[row.texts] for row in data.examples]
            except KeyError:
                raise InputError(
                    "A row of --rerun has no saved answer, so the file was edited. Pass --baseline."
                ) from None

        return predict


def _rows_of(test: ShortcutTest) -> Iterator[Example]:
    yield from test.rows.examples
    yield from filter(None, test.originals)
    yield from (row for pair in test.real for row in pair)


def _plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {name: own for name, own in pairs if name not in ("skipped", "empty_lists", "target")}
    if "meta" in record:
        record["meta"] = {k: str(v) for k, v in record["meta"].items() if k in _KEPT_COLUMNS}
    return record


def save_tests(suite: Suite, predict: Predict, folder: Path) -> None:
    rows = {row.texts: row for test in suite.probes + suite.real for row in _rows_of(test)}
    said = predict(suite.ordinary.having(rows.values()))
    answers = [
        (texts, replace(own, probabilities=None)) for texts, own in zip(rows, said, strict=True)
    ]
    with replacing(folder / TESTS_FILE) as path:
        path.write_text(json.dumps(asdict(SavedTests(1, suite, answers), dict_factory=_plain)))


def read_tests(source: str | Path) -> SavedTests:
    """`source` is the file, or the folder of the audit that wrote it."""
    path = Path(source) / TESTS_FILE if Path(source).is_dir() else Path(source)
    remedy = f"--rerun takes the {TESTS_FILE} that `audit DATA --model MODEL --out DIR` writes."
    if not path.is_file():
        raise InputError(f"There is no {path}. {remedy}")
    try:
        return validated(SavedTests, json.loads(read_text(path)), "its key")
    except (json.JSONDecodeError, InputError) as error:
        raise InputError(f"Cannot read {path}: {str(error).removesuffix('.')}. {remedy}") from error
