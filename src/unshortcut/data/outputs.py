"""What another system says of each row: from a file, a data frame, a list or a function."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet, clean_label, text_key
from unshortcut.data.files import file_records, memory_records
from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction
from unshortcut.data.tables import Record
from unshortcut.data.writing import unescape_cell
from unshortcut.errors import InputError

_PREDICTED = re.compile(
    r"y?pred(icted|ictions?|s)?(labels?|class|answer|text)?|(label|class)pred\w*"
)
_VALUES = ("label", "labels", "answer")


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


def plain(value: Any) -> Any:
    """Arrays, tensors and frames as Python's own lists and numbers."""
    if hasattr(value, "columns"):
        return [record for _, record in memory_records(value)]
    return value.tolist() if hasattr(value, "tolist") else value


def _are_numbers(values: Any) -> bool:
    return len(values) > 0 and all(isinstance(plain(own), int | float) for own in values)


def _shares(values: Iterable[Any], names: Sequence[str], exclusive: bool, where: str) -> Output:
    shares = [float(value) for value in values]
    if len(names) != len(shares):
        raise InputError(f"{where} gives {len(shares)} probabilities for the labels {list(names)}.")
    if not all(0 <= share <= 1 for share in shares):
        raise InputError(f"{where} gives {shares[:4]}. Give probabilities, not logits.")
    if exclusive and len(shares) > 1 and abs(sum(shares) - 1) > 0.05:
        raise InputError(
            f"{where} gives probabilities that add up to {sum(shares):.2f}. Give one for each class, "
            "or if they are independent, pass --task multi-label."
        )
    return Output("", None, None, dict(zip(names, shares, strict=True)))


def raw_output(raw: Any, names: Sequence[str], exclusive: bool, where: str) -> Output:
    """A label, a record or probabilities, as a model's own code returns them.

    `names` are those of its outputs, if known. `exclusive` says that a row has one class.
    """
    raw = plain(raw)
    if isinstance(raw, list | tuple) and raw and isinstance(raw[0], dict):  # As a pipeline's.
        raw = {own["label"]: own["score"] for own in raw} if len(raw) > 1 else raw[0]
    if isinstance(raw, dict):
        if not _are_numbers(raw.values()) or "label" in raw:
            return output_of(raw, where)
        return _shares(raw.values(), list(map(clean_label, raw)), exclusive, where)
    if exclusive:
        raw = raw[0] if isinstance(raw, list) and len(raw) == 1 else raw
        raw = [1 - raw, raw] if isinstance(raw, float) else raw
    if isinstance(raw, list | tuple) and _are_numbers(raw):
        return _shares(raw, names or [f"LABEL_{n}" for n in range(len(raw))], exclusive, where)
    return Output("", raw)


def _are_raw(values: Sequence[Any], labels: set[str]) -> bool:
    """Whether these are probabilities or an indicator matrix, and so not labels or records."""
    if all(isinstance(own, float) for own in values):
        return not all(own.is_integer() for own in values)
    if all(isinstance(own, dict) for own in values):
        return _are_numbers(values[0].values()) and labels.issuperset(map(clean_label, values[0]))
    if not all(isinstance(own, list | tuple) and len(own) == len(values[0]) > 0 for own in values):
        return False
    return all(
        isinstance(v, dict | float) or (v in (0, 1) and len(own) > 1) for own in values for v in own
    )


def _check_one_column(rows: Sequence[dict[str, Any]], where: str) -> None:
    """Beside another column of the same labels, `label` may well be the gold."""
    columns = {column_key(name): name for name in rows[0]}
    if (chosen := _value_column(list(columns), where)) not in _VALUES:
        return
    cells = {key: [str(row.get(name)).casefold() for row in rows] for key, name in columns.items()}
    for key in columns.keys() - {"id", chosen}:
        if cells[key] != cells[chosen] and set(cells[key]) <= set(cells[chosen]):
            raise InputError(
                f"{where}: either {columns[chosen]!r} or {columns[key]!r} may hold the predictions. "
                "Name that column predicted."
            )


def _in_order_of_texts(
    found: list[Output], rows: Sequence[dict[str, Any]], sets: Sequence[DataSet]
) -> list[Output]:
    """Rows with no ids may still say which text each is for."""
    wanted = [tuple(map(text_key, row.texts)) for data in sets for row in data.examples]
    given = [tuple(text_key(str(row.get(name, ""))) for name in sets[0].fields) for row in rows]
    by_text = dict(zip(given, found, strict=True))
    return (
        [by_text[texts] for texts in wanted]
        if given != wanted and by_text.keys() >= set(wanted)
        else found
    )


def _records(source: Any, options: ReadOptions) -> list[Record]:
    if isinstance(source, str | os.PathLike):
        records = list(file_records(Path(source), ReadOptions(encoding=options.encoding)))
    elif isinstance(source, dict):
        records = [(1, source)]
    elif isinstance(source, list):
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


def read_outputs(
    source: Any,
    sets: Sequence[DataSet],
    options: ReadOptions,
    names: Sequence[str] = (),
    exclusive: bool = True,
) -> list[Output]:
    """One for each row of `sets`: matched by id, or else by text, or else by order.

    `names` and `exclusive` are as for `raw_output`.
    """
    where = str(source) if isinstance(source, str | os.PathLike) else "The list of predictions"
    if isinstance(source, Iterable) and not isinstance(source, str | dict):
        source = list(map(plain, plain(source)))
    if (
        isinstance(source, list)
        and source
        and _are_raw(source, {y for data in sets for y in data.labels})
    ):
        found = [raw_output(raw, names, exclusive, where) for raw in source]
    else:
        records = _records(source, options)
        found = [output_of(raw, f"{where}, row {number}") for number, raw in records]
        if rows := [raw for _, raw in records]:
            _check_one_column(rows, where)
        found = found if any(own.id for own in found) else _in_order_of_texts(found, rows, sets)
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
