"""The token budget, and the rows that a repair never trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample, split
from unshortcut.errors import InputError
from unshortcut.evaluation.results import pool
from unshortcut.models.architectures import layers_of
from unshortcut.runtime.model import Model

FEWEST_ROWS = 50
_MOST_ROWS = 100_000
_MOST_HELD_OUT = 0.15
# Weights times tokens that two plain CPU cores train in about nine minutes.
_WORK = 1.9e13


@dataclass
class Parts:
    """Split by shared text before anything is generated."""

    train: DataSet
    dev: DataSet
    """Chooses the shortcuts, the checkpoint and the strength."""
    test: DataSet
    """Only reported."""
    verified: bool
    """Whether the user vouched that the backbone has not seen `dev` and `test`."""
    budget: int
    row_tokens: float

    @property
    def probe_rows(self) -> int:
        return max(100, int(0.02 * self.budget / self.row_tokens))


def default_budget(model: Model) -> int:
    """Set by the model's size, not by the clock, so that every machine gets the same result."""
    weights = sum(p.numel() for p in layers_of(model.network).parameters() if not p.requires_grad)
    return int(round(min(max(_WORK / weights, 300_000), 600_000), -4))


def hold_out(
    model: Model, sets: Sequence[DataSet], dev: Sequence[DataSet], budget: int, seed: int
) -> Parts:
    named = [
        s.having(
            replace(e, meta={"set": s.name, "source_key": e.source_key})
            for e in sample(s.examples, _MOST_ROWS, seed)
        )
        for s in sets
    ]
    rows = pool(named).numbered()
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"repair needs {FEWEST_ROWS} rows or more to hold some out, and has {len(rows)}."
        )
    row_tokens = fmean(item.size for item in model.encode(sample(rows.examples, 300, seed)))
    wanted = max(200, int(0.11 * budget / row_tokens))
    if dev:
        given = pool(dev).numbered()
        held = split(given, [len(given) // 2], seed)
    else:
        *held, rows = split(rows, [min(wanted, int(_MOST_HELD_OUT * len(rows)))] * 2, seed)
    if not all(map(len, held)):
        raise InputError("Too few rows have texts of their own to hold out two parts. Give more.")
    chosen, reported = (
        part.having(sample(part.examples, 2 * wanted if dev else wanted, seed), "ordinary rows")
        for part in held
    )
    return Parts(
        rows.having(rows.examples, "training rows"), chosen, reported, bool(dev), budget, row_tokens
    )
