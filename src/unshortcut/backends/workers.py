"""Threads in which torch keeps to one core."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch


@cache
def _started(count: int, process: int) -> ThreadPoolExecutor:
    """`process` is part of the key, as a fork leaves the threads behind."""
    pool, everyone = ThreadPoolExecutor(count, "unshortcut"), threading.Barrier(count)

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first call adopts the default, so it must come first.
        torch.set_num_threads(1)
        everyone.wait()

    list(pool.map(use_one_core, range(count)))
    torch.set_num_threads(count)  # The calls above also set the default for new threads.
    return pool


def workers() -> ThreadPoolExecutor:
    """As many single-core threads as the caller has cores."""
    return _started(torch.get_num_threads(), os.getpid())
