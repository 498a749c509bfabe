"""From a file or hub set to numbered records. The format is told by content, not by name."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from unshortcut.data.encodings import guess_encoding
from unshortcut.data.fasttext import fasttext_records, is_fasttext
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record, delimited_records, sheet_records
from unshortcut.data.unpacking import (
    MAX_LINE_CHARACTERS,
    check_expansion,
    check_packed,
    lines,
    unpacked,
)
from unshortcut.errors import InputError, import_extra
from unshortcut.progress import log

_BLOCK_BYTES = 2**18
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _objects(values: Iterable[tuple[int, Any]], where: object) -> Iterator[Record]:
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{where}, row {number}: expected an object, found {value!r:.40}.")
        yield number, value


def _json_values(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    filled = ((n, line) for n, line in enumerate(lines(path, encoding), 1) if line.strip())
    top = [line.strip() for _, line in islice(filled, 2)]
    number = 0
    try:
        if len(top) == 2 and all(line[0] == "{" for line in top):  # JSON Lines
            for number, line in enumerate(lines(path, encoding), 1):
                if line.strip():
                    yield number, json.loads(line)
            return
        whole = json.loads("".join(lines(path, encoding)))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {number or error.lineno}: not valid JSON ({error.msg}). Mend that line."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: JSON is nested too deeply; the limit is about 900.") from error
    if isinstance(whole, dict) and isinstance(whole.get("data"), list):
        whole = whole["data"]
    yield from enumerate(whole if isinstance(whole, list) else [whole], 1)


def _with_class_names(rows: Iterable[dict[str, Any]], schema: dict[str, Any]) -> Iterator[Record]:
    """Put the names that a `datasets` schema gives in place of its integer labels."""
    kinds = {
        column: kind[0] if isinstance(kind, list) else kind.get("feature", kind)
        for column, kind in schema.items()
    }
    named = {c: kind["names"] for c, kind in kinds.items() if kind.get("_type") == "ClassLabel"}
    for number, row in enumerate(rows, 1):
        for column, names in named.items():
            if isinstance(row[column], list):
                row[column] = [names[index] for index in row[column]]
            elif row[column] is not None:
                row[column] = names[row[column]] if row[column] >= 0 else None
        yield number, row


def _parquet_records(path: Path, source: Path | io.BytesIO) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(source, page_checksum_verification=True)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion(path, sum(group.total_byte_size for group in groups))
        stored = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = stored.get("info", {}).get("features") or {}
        rows = (row for batch in file.iter_batches(4096) for row in batch.to_pylist())
        yield from _with_class_names(rows, features)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from error


def _spreadsheet_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_expansion(path, sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            f"{path} is not a whole spreadsheet; unzip it if it is an archive."
        ) from error
    filled = [name for name, rows in sheets.items() if rows]
    if len(filled) != 1:
        raise InputError(f"{path} has data in the sheets {filled}. Save one sheet as a file.")
    return sheet_records(sheets[filled[0]], options, str(path))


def file_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a data file or hf:ID[:CONFIG]:SPLIT.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    try:
        is_packed = check_packed(path)
        with unpacked(path) as file:
            head = file.read(_BLOCK_BYTES)
            whole = io.BytesIO(head + file.read()) if is_packed and head[:4] == b"PAR1" else None
        if head.startswith(b"PAR1"):
            yield from _parquet_records(path, whole or path)
        elif head.startswith(_SPREADSHEETS):
            yield from _spreadsheet_records(path, options)
        else:
            yield from _text_records(path, head, options)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not readable text ({error}). Save it as UTF-8, or pass --encoding."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def _encoding(path: Path, head: bytes) -> str:
    with unpacked(path) as file:
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
        telling = next((block for block in blocks if not block.isascii()), b"")
        telling += file.read(_BLOCK_BYTES)  # The block may end inside the telling character.
    if not telling and not re.search(rb"\0|\x1b\$", head):  # UTF-16 and ISO 2022 may be all ASCII.
        return "utf-8"
    return guess_encoding(telling or head, str(path))


def read_text(path: Path) -> str:
    """A small file that holds no rows, such as a list of terms."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    with unpacked(path) as file:
        head = file.read(_BLOCK_BYTES)
    return "".join(lines(path, _encoding(path, head))).replace("\r\n", "\n")


def _text_records(path: Path, head: bytes, options: ReadOptions) -> Iterator[Record]:
    encoding = options.encoding or _encoding(path, head)
    if not options.encoding and not encoding.lower().startswith("utf"):
        log.warning(
            f"{path.name} is not UTF-8. Reading it as {encoding}; --encoding overrides that."
        )
    try:
        opening = head.decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
    except LookupError as error:
        raise InputError(f"--encoding: {error}.") from error
    if (opening and ".json" in path.name.lower()) or re.match(r'[{]|\[\s*([\[{"\]]|$)', opening):
        yield from _objects(_json_values(path, encoding), path)
    elif is_fasttext(opening, options):
        yield from fasttext_records(lines(path, encoding))
    elif opening:
        yield from delimited_records(partial(lines, path, encoding), options, str(path))


def hub_parts(spec: str) -> list[str]:
    """The id, any config, and the split. A slice such as `train[:10]` keeps its colon."""
    return re.split(r":(?![^\[]*\])", spec.removeprefix("hf:"), maxsplit=2)


def hub_records(spec: str) -> Iterator[Record]:
    """Read `hf:ID[:CONFIG]:SPLIT`; `ID@REVISION` pins a revision."""
    parts = hub_parts(spec)
    if len(parts) < 2:
        raise InputError(f"{spec} names no split. Write hf:ID[:CONFIG]:SPLIT.")
    load_dataset = import_extra("datasets", "hub").load_dataset

    name, _, revision = parts[0].partition("@")
    try:
        rows = load_dataset(name, *parts[1:-1], split=parts[-1], revision=revision or None)
    except Exception as error:  # The hub client raises many unrelated types.
        raise InputError(f"Cannot load {spec}: {error}") from error
    return memory_records(rows)


def memory_records(rows: Any) -> Iterator[Record]:
    """Read a `datasets.Dataset`, a data frame, or a list of dicts, texts or pairs."""
    if hasattr(rows, "features"):
        return _with_class_names(rows, rows.features.to_dict() if rows.features else {})
    if hasattr(rows, "to_dicts"):  # Polars
        rows = rows.to_dicts()
    elif hasattr(rows, "notna"):  # pandas
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")

    def as_record(row: Any) -> Any:
        if isinstance(row, tuple | list) and len(row) == 2:
            return {"text": row[0], "text_pair": row[1]}
        return {"text": row} if isinstance(row, str) else row

    return _objects(enumerate(map(as_record, rows), 1), "The data")
