"""Replayed training passes. Those that need a GPU run with CUDA_VISIBLE_DEVICES=0."""

import math

import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

import unshortcut
from unshortcut.models.architectures import ARCHITECTURES
from unshortcut.training import cuda_graphs

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@given(st.integers(1, 10**6))
def test_padding_adds_under_half_and_leaves_a_padded_size_alone(size):
    padded = cuda_graphs.padded_size(size)
    assert size <= padded < 1.5 * size
    assert cuda_graphs.padded_size(padded) == padded


@pytest.fixture
def replays_like_plain_passes(tmp_path, monkeypatch):
    """Trains with and without replays, compares every loss, and counts the replays."""
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda own: replays.append(replay(own)))

    def check(model, rows, tolerance=2e-3, **options):
        options = {"learning_rate": 3e-3, "epochs": 2, "batch_size": 7} | options
        replays.clear()
        replayed = unshortcut.train(model, rows, tmp_path / "replayed", **options)
        monkeypatch.setattr(cuda_graphs, "_PASSES_BEFORE_RECORDING", math.inf)
        plain = unshortcut.train(model, rows, tmp_path / "plain", **options)
        assert replayed.history.losses == pytest.approx(plain.history.losses, abs=tolerance)
        return len(replays)

    return check


def of_many_lengths():
    return [r | {"text": f"{r['text']} " * (1 + n % 9)} for n, r in enumerate(tiny.reviews(90))]


@needs_gpu
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
@pytest.mark.parametrize("head", ["SequenceClassification", "QuestionAnswering"])
def test_each_architecture(name, head, tmp_path, replays_like_plain_passes):
    rows = tiny.questions(60) if head == "QuestionAnswering" else of_many_lengths()
    replays = replays_like_plain_passes(tiny.save(tmp_path / "start", name, head=head), rows)
    assert bool(replays) == bool(ARCHITECTURES[name].plain_attention)


@needs_gpu
@pytest.mark.parametrize(
    "options",
    [
        {"batch_tokens": 128},
        {"method": "adapter", "train_head": True},
        {"layers": "top:1", "routing": "sequence", "dev_share": 0.1, "eval_every": 5},
        {"precision": "bfloat16", "tolerance": 0.05},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options(untrained, options, replays_like_plain_passes):
    assert replays_like_plain_passes(untrained, of_many_lengths(), **options)


@needs_gpu
def test_growing_a_mixture(untrained, tmp_path, replays_like_plain_passes):
    unshortcut.train(untrained, tiny.reviews(64), tmp_path / "old", learning_rate=1e-2)
    assert replays_like_plain_passes(tmp_path / "old", of_many_lengths(), add_experts=2)
