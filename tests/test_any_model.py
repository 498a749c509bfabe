"""Models as teams have them: in memory, as peft folders, with one logit, of any architecture."""

import copy

import onnx
import peft
import pyarrow
import pytest
import tiny
import torch
import transformers

import unshortcut
from unshortcut import InputError

ROWS = [row | {"text": row["text"] + " then" * n} for n, row in enumerate(tiny.reviews(12, 5))]


def plain_loop(network, words=None):
    words = words or tiny.tokenizer()
    with torch.no_grad():
        ids = (words(row["text"], return_tensors="pt")["input_ids"] for row in ROWS)
        return torch.cat([network(input_ids=own).logits for own in ids])


def assert_answers(model, expected, **options):
    found = tiny.probabilities(unshortcut.load(model, **options), ROWS)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("albert", {"embedding_size": 16}),
        ("fnet", {}),  # It mixes every position, whatever the mask says.
        ("opt", {"ffn_dim": 64, "word_embed_proj_dim": 32}),
        ("gpt2", {"pad_token_id": 2}),
    ],
)
def test_an_architecture_with_no_entry_of_ours_predicts_and_trains(name, changes, tmp_path):
    start = tiny.save(tmp_path / "start", name, **changes)
    before = plain_loop(tiny.network(name, **changes)).softmax(1)
    assert_answers(start, before)
    options = {"method": "lora", "learning_rate": 1e-2, "no_anchor": True}
    unshortcut.train(start, ROWS, tmp_path / "out", **options)
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    assert (plain_loop(stock).softmax(1) - before).abs().max() > 1e-2
    assert_answers(tmp_path / "out", plain_loop(stock).softmax(1))


def test_one_logit_is_a_binary_classifier_and_stays_one(tmp_path):
    start = tiny.save(tmp_path / "start", labels=["positive"])
    yes = plain_loop(tiny.network(labels=["positive"])).sigmoid()
    assert_answers(start, torch.cat([1 - yes, yes], 1))
    rows = tiny.reviews(400)
    options = {"method": "full", "learning_rate": 3e-3, "epochs": 8, "no_anchor": True}
    unshortcut.train(start, rows, tmp_path / "out", **options)
    assert unshortcut.evaluate(tmp_path / "out", rows).overall.metrics["balanced_accuracy"] > 85
    assert transformers.AutoConfig.from_pretrained(tmp_path / "out").id2label == {0: "positive"}


def test_a_regression_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="regression"):
        unshortcut.load(tiny.save(tmp_path, labels=["score"], problem_type="regression"))


@pytest.mark.parametrize("head", ["", "SequenceClassification"])
def test_a_peft_folder_loads_as_it_is_and_merges(head, tmp_path):
    base = transformers.AutoModelForSequenceClassification.from_pretrained(
        tiny.save(tmp_path / "base", head=head), num_labels=2
    )
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    adapted = peft.get_peft_model(base, settings).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    expected = plain_loop(adapted).softmax(1)
    unshortcut.export(tmp_path / "adapter", tmp_path / "plain", format="transformers")
    for model in (tmp_path / "adapter", tmp_path / "plain", (adapted, tiny.tokenizer())):
        assert_answers(model, expected)
    assert plain_loop(adapted).softmax(1).equal(expected)


@pytest.mark.parametrize("form", ["pair", "keyword", "pipeline"])
def test_a_model_in_memory_goes_through_every_function_unchanged(form, leaning, tmp_path):
    pipeline = transformers.pipeline("text-classification", str(leaning))
    network, words = pipeline.model.train(), pipeline.tokenizer
    weights, config = copy.deepcopy(network.state_dict()), network.config.to_dict()
    model = {"pair": (network, words), "keyword": network, "pipeline": pipeline}[form]
    extra, rows = {"tokenizer": words} if form == "keyword" else {}, tiny.reviews(200, cue=0.9)
    assert list(unshortcut.predict(model, ROWS, **extra)) == list(unshortcut.predict(leaning, ROWS))
    assert (
        unshortcut.evaluate(model, rows, baseline=leaning, **extra)
        .overall.differences["accuracy"]
        .value
        == 0
    )
    assert unshortcut.audit(rows, model, probe_rows=10, **extra).probes
    unshortcut.train(model, rows, tmp_path / "trained", method="full", epochs=1, **extra)
    assert unshortcut.repair(
        model, rows, tmp_path / "out", counter="walnut", budget=2000, **extra
    ).tried
    unshortcut.export(model, tmp_path / "plain", format="transformers", **extra)
    assert network.training and network.config.to_dict() == config
    assert network.state_dict().keys() == weights.keys()
    assert all(own.equal(weights[name]) for name, own in network.state_dict().items())
    assert not any(part._forward_pre_hooks for part in network.modules())


def test_predictions_may_be_a_list_or_a_frame(sentiment):
    said = list(unshortcut.predict(sentiment, ROWS))
    labels = [own.label for own in said]
    expected = unshortcut.evaluate(sentiment, ROWS).overall.metrics["accuracy"]
    for given in (said, labels, pyarrow.table({"predicted": labels}).to_pandas()):
        assert (
            unshortcut.evaluate(None, ROWS, predictions=given).overall.metrics["accuracy"]
            == expected
        )
        against = unshortcut.evaluate(sentiment, ROWS, baseline=given).overall
        assert against.differences["accuracy"].value == 0
    with pytest.raises(InputError, match="11 rows and no ids"):
        unshortcut.evaluate(None, ROWS, predictions=labels[1:])


def test_predictions_may_be_probabilities_in_any_form(sentiment):
    shares, names = tiny.probabilities(unshortcut.load(sentiment), ROWS), ["negative", "positive"]
    expected = unshortcut.evaluate(sentiment, ROWS).overall.metrics
    piped = transformers.pipeline("text-classification", str(sentiment), top_k=None)
    frame = pyarrow.table(dict(zip(names, shares.T.tolist(), strict=True))).to_pandas()
    for given, options in [
        *((own, {"model_labels": names}) for own in (shares, shares.numpy(), shares[:, 1])),
        *((own, {}) for own in (frame, piped([row["text"] for row in ROWS]))),
    ]:
        found = unshortcut.evaluate(None, ROWS, predictions=given, **options).overall.metrics
        assert found == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="model_labels"):
        unshortcut.evaluate(None, ROWS, predictions=shares)


def test_predictions_beside_the_data_are_matched_by_text_and_never_taken_from_the_gold():
    said = ["positive", *(row["label"] for row in ROWS[1:])]
    rows = [row | {"prediction": own} for row, own in zip(ROWS, said, strict=True)][::-1]
    found = unshortcut.evaluate(None, ROWS, predictions=rows).overall
    assert found.metrics["accuracy"] == pytest.approx(100 * 11 / 12)
    unclear = [row | {"model_output": own} for row, own in zip(ROWS, said, strict=True)]
    with pytest.raises(InputError, match="either 'label' or 'model_output'"):
        unshortcut.evaluate(None, ROWS, predictions=unclear)


def test_one_logit_scores_alike_as_a_model_as_predictions_and_as_a_graph(tmp_path):
    model = tiny.save(tmp_path / "m", labels=["positive"])
    unshortcut.predict(model, ROWS, out=tmp_path / "said.jsonl")
    unshortcut.export(model, tmp_path / "onnx")
    found = [
        unshortcut.evaluate(model, ROWS),
        unshortcut.evaluate(None, ROWS, predictions=tmp_path / "said.jsonl"),
        unshortcut.evaluate(tmp_path / "onnx", ROWS),
    ]
    assert (
        len({(own.overall.metrics["accuracy"], round(own.overall.metrics["auc"])) for own in found})
        == 1
    )
    graph = onnx.load(tmp_path / "onnx" / "model.onnx").graph
    assert graph.output[0].type.tensor_type.shape.dim[1].dim_value == 2
    unshortcut.export(
        tiny.save(model, labels=["LABEL_0"]), tmp_path / "plain", format="transformers"
    )
    assert transformers.AutoConfig.from_pretrained(tmp_path / "plain").id2label == {0: "LABEL_0"}


def test_a_pipelines_own_settings_hold(untrained):
    settings = {"function_to_apply": "sigmoid", "truncation": True, "max_length": 16, "top_k": None}
    piped = transformers.pipeline("text-classification", str(untrained), **settings)
    said = piped([row["text"] for row in ROWS])
    assert_answers(
        piped,
        torch.tensor([[o["score"] for o in sorted(own, key=lambda o: o["label"])] for own in said]),
    )
    network = tiny.network(labels=["other", "entailment"], label2id={"other": 0, "entailment": 1})
    with pytest.raises(InputError, match="zero-shot"):
        unshortcut.load(
            transformers.pipeline("zero-shot-classification", network, tokenizer=tiny.tokenizer())
        )
