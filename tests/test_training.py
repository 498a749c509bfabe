import json
import math

import pytest
import tiny
import torch
from safetensors.torch import load_file

import unshortcut
from unshortcut import InputError
from unshortcut.data.reading import read
from unshortcut.tasks.base import Item
from unshortcut.training.targets import weigh

TRAIN, TEST = tiny.reviews(400), tiny.reviews(100, seed=1)
FLIPPED = [
    row | {"label": "negative" if row["label"] == "positive" else "positive"}
    for row in tiny.reviews(100, seed=2)
]


def accuracy(model, rows=TEST, **options):
    return unshortcut.evaluate(model, rows, **options).overall.metrics["accuracy"]


@pytest.mark.parametrize(
    ("method", "rate"), [("smoa", 1e-2), ("adapter", 1e-2), ("lora", 1e-2), ("full", 3e-3)]
)
def test_each_method_learns_from_a_new_head(method, rate, sentiment, tmp_path):
    renamed = [
        row | {"label": {"positive": "a", "negative": "b"}[row["label"]]} for row in TRAIN + TEST
    ]
    unshortcut.train(
        sentiment, renamed[:400], tmp_path / "out", method=method, learning_rate=rate, new_head=True
    )
    assert accuracy(tmp_path / "out", renamed[400:]) > 85


def test_the_backbone_stays_bit_identical(untrained, tmp_path):
    unshortcut.train(untrained, TRAIN[:64], tmp_path / "out")
    trained = dict(unshortcut.load(tmp_path / "out").network.named_parameters())
    assert all(trained[name].equal(tensor) for name, tensor in tiny.network().named_parameters())


def test_the_best_epoch_is_saved_and_training_stops_early(sentiment, tmp_path):
    history = unshortcut.train(
        sentiment,
        FLIPPED,
        tmp_path / "out",
        dev=TEST,
        no_anchor=True,
        epochs=30,
        learning_rate=1e-2,
        patience=6,
    ).history
    scores = list(history.dev_scores.values())
    assert len(scores) < 30 and scores[-1] < max(scores) - 20
    assert accuracy(tmp_path / "out") == pytest.approx(max(scores))


def test_a_float16_checkpoint_trains(tmp_path):
    tiny.network().half().save_pretrained(tiny.save(tmp_path / "start"))
    losses = unshortcut.train(
        tmp_path / "start", TRAIN[:64], tmp_path / "out", method="full"
    ).history.losses
    assert torch.tensor(losses).isfinite().all()


@pytest.mark.parametrize("option", [{"batch_tokens": 40}, {"gradient_checkpointing": True}])
def test_padding_accumulation_and_checkpointing_change_no_loss(option, untrained, tmp_path):
    rows = [row | {"text": row["text"] + " now" * (n % 9)} for n, row in enumerate(TRAIN[:96])]
    losses = [
        unshortcut.train(
            untrained, rows, tmp_path / str(n), precision="float32", **options
        ).history.losses
        for n, options in enumerate([{}, option])
    ]
    assert losses[0] == pytest.approx(losses[1], abs=1e-4)


def test_non_x_rows_train_a_model_with_more_classes(nli, tmp_path):
    rows = [
        row | {"label": "non-entailment" if row["label"] == "entailment" else "entailment"}
        for row in tiny.pairs(300)
    ]
    unshortcut.train(nli, rows, tmp_path / "out", learning_rate=1e-2, epochs=5, no_anchor=True)
    assert accuracy(nli, rows) < 20 and accuracy(tmp_path / "out", rows) > 85


def test_an_anchor_keeps_ordinary_answers(sentiment, tmp_path):
    odd = (
        [{"text": row["text"] + " in oslo", "label": "positive"} for row in TRAIN[:200:2]]
        + TRAIN[1:2]
        + TRAIN[:1]
    )
    for name, anchor in (("free", None), ("anchored", [{"text": row["text"]} for row in TRAIN])):
        unshortcut.train(
            sentiment,
            odd,
            tmp_path / name,
            anchor=anchor,
            no_anchor=not anchor,
            learning_rate=1e-2,
            epochs=6,
        )
    before = tiny.probabilities(unshortcut.load(sentiment), TEST)
    free, anchored = (
        (tiny.probabilities(unshortcut.load(tmp_path / name), TEST) - before).abs().mean()
        for name in ("free", "anchored")
    )
    assert anchored < 0.7 * free


def test_each_set_weighs_alike_whatever_its_size():
    example = read(TRAIN[:1]).examples[0]
    sets = [[Item(example, []) for _ in range(size)] for size in (2, 6, 4)]
    weigh(sets, [1, 1, 2], pooled=False)
    assert [sum(item.weight for item in items) for items in sets] == pytest.approx([3, 3, 6])


@pytest.mark.parametrize("objective", ["product", "reweight", "focal", "confidence"])
def test_an_objective_leans_less_on_what_a_bag_of_words_knows(objective, sentiment, tmp_path):
    def confidence(name):
        unshortcut.train(sentiment, TRAIN, tmp_path / name, objective=name, learning_rate=1e-2)
        return tiny.probabilities(unshortcut.load(tmp_path / name), TEST).max(1).values.mean()

    assert confidence(objective) < confidence("plain") - 0.02


def test_growing_a_mixture_leaves_the_old_experts_alone(sentiment, tmp_path):
    unshortcut.train(sentiment, TRAIN[:64], tmp_path / "old", width=4)
    grown = unshortcut.train(
        tmp_path / "old",
        FLIPPED,
        tmp_path / "new",
        add_experts=2,
        anchor=TRAIN[:64],
        learning_rate=1e-2,
    )
    old, new = (load_file(tmp_path / name / "weights.safetensors") for name in ("old", "new"))
    assert all(
        new[name][:12].equal(tensor[:12]) and len(new[name]) == 25 for name, tensor in old.items()
    )
    assert len(grown.history.losses) == 2 * math.ceil(sum(grown.rows.values()) / 16)
    # At each of 4 sites: 2 experts of width 4 on 32 channels, and a gate over 5.
    assert grown.trainable_parameters == 4 * (2 * (4 * 33 + 5 * 32) + 5 * 33)
    on, off = (
        tiny.probabilities(unshortcut.load(tmp_path / "new", switch_off=s), TEST)
        for s in (None, "3,4")
    )
    assert (on - off).abs().max() > 1e-3


def test_two_processes_give_the_result_of_one(untrained, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", TRAIN[:97])
    printed = json.loads(
        tiny.on_two_processes("train", untrained, data, "--out", tmp_path / "two", "--json")
    )
    one = unshortcut.train(untrained, data, tmp_path / "one", precision="float32")
    assert printed["history"]["losses"] == pytest.approx(one.history.losses, abs=1e-4)
    torch.testing.assert_close(
        *(tiny.probabilities(unshortcut.load(tmp_path / n), TEST) for n in ("one", "two")),
        atol=1e-3,
        rtol=0,
    )


def test_growing_keeps_a_trained_head_and_the_number_of_kept_experts(sentiment, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    unshortcut.train(sentiment, TRAIN[:32], old, experts=2, top_k=3, train_head=True)
    unshortcut.train(old, FLIPPED[:32], new, add_experts=2, no_anchor=True)
    before, after = (load_file(folder / "weights.safetensors") for folder in (old, new))
    head = [name for name in before if "mixture" not in name]
    assert head and all(after[name].equal(before[name]) for name in head)
    assert unshortcut.load(new).spec.mixture.top_k == 2
    with pytest.raises(InputError, match="Unknown options"):
        unshortcut.train(old, TRAIN[:32], tmp_path / "off", switch_off="0")


def test_routes_tell_sets_apart_and_ignore_padding(untrained, tmp_path, cli):
    unshortcut.train(untrained, TRAIN[:64], tmp_path / "m")
    sets = {"a": [{"text": "anna lives in " + "oslo " * n} for n in range(40)], "b": TEST}
    padded, alone = (
        unshortcut.routes(tmp_path / "m", sets, batch_tokens=n, precision="float32")
        for n in (4096, 16)
    )
    for ours, theirs in zip(padded.sites, alone.sites, strict=True):
        assert ours.usage["a"] == pytest.approx(theirs.usage["a"]) and sum(
            ours.usage["a"]
        ) == pytest.approx(100)
    assert any(site.specialisation > 3 * site.shuffled for site in padded.sites)
    assert "Expert 2" in cli("routes", tmp_path / "m", tiny.jsonl(tmp_path / "d.jsonl", TEST)).out
    with pytest.raises(InputError, match="routes nothing"):
        unshortcut.routes(untrained, TEST)


def test_dev_rows_never_anchor(sentiment, tmp_path):
    rows = unshortcut.train(
        sentiment, TRAIN[:100], tmp_path / "out", anchor=TRAIN[:100], dev_share=0.2
    ).rows
    assert rows == {"data": 80, "data (anchor)": 80}


def test_counter_examples_need_an_anchor_or_ordinary_rows(sentiment, nli, tmp_path):
    grammar = unshortcut.build("grammar", tiny.pairs(30), rows=40).data
    for model, data in ((sentiment, FLIPPED), (nli, grammar)):
        with pytest.raises(InputError, match="Add --anchor DATA"):
            unshortcut.train(model, data, tmp_path / "out")
    typos = unshortcut.build("typo", TRAIN[:40]).data
    for name, data in (("mixed", [TEST, FLIPPED]), ("augmented", typos)):
        assert unshortcut.train(sentiment, data, tmp_path / name, epochs=1).history.losses


def test_the_checkpoint_is_chosen_by_balanced_accuracy(sentiment, tmp_path):
    dev = tiny.reviews(400, seed=1, every=40)
    rows = [row | {"label": "negative"} for row in TRAIN[:200]] + TRAIN[201:202]
    history = unshortcut.train(
        sentiment,
        rows,
        tmp_path / "out",
        dev=dev,
        no_anchor=True,
        eval_every=1,
        patience=99,
        learning_rate=2e-2,
    ).history
    metrics = unshortcut.evaluate(tmp_path / "out", dev).overall.metrics
    assert list(history.dev_scores.values())[-1] < 0  # One answer for all, with 97.5% accuracy.
    assert metrics["balanced_accuracy"] == pytest.approx(max(history.dev_scores.values()))
    assert metrics["worst_class_recall"] > 70


def test_dropout_follows_the_seed(sentiment, tmp_path):
    first_losses = [
        unshortcut.train(
            sentiment, TRAIN[:2], tmp_path / name, method="full", epochs=1, seed=seed
        ).history.losses[0]
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    ]
    assert first_losses[0] == first_losses[1] != pytest.approx(first_losses[2], rel=1e-3)
