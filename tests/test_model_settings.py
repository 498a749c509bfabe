"""A checkpoint's own settings are followed, or refused where they contradict each other."""

import io
import json

import pytest
import sentencepiece
import tiny

import unshortcut
from unshortcut import InputError
from unshortcut.data.example import Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import RowStream

TEXTS = [row["text"] for row in tiny.reviews(4)]
NAMES, BARE = ["negative", "positive"], ["LABEL_0", "LABEL_1"]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def without_tokenizer(folder, *arguments, **options):
    tiny.network(*arguments, **options).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("labels", "label2id", "expected"),
    [
        (BARE, {"positive": 1, "negative": 0}, NAMES),
        (BARE, {"0": 0, "1": 1}, BARE),
        (NAMES, {"LABEL_0": 0, "LABEL_1": 1}, NAMES),
        (NAMES, {"NEGATIVE": "0", "POSITIVE": "1"}, NAMES),
        (NAMES, {"negative": 0, "neutral": 1, "positive": 2}, NAMES),
    ],
)
def test_labels_come_from_the_list_that_has_them(labels, label2id, expected, tmp_path):
    edit(tiny.save(tmp_path, labels=labels) / "config.json", label2id=label2id)
    assert unshortcut.load(tmp_path).spec.labels == expected


def test_contradicting_labels_are_refused_until_the_user_names_them(tmp_path):
    start = tiny.save(tmp_path / "start", labels=NAMES[::-1])
    edit(start / "config.json", label2id={"NEG": 0, "POS": 1})
    with pytest.raises(InputError, match="--model-labels NEG,POS"):
        unshortcut.load(start)
    unshortcut.train(start, tiny.reviews(16), tmp_path / "out", model_labels="negative,positive")
    unshortcut.export(start, tmp_path / "onnx", model_labels="negative,positive")
    for name in ("out", "onnx"):
        assert unshortcut.load(tmp_path / name).spec.labels == NAMES
    config = json.loads((tmp_path / "onnx" / "config.json").read_text())
    assert list(config["id2label"].values()) == sorted(config["label2id"]) == NAMES


@pytest.mark.parametrize(
    ("saved", "model", "expected"),
    [
        (20, {}, 20),
        (700, {"max_position_embeddings": 1024}, 700),
        (int(1e30), {"max_position_embeddings": 1024}, 512),
        (400, {"architecture": "roberta"}, 398),
        (700, {"architecture": "deberta-v2", "position_biased_input": False}, 700),
        (64, {"head": "QuestionAnswering"}, 64),
        (400, {"head": "QuestionAnswering"}, 384),
    ],
)
def test_the_saved_length_limit_is_followed(saved, model, expected, tmp_path):
    edit(tiny.save(tmp_path, **model) / "tokenizer_config.json", model_max_length=saved)
    loaded, rows = unshortcut.load(tmp_path), [("where", "the film " * 500)]
    (item,) = loaded.encode(list(RowStream(rows, ReadOptions())))
    assert item.length == expected and len(loaded.predict(rows)) == 1


def test_a_trained_or_exported_model_keeps_the_saved_limit(tmp_path):
    edit(tiny.save(tmp_path / "start") / "tokenizer_config.json", model_max_length=20)
    unshortcut.train(tmp_path / "start", tiny.reviews(16), tmp_path / "out")
    unshortcut.export(tmp_path / "out", tmp_path / "onnx")
    assert {unshortcut.load(tmp_path / name).spec.max_length for name in ("out", "onnx")} == {20}


@pytest.mark.parametrize("lower", [None, True, False])
@pytest.mark.parametrize("cased", [True, False])
def test_the_tokenizers_casing_must_fit_its_vocabulary(lower, cased, tmp_path):
    words = [*tiny.SPECIAL, *tiny.WORDS, *(town.title() for town in tiny.TOWNS if cased)]
    (without_tokenizer(tmp_path) / "vocab.txt").write_text("\n".join(words))
    settings = tmp_path / "tokenizer_config.json"
    settings.write_text(json.dumps({} if lower is None else {"do_lower_case": lower}))
    if cased != (lower is False):
        with pytest.raises(InputError, match=f'"do_lower_case": {json.dumps(not cased)}'):
            unshortcut.load(tmp_path)
        edit(settings, allow_case_mismatch=True)
    assert len(unshortcut.load(tmp_path).predict(TEXTS)) == len(TEXTS)


def test_a_token_without_an_embedding_is_refused_only_where_it_occurs(tmp_path):
    words = tiny.tokenizer()
    size = len(words)
    words.add_special_tokens({"pad_token": "<filler>"})
    words.add_tokens(["<order>"])
    words.save_pretrained(without_tokenizer(tmp_path / "model", vocab_size=size))
    unshortcut.export(tmp_path / "model", tmp_path / "onnx")
    for model in (unshortcut.load(tmp_path / name) for name in ("model", "onnx")):
        assert len(model.predict(TEXTS)) == len(TEXTS)
        with pytest.raises(InputError, match=f"{size + 2} .* {size},.*resize_token_embeddings"):
            model.predict(["the <order> was fine"])


@pytest.mark.parametrize("head", ["SequenceClassification", "QuestionAnswering"])
def test_settings_for_the_shape_of_outputs_change_nothing(head, tmp_path):
    rows = tiny.questions(2) if head == "QuestionAnswering" else TEXTS
    before = unshortcut.load(tiny.save(tmp_path / "model", head=head)).predict(rows)
    changes = {"return_dict": False, "torchscript": True, "output_attentions": True}
    edit(tmp_path / "model" / "config.json", **changes)
    assert unshortcut.load(tmp_path / "model").predict(rows) == before
    assert unshortcut.export(tmp_path / "model", tmp_path / "onnx").logit_difference < 1e-4


@pytest.mark.parametrize(
    ("architecture", "name", "offset", "special"),
    [
        (
            "deberta-v2",
            "spm.model",
            0,
            {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]",
             "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        ),
        ("xlm-roberta", "sentencepiece.bpe.model", 1, {}),
    ],
)  # fmt: skip
def test_a_sentencepiece_file_is_enough(architecture, name, offset, special, tmp_path):
    rows, file = tiny.reviews(100), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(row["text"] for row in rows),
        model_writer=file,
        vocab_size=50,
        minloglevel=2,
        **special,
    )
    start = without_tokenizer(tmp_path / "start", architecture)
    (start / name).write_bytes(file.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=file.getvalue()).encode(TEXTS[0])
    unshortcut.train(start, rows[:16], tmp_path / "out", epochs=1)
    for folder in (start, tmp_path / "out"):
        ids = unshortcut.load(folder).encode([Example("", TEXTS[0])])[0].windows[0].ids.tolist()
        assert ids[1:-1] == [piece + offset for piece in pieces]
