"""From whatever the user gives as DATA to examples. No row is dropped without a count."""

import ast
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from unshortcut.data.answers import flatten, read_answers
from unshortcut.data.cells import parse_cell, with_nested
from unshortcut.data.columns import FLAGS, Columns, find_columns, flag_key, names_in
from unshortcut.data.example import UNLABELLED, DataSet, Example, clean_label
from unshortcut.data.files import file_records, hub_parts, hub_records, memory_records
from unshortcut.data.labelling_tools import SKIPPED, plain_records
from unshortcut.data.labels import MINUS_ONE, final_names, label_key, labels_in, parse_label_names
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record
from unshortcut.errors import InputError
from unshortcut.progress import log

Data = Any
"""A path or `hf:` spec (either may be `NAME=...`), a list of rows, a data frame or a `Dataset`."""

BUILT_WITH = "built_with_label_names"
"""Marks the rows that `build` wrote, and holds the --label-names that it applied."""
MAX_TEXT_CHARACTERS = 1_000_000
_EXTENSIONS = re.compile(r"(\.[A-Za-z]\w{0,7})+$")
_BYTES_LITERAL = re.compile(r"b'(?:[^'\\]|\\.)*'|b\"(?:[^\"\\]|\\.)*\"")


def split_name(spec: str | os.PathLike[str]) -> tuple[str, str]:
    """The name and the location in `NAME=DATA` or `DATA`."""
    location = os.fspath(spec)
    name, sign, rest = location.partition("=")
    if sign and name and "/" not in name and not Path(location).exists():
        return name, rest
    if location.startswith("hf:"):
        return "_".join(hub_parts(location)).split("/")[-1], location
    return _EXTENSIONS.sub("", Path(location).name) or Path(location).name, location


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"expected a text, found {value!r:.40}")
    if value is None or value != value:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"a text has over {MAX_TEXT_CHARACTERS:,} characters; shorten it")
    if text.startswith(("b'", 'b"')) and text.isascii() and _BYTES_LITERAL.fullmatch(text):
        return str(ast.literal_eval(text).decode())  # As PAWS-QQP is published.
    text.encode()  # A lone surrogate would crash the tokenizer, far from its row.
    return text


def _as_built(rows: list[dict[str, Any]], options: ReadOptions) -> ReadOptions:
    """`build` writes the id, the texts that it read, then the answers or label under that name."""
    every, names = names_in(rows), list(rows[0])
    answer = "answers" if "answers" in every else None
    label = "label" if "label" in every and not answer else None
    gold = answer or "label"
    texts = names[1 : names.index(gold)] if gold in names else []
    if names[0] == "id" and len(texts) in (1, 2) and not (options.text or options.pair):
        options = replace(options, text=texts[0], pair=texts[1] if texts[1:] else None)
    return replace(options, label=label, answer=answer)


def _are_multi_hot(cells: Sequence[Any]) -> bool:
    """Lists of one length that hold only 0 and 1 mark labels by position, as transformers takes them."""
    lists = [parse_cell(cell) for cell in cells if cell is not None]
    return bool(lists) and all(
        isinstance(own, list)
        and len(own) == len(lists[0]) > 1
        and all(flag in (0, 1) for flag in own)
        for own in lists
    )


class RowStream:
    """Every row of a source in order, labelled or not, without holding them in memory."""

    def __init__(self, source: Data, options: ReadOptions, labelled: bool = False) -> None:
        if isinstance(source, str | os.PathLike):
            self.name, self.where = split_name(source)
            is_hub = self.where.startswith("hf:")
            records = hub_records(self.where) if is_hub else file_records(Path(self.where), options)
        else:
            self.name, self.where, records = "data", "The data", memory_records(source)
        records = flatten(records, self.where)
        top = list(islice(records, 1000))
        if not top:
            raise InputError(f"{self.where} has no rows.")
        rows = [record for _, record in top]
        self.built_with = rows[0].get(BUILT_WITH)
        if self.built_with is not None:
            options = _as_built(rows, options)
        records = with_nested(chain(top, records), options)
        records = plain_records(records, rows, options, self.where, labelled)
        top = list(islice(records, 1000))
        rows = [record for _, record in top]
        self.names = names_in(rows)
        self.columns: Columns = find_columns(rows, options, self.where, labelled)
        cells = [row.get(self.columns.label or "") for row in rows]
        self.has_lists = any(isinstance(cell, list) or cell == "[]" for cell in cells)
        self._is_multi_hot = self.built_with is None and _are_multi_hot(cells)
        self.notes: Counter[str] = Counter()
        self._renames = parse_label_names(options.label_names)
        self._known_label = lru_cache(maxsize=4096, typed=True)(self._label)
        self._rest = self._examples(chain(top, records))
        self.first = list(islice(self._rest, len(top)))

    def __iter__(self) -> Iterator[Example]:
        return chain(self.first, self._rest)

    def _examples(self, records: Iterator[Record]) -> Iterator[Example]:
        columns = self.columns
        used = {
            *columns.fields,
            *columns.flags,
            columns.label,
            columns.answer,
            columns.id,
            "detected_answers",
            BUILT_WITH,
        }
        for index, (number, record) in enumerate(records):
            try:
                yield self._example(index, record, used)
            except (ValueError, KeyError, TypeError, IndexError, SyntaxError) as error:
                reason = f"an answer lacks {error}" if isinstance(error, KeyError) else error
                raise InputError(f"{self.where}, row {number}: {reason}.") from error

    def _label(self, cell: Any) -> str | tuple[str, ...]:
        """One label, or a tuple where the cell lists any other number of them."""
        # A label that the user has named is one class, whatever it looks like.
        whole = clean_label(cell)
        is_built = self.built_with is not None
        if (is_built and not isinstance(cell, list)) or label_key(whole) in self._renames:
            return whole
        labels = labels_in(cell)
        if len(labels) == 1 and not is_built:
            return labels[0]
        # Labels joined by # leave an empty cell where there are none.
        is_list = labels or cell == "" or isinstance(parse_cell(cell), list | dict)
        return tuple(labels) if is_list else UNLABELLED

    def _flagged(self, row: Example, cells: dict[str, Any]) -> Example:
        flags = {name: FLAGS.get(flag_key(cell), cell) for name, cell in cells.items()}
        if odd := [name for name, flag in flags.items() if not isinstance(flag, bool | None)]:
            raise ValueError(f"the label column {odd[0]!r} holds {flags[odd[0]]!r:.40}, not 0 or 1")
        known = tuple(name for name, flag in flags.items() if flag is not None)
        known = (
            self.columns.flags if known == self.columns.flags else known
        )  # One copy for all rows.
        return row.with_labels(filter(flags.get, known), known) if known else row

    def _example(self, index: int, record: dict[str, Any], used: set[str | None]) -> Example:
        columns = self.columns
        if missing := [name for name in columns.fields if name not in record]:
            raise ValueError(
                f"no {missing[0]!r} among {list(record)}; give every row the same keys"
            )
        text = _text(record[columns.text])
        pair = None if columns.pair is None else _text(record[columns.pair])
        identifier = (_text(record.get(columns.id)).strip() if columns.id else "") or str(index)
        meta = {name: value for name, value in record.items() if name not in used}
        if columns.has_context:
            answers = None
            if columns.answer and (SKIPPED not in record or record.get(columns.answer)):
                checked = self.built_with is not None
                answers = read_answers(record, columns.answer, pair or "", self.notes, checked)
            return Example(identifier, text, pair, None, answers, meta)
        text, pair = text.strip(), pair and pair.strip()
        cell = record.get(columns.label) if columns.label else None
        if self._is_multi_hot:
            cell = {str(place): flag for place, flag in enumerate(parse_cell(cell) or ())}
        if (
            columns.flags
            or self._is_multi_hot
            or (isinstance(cell, dict) and self.built_with is not None)
        ):
            cells = cell or {name: record.get(name) for name in columns.flags}
            return self._flagged(Example(identifier, text, pair, UNLABELLED, None, meta), cells)
        label = self._known_label(cell) if isinstance(cell, (str, int)) else self._label(cell)
        if isinstance(label, str):
            return Example(identifier, text, pair, label, None, meta)
        return Example(identifier, text, pair, meta=meta).with_labels(label)


def _is_multi_label(rows: Sequence[Example], stream: RowStream) -> bool:
    """A few empty lists alone are rows that nobody has labelled yet."""
    counts = Counter(len(row.labels) for row in rows if row.labels is not None)
    if any(row.label_columns for row in rows[:100]):
        return set(counts) != {1}
    return max(counts, default=0) > 1 or (stream.has_lists and counts[0] >= len(rows) / 2)


def read(source: Data, options: ReadOptions | None = None, *, labelled: bool = True) -> DataSet:
    """Read one source. With `labelled`, rows without a label or text are skipped and counted."""
    if isinstance(source, DataSet):
        return source
    options = options or ReadOptions()
    stream = RowStream(source, options, labelled)
    columns, where = stream.columns, stream.where
    if labelled and not (columns.label or columns.answer or columns.flags):
        wanted = "answer" if columns.has_context else "label"
        raise InputError(f"{where}: no {wanted} column among {stream.names}. Pass --{wanted}.")
    rows = list(stream)
    counts = Counter(label for row in rows for label in row.gold_labels + row.label_columns)
    renames = parse_label_names(options.label_names)
    if stream.built_with is not None:  # Its labels are all real, and are never renamed twice.
        renames = {"-1": "-1"} | ({} if stream.built_with == options.label_names else renames)
    names, is_multi_label = final_names(counts, renames, where), _is_multi_label(rows, stream)

    @cache
    def renamed(labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names[label] for label in labels if names[label] != UNLABELLED)

    examples: list[Example] = []
    empty_lists, skipped = [], Counter[str]()
    for row in rows:
        own = renamed(row.gold_labels)
        is_empty_list = row.labels is not None and SKIPPED not in row.meta
        has_gold = own or row.answers is not None or (is_multi_label and is_empty_list)
        if labelled and not has_gold:
            skipped[MINUS_ONE if row.label == "-1" else row.meta.get(SKIPPED, "no label")] += 1
            empty_lists += [(len(examples), row)] * is_empty_list
        elif not any(map(str.strip, row.texts)):
            skipped["no text"] += 1
        else:
            stream.notes["rows have one empty text, and are kept"] += not all(
                map(str.strip, row.texts)
            )
            if is_multi_label:
                row = row.with_labels(own, renamed(row.label_columns))
            elif own != row.gold_labels or row.labels is not None:
                row = row.with_label(own[0] if own else None)
            examples.append(row)
    for reason, count in skipped.items():
        log.warning(f"{stream.name}: skipped {count:,} rows with {reason}.")
    for note, count in (+stream.notes).items():
        log.warning(f"{stream.name}: {count:,} {note}.")
    if not examples or (labelled and columns.has_context and not any(e.answers for e in examples)):
        raise InputError(f"{where} has no row with both a text and a label or answer.")
    return DataSet(
        stream.name, examples, columns.fields, skipped, columns.label or "label", empty_lists
    )


def _is_row(item: Any) -> bool:
    return isinstance(item, dict)


def check_one_task(sets: Sequence[DataSet]) -> None:
    labelled = [data for data in sets if data.has_answers or data.examples[0].label]
    if len({len(data.fields) for data in sets}) > 1 or len({d.has_answers for d in labelled}) > 1:
        shapes = ", ".join(f"{data.name} has {list(data.fields)}" for data in sets)
        raise InputError(f"The data sets are not of one task: {shapes}.")


def read_all(
    sources: Data | Sequence[Data] | None, options: ReadOptions, *, labelled: bool = True
) -> list[DataSet]:
    """Read one source, a list of sources, or a dict of them by name. All are of one task."""
    if sources is None:
        return []
    if isinstance(sources, dict):
        sets = [replace(read(v, options, labelled=labelled), name=k) for k, v in sources.items()]
    elif isinstance(sources, list | tuple) and not (sources and _is_row(sources[0])):
        sets = [read(source, options, labelled=labelled) for source in sources]
        sets = [
            data
            if isinstance(source, str | os.PathLike | DataSet) or len(sets) == 1
            else replace(data, name=f"data{number}")
            for number, (source, data) in enumerate(zip(sources, sets, strict=True), 1)
        ]
    else:
        sets = [read(sources, options, labelled=labelled)]
    names = [data.name for data in sets]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two data sets are named {twice[0]!r}. Name them as NAME=DATA.")
    check_one_task(sets)
    return sets


def read_some(sources: Data, options: ReadOptions, *, labelled: bool = True) -> list[DataSet]:
    """`read_all`, where at least one set is needed."""
    if sets := read_all(sources, options, labelled=labelled):
        return sets
    raise InputError("No data given. Name at least one DATA.")
