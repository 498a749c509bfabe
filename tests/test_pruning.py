import pytest
import tiny
import torch

import unshortcut
from unshortcut.commands.export.pruning import prune
from unshortcut.data.reading import read
from unshortcut.models.architectures import ARCHITECTURES, layers_of


def widths(model, name="bert"):
    site = ARCHITECTURES[name].feed_forward_out
    return [layer.get_submodule(site).weight.shape[1] for layer in layers_of(model.network)]


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_copies_of_a_neuron_go_and_their_twins_take_over(name, tmp_path):
    """Each copy carries half of the signal, so dropping it without a refit would show."""
    network, names = tiny.network(name, head="QuestionAnswering"), ARCHITECTURES[name]
    with torch.no_grad():
        for layer in layers_of(network):
            rows = layer.get_submodule(names.feed_forward_in).weight.unflatten(0, (-1, 64))
            rows.copy_(torch.randn_like(rows[:, :16]).repeat(1, 4, 1) / 4)
            layer.get_submodule(names.feed_forward_out).weight.normal_(std=0.2)
        list(network.parameters())[-2].normal_(std=1)
    network.save_pretrained(tiny.save(tmp_path / "model", name, head="QuestionAnswering"))
    model = unshortcut.load(tmp_path / "model", device="cpu")
    items = model.encode(read(tiny.questions(30, seed=7)).examples)

    def shares():
        return torch.cat([torch.from_numpy(s[0]).softmax(0) for s in model.scores(items)])

    before = shares()
    assert prune(model, read(tiny.questions(150)), drift=0.01) > 0.6
    assert max(widths(model, name)) < 32
    assert (shares() - before).abs().sum() / before.sum() < 0.15


def test_a_drift_that_nothing_meets_leaves_the_model_as_it_was(sentiment):
    model, rows = unshortcut.load(sentiment, device="cpu"), tiny.reviews(150, seed=4)
    before = tiny.probabilities(model, rows)
    assert prune(model, read(rows), drift=-1) == 0
    assert tiny.probabilities(model, rows).equal(before)


def test_a_pruned_export_is_smaller_and_checked_against_the_whole_model(cli, sentiment, tmp_path):
    unshortcut.train(sentiment, tiny.reviews(64), tmp_path / "smoa")
    texts = [{"text": row["text"]} for row in tiny.reviews(400, seed=4)]
    typical = tiny.jsonl(tmp_path / "typical.jsonl", texts)
    check = tiny.jsonl(tmp_path / "check.jsonl", tiny.reviews(100, seed=3))
    command = ["export", tmp_path / "smoa", "--check", check, "--json", "--out"]
    whole = cli(*command, tmp_path / "whole").json()
    pruned = cli(*command, tmp_path / "pruned", "--prune", typical, "--tolerance", 2).json()
    assert whole["pruned"] == 0 < pruned["pruned"] < 0.5  # The last layer is left whole.
    assert pruned["megabytes"] < whole["megabytes"]
    assert pruned["logit_difference"] > 10 * whole["logit_difference"]

    for flags, message in [
        (["--prune", check], "is also dev or test data"),
        (["--prune", tiny.jsonl(tmp_path / "few.jsonl", texts[:30])], "needs 100 rows or more"),
        (["--prune", typical, "--drift", "nan"], "--drift is nan"),
    ]:
        refused = cli(*command, tmp_path / "refused", *flags)
        assert refused.status == 2 and message in refused.err
    with pytest.raises(unshortcut.InputError, match="--prune can cost accuracy"):
        unshortcut.export(sentiment, tmp_path / "refused", prune=typical)
    assert not (tmp_path / "refused").exists()
