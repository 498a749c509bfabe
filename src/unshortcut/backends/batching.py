"""Batches of near-equal length, so that almost no work is spent on padding."""

from collections.abc import Iterator, Sequence

import numpy as np

from unshortcut.tasks.base import Window

_WORTH_A_PASS = 96  # Tokens of padding that cost about as much as starting another pass.


def by_token_budget(
    lengths: Sequence[int], budget: int, may_pad: bool, rows: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """Indices, longest first, in groups that fit `budget` once padded. `rows`: windows in each."""
    group: list[int] = []
    count = padding = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        own = rows[index] if rows else 1
        if group:
            longest = lengths[group[0]]
            padding += own * (longest - lengths[index])
            if (count + own) * longest > budget or padding > may_pad * max(
                _WORTH_A_PASS, budget // 16
            ):
                yield group
                group, count, padding = [], 0, 0
        group.append(index)
        count += own
    if group:
        yield group


def collate(windows: Sequence[Window], pad_id: int, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Pad on the right, and give the network the inputs in `names`."""
    shape = (len(windows), max(len(window.ids) for window in windows))
    ids = np.full(shape, pad_id, dtype=np.int64)
    mask, types = np.zeros((2, *shape), dtype=np.int64)
    for row, window in enumerate(windows):
        length = len(window.ids)
        ids[row, :length], mask[row, :length] = window.ids, 1
        types[row, : len(window.types)] = np.frombuffer(window.types, np.uint8)
    domain = np.array([window.domain for window in windows])
    arrays = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types, "domain": domain}
    return {name: arrays[name] for name in names}
