"""A prediction of any task, and reading those of any system."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet, joined
from unshortcut.data.files import file_records, memory_records
from unshortcut.data.labels import clean_label
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record
from unshortcut.data.writing import unescape_cell
from unshortcut.errors import InputError

_PREDICTED = re.compile(
    r"y?pred(icted|ictions?|s)?(labels?|class|answer|text)?|(label|class)pred\w*"
)
_VALUES = ("label", "labels", "answer")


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
    """The probability of the label or answer; with `labels`, of the least certain decision."""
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
    labels: list[str] | None = None
    """From a multi-label model: those whose probability is over a half."""

    @property
    def value(self) -> str:
        return (self.label or self.answer or "") if self.labels is None else joined(self.labels)

    @property
    def named_labels(self) -> list[str]:
        return [self.label] if self.label else self.labels or []

    def to_dict(self) -> dict[str, Any]:
        names: Sequence[str] = ("label", "score", "probabilities")
        if self.answer is not None:
            names = Span.__slots__
        elif self.labels is not None:
            names = ("labels", "probabilities")
        record = {name: getattr(self, name) for name in ("id", *names)}
        if self.candidates:
            record["candidates"] = list(map(asdict, self.candidates))
        return record | ({"truncated": True} if self.truncated else {})


class Output(NamedTuple):
    """What another system says of one row. The task makes a `Prediction` of it."""

    id: str
    value: Any
    """A label, a list of labels or an answer; None where there are only probabilities."""
    score: float | None = None
    probabilities: dict[str, float] | None = None


def _value_column(keys: Sequence[str], where: str) -> str | None:
    """Beside a column of predictions, `label` holds the gold labels."""
    named = [key for key in keys if _PREDICTED.fullmatch(key)]
    likely = named or [key for key in keys if "pred" in key]
    if likely and len(named) != 1:
        raise InputError(f"{where}: {likely} may hold the predictions. Name one column predicted.")
    return next((key for key in (*named, *_VALUES) if key in keys), None)


def output_of(raw: dict[str, Any], where: str) -> Output:
    record = {column_key(name): value for name, value in raw.items()}
    if (column := _value_column(list(record), where)) is None:
        raise InputError(f"{where}: no label, answer or predicted in {list(raw)}.")
    value, score, shares = record[column], record.get("score"), record.get("probabilities")
    return Output(
        unescape_cell(str(record.get("id", "")).strip()),
        unescape_cell(value) if isinstance(value, str) else value,
        score if isinstance(score, float) and 0 <= score <= 1 else None,
        shares if isinstance(shares, dict) else None,
    )


def _records(source: Any, options: ReadOptions) -> list[Record]:
    if isinstance(source, str | os.PathLike):
        records = list(file_records(Path(source), ReadOptions(encoding=options.encoding)))
    elif isinstance(source, dict):
        records = [(1, source)]
    elif hasattr(source, "columns") or hasattr(source, "features"):
        records = list(memory_records(source))
    elif isinstance(source, Iterable):
        rows = (row.to_dict() if isinstance(row, Prediction) else row for row in source)
        records = list(enumerate((r if isinstance(r, dict) else {"predicted": r} for r in rows), 1))
    else:
        raise InputError(
            f"The predictions are {source!r:.40}. Give a file, a data frame or a list."
        )
    keys = map(column_key, records[0][1]) if len(records) == 1 else _VALUES
    if not any(key in _VALUES or _PREDICTED.fullmatch(key) for key in keys):  # SQuAD's {id: answer}
        return [(1, {"id": key, "predicted": value}) for key, value in records[0][1].items()]
    return records


def read_outputs(source: Any, sets: Sequence[DataSet], options: ReadOptions) -> list[Output]:
    """One for each row of `sets`: matched by id, or by order where ids cannot tell rows apart."""
    where = str(source) if isinstance(source, str | os.PathLike) else "The list of predictions"
    found = [output_of(raw, f"{where}, row {number}") for number, raw in _records(source, options)]
    ids = [clean_label(example.id) for data in sets for example in data.examples]
    found_ids = [output.id and clean_label(output.id) for output in found]
    if found_ids == ids or (not any(found_ids) and len(found) == len(ids)):
        return found
    if not any(found_ids):
        raise InputError(f"{where} has {len(found):,} rows and no ids, for {len(ids):,} of data.")
    if len(set(ids)) < len(ids) or len(set(found_ids)) < len(found):
        raise InputError(f"{where}: ids repeat, here or in the data. Score one set at a time.")
    by_id = dict(zip(found_ids, found, strict=True))
    if missing := [identifier for identifier in ids if identifier not in by_id]:
        raise InputError(f"{where} lacks {len(missing):,} ids, such as {missing[0]!r}.")
    return [by_id[identifier] for identifier in ids]
