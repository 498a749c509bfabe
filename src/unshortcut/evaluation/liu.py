"""The columns of Liu et al.'s 2020 NLI benchmark, from a file sliced by its `split` column."""

from collections.abc import Sequence
from statistics import fmean

from unshortcut.data.columns import column_key
from unshortcut.data.example import DataSet
from unshortcut.evaluation.results import Result

_COLUMNS = {
    "PI-CD": ["picd"], "PI-SP": ["pisp"], "IS-SD": ["issd"], "IS-CS": ["iscs"], "LI-LI": ["lili"],
    "LI-TS": ["lits"], "ST": ["stwo", "stne", "stlm", "stse"],
}  # fmt: skip


def is_liu_file(data: DataSet) -> bool:
    return data.fields == ("prem", "hypo") and "split" in data.examples[0].meta


def liu_columns(splits: Sequence[Result]) -> dict[str, float]:
    """Each column that is complete, and their unweighted average if all seven are."""
    accuracy = {column_key(part.data): part.metrics["accuracy"] for part in splits}
    columns = {
        name: fmean(accuracy[part] for part in parts)
        for name, parts in _COLUMNS.items()
        if accuracy.keys() >= set(parts)
    }
    return columns | ({"average": fmean(columns.values())} if len(columns) == 7 else {})
