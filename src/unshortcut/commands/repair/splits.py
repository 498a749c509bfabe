"""The token budget, and the rows that a repair never trains on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from unshortcut.backends.base import Predictor
from unshortcut.commands.repair.options import RepairOptions
from unshortcut.commands.repair.setup import Inputs
from unshortcut.data.example import DataSet
from unshortcut.data.splitting import leak_free, sample, split, without_leaks
from unshortcut.errors import InputError
from unshortcut.evaluation.results import pool
from unshortcut.progress import log

FEWEST_ROWS = 50
_MOST_ROWS = 100_000
_MOST_HELD_OUT = 0.15
_ROWS_OF_THE_RAREST, _MOST_GROWTH = 40, 4
# Weights times tokens that two plain CPU cores train in about nine minutes.
_WORK = 1.9e13


@dataclass(frozen=True)
class Splits:
    """Split by shared text before anything is generated."""

    train: DataSet
    dev: DataSet
    """Chooses the shortcuts, the checkpoint and the strength."""
    test: DataSet
    """Only reported."""
    verified: bool
    """Whether `dev` and `test` come from outside the backbone's training file."""
    budget: int
    row_tokens: float
    counter_sets: Mapping[str, Sequence[DataSet]] = field(default_factory=dict)
    """The parts of the user's own counter-examples, by the same three names."""

    @property
    def probe_rows(self) -> int:
        return max(100, int(0.02 * self.budget / self.row_tokens))


def _default_budget(model: Predictor) -> int:
    """Set by the model's size, not by the clock, so that every machine gets the same result."""
    return int(round(min(max(_WORK / max(model.layer_parameters, 1), 300_000), 600_000), -4))


def _unseen_dev(dev: Sequence[DataSet], sets: Sequence[DataSet]) -> list[DataSet]:
    """The dev rows that are not training rows. A file that is mostly a copy verifies nothing."""
    unseen = []
    for given in dev:
        kept = without_leaks(given, sets)
        if copied := len(given) - len(kept):
            outcome = "it is not used" if len(kept) < copied else "they are left out"
            log.warning(f"{given.name}: {copied:,} rows are training rows, so {outcome}.")
        unseen += [kept] * (len(kept) >= copied)
    return unseen


def _split_ordinary(
    model: Predictor, sets: Sequence[DataSet], dev: Sequence[DataSet], budget: int, seed: int
) -> Splits:
    named = [
        s.having(
            replace(e, meta={**e.meta, "source_key": e.source_key}, origin=s.name)
            for e in sample(s.distinct().examples, _MOST_ROWS, seed)
        )
        for s in sets
    ]
    rows = pool(named).numbered()
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"repair needs {FEWEST_ROWS} distinct rows or more to hold some out, and has {len(rows)}."
        )
    row_tokens = fmean(model.sizes(sample(rows.examples, 300, seed)))
    wanted = max(200, int(0.11 * budget / row_tokens))
    # Scores are class-balanced, so their noise is set by the rarest label.
    counts = Counter(label for row in rows.examples for label in row.gold_labels)
    rarest = min(counts.values(), default=len(rows)) / len(rows)
    wanted = max(wanted, min(int(_ROWS_OF_THE_RAREST / rarest), _MOST_GROWTH * wanted))
    if dev:
        given = pool(dev).distinct().numbered()
        held = split(given, [len(given) // 2], seed)
    else:
        *held, rows = split(rows, [min(wanted, int(_MOST_HELD_OUT * len(rows)))] * 2, seed)
    if not all(map(len, held)):
        raise InputError("Too few rows have texts of their own to hold out two parts. Give more.")
    chosen, reported = (
        part.having(sample(part.examples, 2 * wanted if dev else wanted, seed), "ordinary rows")
        for part in held
    )
    return Splits(
        rows.having(rows.examples, "training rows"), chosen, reported, bool(dev), budget, row_tokens
    )


def hold_out(model: Predictor, inputs: Inputs, options: RepairOptions) -> Splits:
    dev = [leak_free(rows, inputs.tests) for rows in _unseen_dev(inputs.dev, inputs.train)]
    sets = [leak_free(rows, dev + inputs.tests) for rows in inputs.train]
    splits = _split_ordinary(
        model, sets, dev, options.budget or _default_budget(model), options.seed
    )
    own = [
        leak_free(rows, [*dev, *inputs.tests, splits.dev, splits.test])
        for rows in inputs.counter_sets
    ]
    parts = [
        split(rows, [min(splits.probe_rows, len(rows) // 10)] * 2, options.seed) for rows in own
    ]
    by_side = {
        side: [each[number] for each in parts if len(each[number])]
        for number, side in enumerate(("dev", "test", "train"))
    }
    train = leak_free(splits.train, by_side["dev"] + by_side["test"])
    return replace(splits, train=train, counter_sets=by_side)
