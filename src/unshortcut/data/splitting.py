"""Splits and samples. Rows that share a text stay on one side of a split."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from unshortcut.data.example import DataSet, Example, text_key
from unshortcut.errors import InputError
from unshortcut.progress import log


def shared_text_groups(data: DataSet) -> np.ndarray:
    """A group number for each row: rows joined by any shared text, or QA rows by passage."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes: dict[str, int] = {}
    keyed = [(e.context,) if data.has_answers else e.texts for e in data.examples]
    ends = np.array([[nodes.setdefault(text_key(t), len(nodes)) for t in row] for row in keyed])
    graph = coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, -1])), shape=(len(nodes),) * 2)
    groups: np.ndarray = connected_components(graph, directed=False)[1][ends[:, 0]]
    if ends.shape[1] == 2 and np.bincount(groups).max() > len(groups) / 2:
        # A few texts recur everywhere (one hypothesis for all rows): group by the varied side.
        return max(ends.T, key=lambda side: len(np.unique(side)))
    return groups


def split(data: DataSet, sizes: Sequence[int], seed: int) -> list[DataSet]:
    """Splits of about `sizes` rows, then the rest, which always keeps at least one group."""
    groups = shared_text_groups(data)
    counts = np.bincount(groups)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts))
    part_of = np.full(len(counts), len(sizes))
    part = filled = 0
    for group in order[:-1].tolist():
        while part < len(sizes) and filled >= sizes[part]:
            part, filled = part + 1, 0
        if part == len(sizes):
            break
        part_of[group] = part
        filled += int(counts[group])
    return [
        data.having(data.examples[i] for i in np.flatnonzero(part_of[groups] == number))
        for number in range(len(sizes) + 1)
    ]


def sample[T](items: Sequence[T], count: int | None, seed: int | str) -> list[T]:
    """Up to `count` items, in their first order."""
    if count is None or count >= len(items):
        return list(items)
    return [items[i] for i in sorted(random.Random(seed).sample(range(len(items)), count))]


def resampled[T](items: Sequence[T], weights: np.ndarray, draw: random.Random) -> list[T]:
    """As many items, each as often as its weight says, to within one. Equal weights change nothing."""
    edges = np.cumsum(weights) * len(items) / weights.sum()
    drawn = np.searchsorted(edges, np.arange(len(items)) + draw.uniform(0.001, 0.999))
    return [items[n] for n in drawn.tolist()]


def balance(
    examples: Sequence[Example], seed: int, most: int | None = None, ranked: bool = False
) -> list[Example]:
    """As many rows of each label as the rarest has, or `most`: at random, or if `ranked` the first."""
    by_label = defaultdict(list)
    for index, example in enumerate(examples):
        by_label[example.label].append(index)
    least = min(map(len, by_label.values()), default=0)
    least = min(least, most or least)
    kept = [
        i
        for rows in by_label.values()
        for i in (rows[:least] if ranked else sample(rows, least, seed))
    ]
    return [examples[i] for i in sorted(kept)]


def labels_in_turn(examples: Sequence[Example]) -> list[Example]:
    """One row of each label in turn, so that the first rows hold all there is of a rare one."""
    by_label = defaultdict(list)
    for example in examples:
        by_label[example.label].append(example)
    return [row for turn in zip_longest(*by_label.values()) for row in turn if row is not None]


def without_leaks(data: DataSet, held_out: Sequence[DataSet]) -> DataSet:
    """Drop the rows that stand in `held_out`, or share their source row with one that does."""
    seen = {
        key for other in held_out for row in other.examples for key in (row.key, row.source_key)
    }
    kept = [row for row in data.examples if not {row.key, row.source_key} & seen] if seen else None
    if kept is None or len(kept) == len(data):
        return data
    leaked = Counter({"a copy in held-out data": len(data) - len(kept)})
    return replace(data, examples=kept, empty_lists=(), skipped=data.skipped + leaked)


def leak_free(data: DataSet, held_out: Sequence[DataSet]) -> DataSet:
    """`without_leaks` for a training set, with the count reported."""
    kept = without_leaks(data, held_out)
    if not len(kept):
        raise InputError(f"Every row of {data.name} is also dev or test data. Give other rows.")
    if len(kept) < len(data):
        log.warning(f"{data.name}: left out {len(data) - len(kept):,} rows found in held-out data.")
    return kept
