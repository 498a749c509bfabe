"""For a model that we cannot train: a training file with the shortcuts countered."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.result import Repair
from unshortcut.data.example import DataSet, Example
from unshortcut.data.writing import example_record, write_jsonl
from unshortcut.evaluation.results import pool

ROWS_FILE, WEIGHT = "train.jsonl", "sample_weight"
_COUNTER_SHARE, _HEAVIEST = 0.25, 5.0


def _weighted(row: Example, weight: float) -> Example:
    given = row.meta.get(WEIGHT)
    own = given if isinstance(given, int | float) else 1
    return replace(row, meta={**row.meta, WEIGHT: round(own * weight, 4)})


def _training_file(plan: Plan, sets: Sequence[DataSet], drawn: Sequence[DataSet]) -> DataSet:
    """All of the user's rows, as they will train afresh, then the counter-examples."""
    own, context = pool(sets), plan.context("train", as_given=True)
    known, labels = set(own.source_keys), set(own.labels)
    # A label such as non-entailment is no class that the user's training code knows.
    counter = [
        row
        for data in drawn
        for row in data.examples
        if (row.generator or row.source_key not in known) and labels.issuperset(row.gold_labels)
    ]
    weight = min(_COUNTER_SHARE * len(own) / max(len(counter), 1), _HEAVIEST)
    weights = plan.weights(own).tolist()
    rows = [
        _weighted(plan.edited(row, context), w)
        for row, w in zip(own.examples, weights, strict=True)
    ]
    return own.having(rows + [_weighted(row, row.weight * weight) for row in counter])


def _record(row: Example, data: DataSet, are_numbers: bool) -> dict[str, Any]:
    """With its labels where, and as, the user's training code expects them."""
    record = example_record(row, data)
    label = record.pop("label", None)
    if isinstance(label, dict):
        flags = {name: int(has) for name, has in label.items()}
        return record | ({data.label_column: list(flags.values())} if are_numbers else flags)
    if are_numbers and label is not None:
        label = int(label) if isinstance(label, str) else list(map(int, label))
    return record if label is None else record | {data.label_column: label}


def write_rows(
    result: Repair,
    plan: Plan,
    sets: Sequence[DataSet],
    drawn: Sequence[DataSet],
    kind: str,
    folder: Path,
) -> Repair:
    """`kind` says in words what the model is."""
    if not drawn:
        return replace(
            result, verdict="Not repaired: no shortcut was found that can safely be countered."
        )
    rows, path = _training_file(plan, sets, drawn), str(Path(result.out or "") / ROWS_FILE)
    are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]*", label) for label in rows.labels)
    write_jsonl((_record(row, rows, are_numbers) for row in rows.examples), folder / ROWS_FILE)
    own = sum(map(len, sets))
    counts = {"your rows": own, "counter-examples": len(rows) - own}
    verdict = (
        f"Not repaired yet: {kind} cannot be trained here. Train it again on the {len(rows):,} rows "
        f"of {path}, weighted by their {WEIGHT}, then compare the two with audit or evaluate."
    )
    return replace(result, verdict=verdict, rows_file=path, rows=counts)
