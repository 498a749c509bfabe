"""Faults of a data set that are no shortcuts, yet distort every score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from unshortcut.data.example import DataSet, text_key
from unshortcut.data.splitting import without_leaks


@dataclass
class Hygiene:
    duplicates: int
    """Rows that repeat an earlier one."""
    conflicts: int
    """Rows that have a copy with another label or answer."""
    conflicting_ids: list[str]
    """The first few."""
    leaks: dict[str, int]
    """For each test set, its rows that stand in the data too; for QA, by passage."""


def check_hygiene(data: DataSet, tests: Sequence[DataSet]) -> Hygiene:
    keys = [hash(tuple(map(text_key, example.texts))) for example in data.examples]
    copies = Counter(keys)
    repeated = [(key, row) for key, row in zip(keys, data.examples, strict=True) if copies[key] > 1]
    targets = Counter(key for key, _, _ in {(key, row.label, row.answers) for key, row in repeated})
    conflicting = [row.id for key, row in repeated if targets[key] > 1]
    leaks = {test.name: len(test) - len(without_leaks(test, [data])) for test in tests}
    return Hygiene(len(keys) - len(copies), len(conflicting), conflicting[:10], leaks)
