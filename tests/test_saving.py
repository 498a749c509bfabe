import json
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file

import unshortcut
from unshortcut import InputError
from unshortcut.models.saved import FORMAT, read_spec, write_spec
from unshortcut.report.card import write_card

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def model(untrained, tmp_path):
    rows = tiny.jsonl(
        tmp_path / "rows.jsonl",
        [row | {"text": "confidential " + row["text"]} for row in tiny.reviews(32)],
    )
    unshortcut.train(untrained, rows, tmp_path / "model")
    return tmp_path / "model"


def test_the_first_released_model_still_opens():
    folder = FIXTURES / "format-1"
    expected = json.loads((folder / "expected.json").read_text())
    found = tiny.probabilities(
        unshortcut.load(folder / "model", precision="float32"), list(expected)
    )
    torch.testing.assert_close(found, torch.tensor(list(expected.values())), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FIXTURES.glob("format-*/*.json")) if path.stem != "expected"],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_every_kind_of_released_model_gives_its_stored_outputs(path):
    stored = json.loads(path.read_text())
    model = unshortcut.load(path.with_suffix(""), precision="float32")
    found = model.predict(stored["rows"])
    if path.parent.name == "format-1" and found[0].answer:
        # Longer answers now compete, and take a little of the probability.
        assert [own.answer for own in found] == [own["answer"] for own in stored["predictions"]]
        found = unshortcut.load(path.with_suffix(""), max_answer_tokens=15).predict(stored["rows"])
    for ours, theirs in zip((p.to_dict() for p in found), stored["predictions"], strict=True):
        shares = pytest.approx(theirs.pop("probabilities", {}), abs=1e-5)
        assert ours.pop("probabilities", {}) == shares
        assert ours.pop("labels", None) == theirs.pop("labels", None)
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_has_a_fixture(version):
    assert (FIXTURES / f"format-{version}" / "model" / "weights.safetensors").is_file()


def test_format_1_migrates_and_keeps_its_stored_length(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1" / "full", tmp_path / "model")
    tiny_limit = tiny.tokenizer()
    tiny_limit.model_max_length = 16
    tiny_limit.save_pretrained(folder / "backbone")
    spec = unshortcut.load(folder).spec
    assert (spec.texts, spec.max_length) == (None, 32)
    write_spec(spec, tmp_path)
    assert json.loads((tmp_path / "unshortcut.json").read_text())["format"] == FORMAT
    assert read_spec(tmp_path) == spec


@pytest.mark.parametrize("texts", [1, 2])
def test_the_other_number_of_texts_is_refused(texts, model, cli, tmp_path):
    write_spec(replace(read_spec(model), texts=texts), model)
    single = tiny.reviews(4)
    paired = [row | {"text_pair": "today"} for row in single]
    right, wrong = (single, paired) if texts == 1 else (paired, single)
    unshortcut.export(model, tmp_path / "onnx")
    for folder, command in product((model, tmp_path / "onnx"), ("predict", "evaluate")):
        assert cli(command, folder, tiny.jsonl(tmp_path / "a.jsonl", right)).status == 0
        done = cli(command, folder, tiny.jsonl(tmp_path / "a.jsonl", wrong))
        assert done.status == 2 and "--pair" in done.err and not done.out


def test_control_characters_stay_out_of_the_card(untrained, tmp_path):
    model = unshortcut.load(untrained, model_labels="a\x1b[2J,b\u202e\0")
    write_card(tmp_path, model, {"rows\x07\n# \udcff": 1}, 1)
    card = (tmp_path / "README.md").read_text("utf-8")
    assert card.replace("\n", "").isprintable() and r"`a\x1b[2J`" in card


def test_a_saved_or_exported_model_holds_no_text_path_or_pickle(model, tmp_path):
    unshortcut.export(model, tmp_path / "onnx")
    for path in (
        p for folder in (model, tmp_path / "onnx") for p in folder.rglob("*") if p.is_file()
    ):
        assert path.suffix in (".json", ".safetensors", ".md", ".onnx", "")
        for secret in ("confidential", str(tmp_path.parent), "site-packages"):
            assert secret.encode() not in path.read_bytes(), path


def test_a_plain_model_that_was_relabelled_since_follows_its_config(sentiment, tmp_path):
    config = shutil.copytree(sentiment, tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace("negative", "bad").replace("positive", "good"))
    assert unshortcut.load(config.parent).spec.labels == ["bad", "good"]


def test_a_missing_tensor_is_an_error(model):
    for path in (model / "weights.safetensors", model / "backbone" / "model.backbone.safetensors"):
        whole = load_file(path)
        save_file(dict(list(whole.items())[1:]), path.with_suffix(".new"))
        path.rename(path.with_suffix(".old"))
        path.with_suffix(".new").rename(path)
        with pytest.raises(InputError, match="lacks"):
            unshortcut.load(model)
        path.with_suffix(".old").replace(path)


def test_another_backbone_is_an_error(model):
    tiny.network(seed=1).save_pretrained(model / "backbone", variant="backbone")
    with pytest.raises(InputError, match="another backbone"):
        unshortcut.load(model)


@pytest.mark.parametrize(
    "name",
    [
        "unshortcut.json",
        "weights.safetensors",
        "backbone/model.backbone.safetensors",
        "backbone/config.json",
        "backbone/tokenizer.json",
    ],
)
def test_a_corrupt_file_is_a_clear_error(name, model):
    (model / name).write_bytes((model / name).read_bytes()[:50])
    with pytest.raises(InputError, match=r"damaged|Cannot load"):
        unshortcut.load(model)


def test_a_later_format_asks_for_an_upgrade(model):
    (model / "unshortcut.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        unshortcut.load(model)


def test_pickled_code_and_remote_code_never_run(untrained, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    folder = shutil.copytree(untrained, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"auto_map": {"AutoConfig": "own.Config"}})
    )
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Touch()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError):
        unshortcut.load(folder)
    assert not (tmp_path / "ran").exists()
