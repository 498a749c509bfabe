"""The values of a column, and groups: those values crossed with the labels."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from unshortcut.data.cells import field_at
from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet, Example
from unshortcut.errors import InputError

MOST_GROUPS = 200


def _nested(row: Example, path: str) -> object:
    with suppress(LookupError, ValueError):
        return field_at(dict(row.meta), path)
    return ""


def _in_one_spelling(values: list[str]) -> list[str]:
    usual = {own.casefold(): own for own, _ in reversed(Counter(values).most_common())}
    return [usual[own.casefold()] for own in values]


def group_values(data: DataSet, column: str) -> list[str]:
    """Each row's value, in its commonest letter case; empty where the set lacks the column."""
    key, rows = column_key(column), data.examples
    names = {name for row in rows for name in row.meta}
    if name := next((name for name in sorted(names) if column_key(name) == key), None):
        values = [str(row.meta.get(name, "")).strip() for row in rows]
    elif key in ("label", column_key(data.label_column)):
        return [str(row.label).strip() for row in rows]
    else:
        values = [str(_nested(row, column)).strip() for row in rows if "." in column]
        values *= any(values)
    values = _in_one_spelling(values)
    if (count := len(set(values))) > MOST_GROUPS:
        raise InputError(f"The column {column} has {count:,} values; the limit is {MOST_GROUPS}.")
    return values


def check_groups(columns: Sequence[str], sets: Sequence[DataSet]) -> None:
    for column, data in ((column, data) for column in columns for data in sets):
        if data.has_answers:
            raise InputError(
                "--group is for classification. To score QA by a column, use evaluate."
            )
        if column_key(column) in ("label", column_key(data.label_column)):
            raise InputError(
                f"--group {column} is the label. Name a column that should not decide it."
            )
        if not group_values(data, column):
            known = sorted({name for row in data.examples[:100] for name in row.meta})
            raise InputError(f"--group {column}: {data.name} has no such column. It has {known}.")


def groups_of(data: DataSet, column: str) -> list[tuple[str, str | None]]:
    """Each row's group, under a key that holds in other files too."""
    values = zip(group_values(data, column), data.examples, strict=True)
    return [(value.casefold(), row.label) for value, row in values]


def lifts(data: DataSet, column: str) -> dict[tuple[str, str | None], float]:
    """Each group's size, over what it would be if the column said nothing of the label."""
    groups = groups_of(data, column)
    of_value, of_label = (Counter(group[side] for group in groups) for side in (0, 1))
    return {
        (value, label): count * len(data) / (of_value[value] * of_label[label])
        for (value, label), count in Counter(groups).items()
    }
