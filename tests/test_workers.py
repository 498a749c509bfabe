import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny
import torch

import unshortcut
from unshortcut.training.lower_layers import lower_layers_kept

ROWS = tiny.reviews(400, seed=4)


@pytest.fixture
def two_cores():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def test_parallel_batches_keep_the_order_and_the_callers_threads(sentiment, two_cores):
    model, seen = unshortcut.load(sentiment), set()
    model.network.register_forward_hook(
        lambda *_: seen.add((threading.get_ident(), torch.get_num_threads()))
    )
    together = tiny.probabilities(model, ROWS)
    assert threading.get_ident() not in dict(seen) and set(dict(seen).values()) == {1}
    assert (
        torch.get_num_threads() == ThreadPoolExecutor().submit(torch.get_num_threads).result() == 2
    )
    alone = torch.cat([tiny.probabilities(model, [row]) for row in ROWS[:40]])
    assert (threading.get_ident(), 2) in seen
    torch.testing.assert_close(together[:40], alone, atol=1e-5, rtol=0)


def test_kept_lower_layers_are_not_mixed_up_between_workers(sentiment, two_cores):
    model = unshortcut.load(sentiment)
    unshortcut.add_mixture(model.network, unshortcut.MixtureConfig(layers="top:1"))
    plain = tiny.probabilities(model, ROWS)
    with lower_layers_kept(model):
        for rows in (200, 400, 400):
            torch.testing.assert_close(
                tiny.probabilities(model, ROWS[:rows]), plain[:rows], atol=1e-5, rtol=0
            )
