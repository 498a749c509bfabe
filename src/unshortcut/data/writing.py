"""Examples and predictions to files."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xopen import xopen

from unshortcut.data.example import DataSet, Example
from unshortcut.data.reading import BUILT_WITH
from unshortcut.errors import InputError
from unshortcut.storage import replacing

CSV_HEADER = ["Id", "Predicted"]
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def check_jsonl_name(path: Path) -> None:
    if other := {".csv", ".tsv", ".xlsx", ".parquet"} & {
        suffix.lower() for suffix in path.suffixes
    }:
        raise InputError(f"{path} would hold JSON Lines, not {min(other)}. End its name in .jsonl.")


def json_line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, default=str) + "\n"


def write_jsonl(records: Iterable[dict[str, Any]], path: Path) -> None:
    with replacing(path) as scratch, xopen(scratch, "wt", encoding="utf-8", threads=0) as file:
        file.writelines(map(json_line, records))


def example_record(example: Example, data: DataSet) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": example.id,
        **dict(zip(data.fields, example.texts, strict=True)),
    }
    if example.answers is not None:
        record["answers"] = [{"text": a.text, "answer_start": a.start} for a in example.answers]
    elif example.label_columns:
        record["label"] = {name: name in example.gold_labels for name in example.label_columns}
    elif example.labels is not None:
        record["label"] = example.labels
    elif example.label is not None:
        record["label"] = example.label
    return record | {name: value for name, value in example.meta.items() if name not in record}


def write_examples(data: DataSet, path: Path, label_names: str | None = None) -> None:
    write_jsonl(
        (example_record(row, data) | {BUILT_WITH: label_names or ""} for row in data.examples), path
    )


def escape_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_predictions(records: Iterable[dict[str, Any]], path: Path) -> None:
    """JSON Lines; or by extension, the official `{id: answer}` JSON or `Id,Predicted` CSV."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".csv"):
        check_jsonl_name(path)
        write_jsonl(records, path)
        return
    pairs = (
        (row["id"], row.get("answer", row.get("label", "#".join(row.get("labels", ())))))
        for row in records
    )
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if suffix == ".csv":
            writer = csv.writer(file)
            writer.writerow(CSV_HEADER)
            writer.writerows(map(escape_cell, pair) for pair in pairs)
            return
        by_id: dict[str, str] = {}
        for identifier, predicted in pairs:
            if identifier in by_id:
                raise InputError(f"The id {identifier!r} repeats. Write a .jsonl file instead.")
            by_id[identifier] = predicted
        json.dump(by_id, file, ensure_ascii=False)
