"""Values inside values: lists and dicts written into a cell, and fields named with dots."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unshortcut.data.columns import column_key
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record

# NumPy writes array(['a'], dtype=object), and ['a' 'b'], which Python would read as ['ab'].
_NUMPY_SYNTAX = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)(\s+(?=['"\d]))?|(?:array|np\.\w+)(?=\()|,\s*dtype=[^)]*"""
)
_SURELY_STRUCTURED = re.compile(r"""\[?\s*\{\s*(['"])\w+\1\s*:""")


def _python_literal(text: str) -> Any:
    return ast.literal_eval(_NUMPY_SYNTAX.sub(lambda m: (m[1] or "") + "," * bool(m[2]), text))


def parse_cell(cell: Any) -> Any:
    """The list or dict that a cell spells in JSON or Python syntax; any other cell as it is."""
    if not isinstance(cell, str):
        is_array = getattr(cell, "ndim", 0) > 0
        return list(cell) if is_array or isinstance(cell, tuple | set) else cell
    text = cell.strip()
    if not text.startswith(("[", "{", "('")):
        return cell
    for parse in (json.loads, _python_literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list | dict | tuple | set):
                return parse_cell(value)
    if _SURELY_STRUCTURED.match(text):
        raise ValueError(f"the cell {cell!r:.40} is neither whole JSON nor Python; mend it")
    return cell


def field_at(value: Any, path: str) -> Any:
    """The field `a.b`, or `a.0.b` through a list. Raises LookupError where there is none."""
    for step in path.split("."):
        value = parse_cell(value)
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)]
        elif isinstance(value, dict):
            alike = (name for name in value if column_key(name) == column_key(step))
            value = value[step if step in value else next(alike, step)]
        else:
            raise LookupError(path)
    return value


def with_nested(records: Iterator[Record], options: ReadOptions) -> Iterator[Record]:
    """Add each field that an option names with dots, as a column of that name."""
    named = (options.text, options.pair, options.label, options.answer)
    paths = [name for name in named if name and "." in name]

    def extended(record: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for path in paths:
            with suppress(LookupError, ValueError):
                found[path] = field_at(record, path)
        return found | record

    return ((number, extended(record)) for number, record in records) if paths else records
