"""What must hold on every architecture whose modules we hook."""

import os

import pytest
import tiny
import torch

import unshortcut
from unshortcut.commands import train as training
from unshortcut.models.architectures import ARCHITECTURES, layers_of
from unshortcut.models.first_token import skip_unread_tokens
from unshortcut.models.load import locate
from unshortcut.training import lower_layers
from unshortcut.training.prepare import prepare_model

ROWS = [
    *tiny.reviews(12, seed=5),
    {"text": "fine", "label": "positive"},
    {"text": "a poor film " * 30, "label": "negative"},
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """For each architecture: its backbone, and a mixture trained on it."""
    folders = {}
    for name in tiny.ARCHITECTURES + tiny.DECODERS:
        folder = tmp_path_factory.mktemp(name)
        backbone = tiny.save(folder / "backbone", name)
        unshortcut.train(
            backbone, tiny.reviews(96), folder / "smoa", learning_rate=1e-2, no_anchor=True
        )
        folders[name] = backbone, folder / "smoa"
    return folders


each = pytest.mark.parametrize("name", tiny.ARCHITECTURES + tiny.DECODERS)


@each
def test_a_fresh_mixture_changes_no_logit(name):
    network, inputs = (
        tiny.network(name, pad_token_id=1),
        tiny.tokenizer()([r["text"] for r in ROWS], padding=True, return_tensors="pt"),
    )
    before = network(**inputs).logits
    assert unshortcut.add_mixture(network)(**inputs).logits.equal(before)


@each
def test_batched_prediction_equals_a_plain_loop(name, trained):
    network, words = tiny.network(name), tiny.tokenizer()
    plain = torch.cat(
        [network(**words(row["text"], return_tensors="pt")).logits for row in ROWS]
    ).softmax(-1)
    torch.testing.assert_close(
        tiny.probabilities(unshortcut.load(trained[name][0]), ROWS), plain, atol=1e-5, rtol=0
    )


@each
def test_training_moves_the_output_and_switching_off_restores_it(name, trained):
    backbone, smoa = trained[name]
    before = tiny.probabilities(unshortcut.load(backbone), ROWS)
    assert (tiny.probabilities(unshortcut.load(smoa), ROWS) - before).abs().max() > 1e-3
    assert tiny.probabilities(unshortcut.load(smoa, strength=0), ROWS).equal(before)


@each
def test_a_new_head_leaves_the_encoder_as_it_was(name, trained):
    loaded = locate(trained[name][0]).network("ForSequenceClassification", ["a", "b"])
    for key, tensor in tiny.network(name).base_model.named_parameters():
        assert loaded.base_model.get_parameter(key).equal(tensor), key


@each
def test_bfloat16_trains_and_stays_near_float32(name, trained, tmp_path):
    unshortcut.train(
        trained[name][0], ROWS, tmp_path / "out", precision="bfloat16", epochs=1, no_anchor=True
    )
    ours, theirs = (
        tiny.probabilities(unshortcut.load(tmp_path / "out", precision=p), ROWS)
        for p in ("bfloat16", "float32")
    )
    assert 0 < (ours - theirs).abs().max() < 0.1


def test_bfloat16_bounds_the_kernel_caches_unless_the_user_has(trained, monkeypatch):
    monkeypatch.setattr(os, "environ", {"LRU_CACHE_CAPACITY": "500"})
    unshortcut.load(trained["bert"][0], precision="float32")
    assert "ONEDNN_PRIMITIVE_CACHE_CAPACITY" not in os.environ
    unshortcut.load(trained["bert"][0], precision="bfloat16")
    assert os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "32"
    assert os.environ["LRU_CACHE_CAPACITY"] == "500"


@each
def test_kept_lower_layers_run_once_and_change_no_result(name, trained, tmp_path, monkeypatch):
    rows_run = []

    def counting(*arguments, **options):
        model = prepare_model(*arguments, **options)
        site = layers_of(model.network)[0].get_submodule(ARCHITECTURES[name].feed_forward_in)
        site.register_forward_pre_hook(lambda _, inputs: rows_run.append(len(inputs[0])))
        return model

    monkeypatch.setattr(training, "prepare_model", counting)
    options = {
        "layers": "top:1",
        "epochs": 3,
        "batch_size": 4,
        "learning_rate": 1e-2,
        "no_anchor": True,
    }
    kept = unshortcut.train(trained[name][0], ROWS, tmp_path / "kept", **options)
    assert sum(rows_run) == len(ROWS)
    monkeypatch.setattr(lower_layers, "MOST_BYTES", 0)
    again = unshortcut.train(trained[name][0], ROWS, tmp_path / "again", **options)
    assert sum(rows_run) == 4 * len(ROWS)
    assert kept.history.losses == pytest.approx(again.history.losses, abs=1e-4)


@each
@pytest.mark.parametrize("attention", ["eager", None])
def test_skipping_unread_tokens_changes_no_logit_or_gradient(name, attention):
    inputs = tiny.tokenizer()([r["text"] for r in ROWS], padding=True, return_tensors="pt")
    found = []
    for skips in (False, True):
        network = tiny.network(name, pad_token_id=1)
        if attention:
            network.set_attn_implementation(attention)
        for key, weight in network.named_parameters():
            if key.endswith("bias"):  # They start at zero, which would hide a dropped one.
                torch.nn.init.normal_(weight, std=0.2)
        if skips:
            skip_unread_tokens(network)
        logits = network(**inputs).logits
        logits.square().sum().backward()
        found.append((logits, network.get_input_embeddings().weight.grad))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)
