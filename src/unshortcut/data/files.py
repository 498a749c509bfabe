"""From a file or hub set to numbered records. The format is told by content, not by name."""

import csv
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import chardet
from xopen import xopen

from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record, delimited_records, sheet_records
from unshortcut.errors import InputError
from unshortcut.progress import log

MAX_LINE_CHARACTERS = 2**28
_BLOCK_BYTES = 2**18
_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 2**28
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-32 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256".split()
_ENCODINGS += "cp932 cp949 gb18030 big5hkscs".split()
_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _check_expansion(path: Path, size: int) -> None:
    if size > max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to over 256 MB and {_MAX_EXPANSION} times its size. "
            "If that is meant, unpack it first."
        )


def _check_unpacked_size(path: Path) -> None:
    """A pass of its own: parsing would run out of memory long before it reached the limit."""
    with xopen(path, "rb", threads=0) as file:
        for size in accumulate(map(len, iter(partial(file.read, 2**20), b""))):
            _check_expansion(path, size)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with xopen(path, "rt", encoding=encoding, newline="", threads=0) as file:
        for line in iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line of over 256 MB. Save one row on each line.")
            yield line.removeprefix("\ufeff")


def _objects(values: Iterable[tuple[int, Any]], where: object) -> Iterator[Record]:
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{where}, row {number}: expected an object, found {value!r:.40}.")
        yield number, value


def _json_values(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    filled = ((n, line) for n, line in enumerate(_lines(path, encoding), 1) if line.strip())
    top = [line.strip() for _, line in islice(filled, 2)]
    number = 0
    try:
        if len(top) == 2 and all(line[0] == "{" for line in top):  # JSON Lines
            for number, line in enumerate(_lines(path, encoding), 1):
                if line.strip():
                    yield number, json.loads(line)
            return
        whole = json.loads("".join(_lines(path, encoding)))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {number or error.lineno}: not valid JSON ({error.msg}). Mend that line."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: JSON is nested too deeply; the limit is about 900.") from error
    if isinstance(whole, dict) and isinstance(whole.get("data"), list):
        whole = whole["data"]
    yield from enumerate(whole if isinstance(whole, list) else [whole], 1)


def _with_class_names(rows: Iterable[dict[str, Any]], features: Any) -> Iterator[Record]:
    """Put the names that a `datasets` schema gives in place of its integer labels."""
    named = {column: kind.names for column, kind in features.items() if hasattr(kind, "names")}
    for number, row in enumerate(rows, 1):
        for column, names in named.items():
            if row[column] is not None:
                row[column] = names[row[column]] if row[column] >= 0 else None
        yield number, row


def _parquet_records(path: Path, source: Path | io.BytesIO) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(source)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_expansion(path, sum(group.total_byte_size for group in groups))
        features = {}
        if b"huggingface" in (file.schema_arrow.metadata or {}):
            from datasets import Features

            features = Features.from_arrow_schema(file.schema_arrow)
        rows = (row for batch in file.iter_batches(4096) for row in batch.to_pylist())
        yield from _with_class_names(rows, features)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from error


def _spreadsheet_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_expansion(path, sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a spreadsheet; unzip it if it is an archive.") from error
    filled = [name for name, rows in sheets.items() if rows]
    if len(filled) != 1:
        raise InputError(f"{path} has data in the sheets {filled}. Save one sheet as a file.")
    return sheet_records(sheets[filled[0]], options, str(path))


def file_records(path: Path, options: ReadOptions) -> Iterator[Record]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a data file or hf:ID[:CONFIG]:SPLIT.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    try:
        with xopen(path, "rb", threads=0) as file:
            head = file.read(_BLOCK_BYTES)
        with path.open("rb") as raw:
            compressed = raw.read(4) != head[:4]
        if compressed:
            _check_unpacked_size(path)
        if head.startswith(b"PAR1"):
            source: Path | io.BytesIO = path
            if compressed:
                source = io.BytesIO("".join(_lines(path, "latin-1")).encode("latin-1"))
            yield from _parquet_records(path, source)
        elif head.startswith(_SPREADSHEETS):
            yield from _spreadsheet_records(path, options)
        else:
            yield from _text_records(path, head, options)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not readable text ({error}). Save it as UTF-8, or pass --encoding."
        ) from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def _likeliest_encoding(path: Path, head: bytes) -> str | None:
    with xopen(path, "rb", threads=0) as file:
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
        telling = next((block for block in blocks if not block.isascii()), b"")
        telling += file.read(_BLOCK_BYTES)  # The block may end inside the telling character.
    if not telling and b"\0" not in head:  # With zero bytes, it may be UTF-16.
        return "utf-8"
    telling = telling or head
    guesses = chardet.detect_all(
        telling, ignore_threshold=True, max_bytes=len(telling), include_encodings=_ENCODINGS
    )
    if str(guesses[0]["encoding"]).lower().startswith("utf"):
        return guesses[0]["encoding"]
    # A few accents fit several code pages, and the Western one is by far the commonest.
    best = max(
        guesses, key=lambda g: g["confidence"] * (1.3 if g["encoding"] == "Windows-1252" else 1)
    )
    return best["encoding"]


def _text_records(path: Path, head: bytes, options: ReadOptions) -> Iterator[Record]:
    encoding = options.encoding or _likeliest_encoding(path, head)
    if encoding is None:
        raise InputError(f"{path} is not text. Use JSON Lines, JSON, CSV, TSV, Parquet or xlsx.")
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
    elif opening:
        yield from delimited_records(partial(_lines, path, encoding), options, str(path))


def hub_records(spec: str) -> Iterator[Record]:
    """Read `hf:ID[:CONFIG]:SPLIT`; `ID@REVISION` pins a revision."""
    parts = spec.split(":", 3)[1:]
    if len(parts) < 2:
        raise InputError(f"{spec} names no split. Write hf:ID[:CONFIG]:SPLIT.")
    from datasets import load_dataset

    name, _, revision = parts[0].partition("@")
    try:
        rows = load_dataset(name, *parts[1:-1], split=parts[-1], revision=revision or None)
    except Exception as error:  # The hub client raises many unrelated types.
        raise InputError(f"Cannot load {spec}: {error}") from error
    return memory_records(rows)


def memory_records(rows: Any) -> Iterator[Record]:
    """Read a `datasets.Dataset`, a data frame, or a list of dicts, texts or pairs."""
    if hasattr(rows, "features"):
        return _with_class_names(rows, rows.features or {})
    if hasattr(rows, "to_dicts"):  # Polars
        rows = rows.to_dicts()
    elif hasattr(rows, "notna"):  # pandas
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")

    def as_record(row: Any) -> Any:
        if isinstance(row, tuple | list) and len(row) == 2:
            return {"text": row[0], "text_pair": row[1]}
        return {"text": row} if isinstance(row, str) else row

    return _objects(enumerate(map(as_record, rows), 1), "The data")
