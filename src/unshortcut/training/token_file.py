"""Keeping a training set's tokens in a memory-mapped file."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from unshortcut.tasks.base import Item

_NOTHING = np.empty(0, dtype=np.int32)


def mapped(items: Iterable[Item], folder: Path) -> list[Item]:
    """The same items, with each window's ids in a file that goes away with them.

    `folder` is on the output's disk, since the system's temporary folder may be memory.
    """
    kept, ends = [], [0]
    with tempfile.TemporaryFile(dir=folder) as file:
        for item in items:
            kept.append(item)
            for window in item.windows:
                file.write(window.ids.data)
                ends.append(ends[-1] + len(window.ids))
                window.ids = _NOTHING
        if not kept:
            return kept
        file.flush()
        tokens = np.asarray(np.memmap(file, _NOTHING.dtype, "r"))
    for index, window in enumerate(window for item in kept for window in item.windows):
        window.ids = tokens[ends[index] : ends[index + 1]]
    return kept
