"""A prediction of either task, and reading those of any system from a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet
from unshortcut.data.files import file_records
from unshortcut.data.labels import clean_label, label_key, parse_label_names
from unshortcut.data.options import ReadOptions
from unshortcut.data.writing import unescape_cell
from unshortcut.errors import InputError

_PREDICTED = re.compile(r"y?pred(icted|ictions?|s)?(label|class|answer|text)?|(label|class)pred\w*")


@dataclass(frozen=True, slots=True)
class Span:
    answer: str
    start: int | None
    end: int | None
    score: float


@dataclass(frozen=True, slots=True)
class Prediction:
    id: str
    score: float | None = None
    """The probability of the label or answer."""
    label: str | None = None
    probabilities: dict[str, float] | None = None
    answer: str | None = None
    """Empty where the model finds no answer."""
    start: int | None = None
    end: int | None = None
    candidates: tuple[Span, ...] = ()
    """The best distinct answers, where more than one was asked for."""
    truncated: bool = False
    outputs: tuple[str, ...] = ()
    """Every label that the system can give."""

    @property
    def value(self) -> str:
        return self.label or self.answer or ""

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any]
        if self.answer is None:
            record = {"label": self.label, "score": self.score, "probabilities": self.probabilities}
        else:
            record = {name: getattr(self, name) for name in Span.__slots__}
        if self.candidates:
            record["candidates"] = [
                {name: getattr(span, name) for name in Span.__slots__} for span in self.candidates
            ]
        return {"id": self.id} | record | ({"truncated": True} if self.truncated else {})


def _value_column(keys: Sequence[str], path: Path) -> str | None:
    """Beside a column of predictions, `label` holds the gold labels."""
    named = [key for key in keys if _PREDICTED.fullmatch(key)]
    likely = named or [key for key in keys if "pred" in key]
    if likely and len(named) != 1:
        raise InputError(f"{path}: {likely} may hold the predictions. Name one column predicted.")
    return next((key for key in (*named, "label", "answer") if key in keys), None)


def _file_predictions(path: Path, is_qa: bool, options: ReadOptions) -> list[Prediction]:
    records = list(file_records(path, ReadOptions(encoding=options.encoding)))
    if len(records) == 1 and not any(
        key in ("label", "answer") or _PREDICTED.fullmatch(key)
        for key in map(column_key, records[0][1])
    ):
        records = [(1, {"id": k, "predicted": v}) for k, v in records[0][1].items()]
    renames = parse_label_names(options.label_names)
    predictions = []
    for number, raw in records:
        record = {column_key(name): value for name, value in raw.items()}
        column = _value_column(list(record), path)
        if column is None:
            raise InputError(f"{path}, row {number}: no label, answer or predicted in {list(raw)}.")
        identifier = unescape_cell(str(record.get("id", "")).strip())
        value = unescape_cell("" if record[column] is None else str(record[column]))
        if is_qa:
            predictions.append(Prediction(identifier, answer=value))
            continue
        label = renames.get(label_key(clean_label(value)), clean_label(value))
        score = record.get("score")
        score = score if isinstance(score, float) and 0 <= score <= 1 else None
        predictions.append(Prediction(identifier, score, label))
    return predictions


def read_predictions(
    path: Path, sets: Sequence[DataSet], options: ReadOptions
) -> list[list[Prediction]]:
    """The predictions for each set: matched by id, or by order where ids cannot tell rows apart."""
    found = _file_predictions(path, sets[0].task == "qa", options)
    ids = [clean_label(example.id) for data in sets for example in data.examples]
    found_ids = [prediction.id and clean_label(prediction.id) for prediction in found]
    if found_ids == ids or (not any(found_ids) and len(found) == len(ids)):
        ordered = found
    elif not any(found_ids):
        raise InputError(f"{path} has {len(found):,} rows and no ids, for {len(ids):,} of data.")
    elif len(set(ids)) < len(ids) or len(set(found_ids)) < len(found):
        raise InputError(f"{path}: ids repeat, here or in the data. Score one set at a time.")
    else:
        by_id = dict(zip(found_ids, found, strict=True))
        if missing := [identifier for identifier in ids if identifier not in by_id]:
            raise InputError(f"{path} lacks {len(missing):,} ids, such as {missing[0]!r}.")
        ordered = [by_id[identifier] for identifier in ids]
    # A file does not list its system's labels: those it uses, and the data's plain ones, stand in.
    plain = (y for data in sets for y in data.labels if not label_key(y).startswith("non_"))
    outputs = tuple(sorted({*plain, *(p.label for p in found if p.label)}))
    remaining = (replace(prediction, outputs=outputs) for prediction in ordered)
    return [[next(remaining) for _ in data.examples] for data in sets]
