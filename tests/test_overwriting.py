"""No command replaces what it reads, or a file of the user's."""

import shutil
from pathlib import Path

import pytest
import tiny
from test_faults import snapshot

import unshortcut
from unshortcut import InputError
from unshortcut.storage import folder_digest, output_folder


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parent / "fixtures" / "format-1" / "model", "m")
    tiny.jsonl(Path("t.jsonl"), tiny.reviews(20))
    Path("link").symlink_to("m")
    Path("link.jsonl").symlink_to("t.jsonl")


def write(out, reads=()):
    with output_folder(out, True, reads) as space:
        (space.result / "rows.json").write_text("{}")


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize(
    "command",
    [
        "predict m t.jsonl --out nope/../t.jsonl",
        "predict m name=t.jsonl --out link.jsonl",
        "predict m t.jsonl --out m/unshortcut.json",
        "predict link t.jsonl --out m/backbone/config.json",
        "predict m t.jsonl --out m/README.md",
        "predict m/backbone t.jsonl --out m/backbone/unshortcut.json",
        "build typo link.jsonl --out t.jsonl",
        "build typo t.jsonl --teacher m --out m/weights.safetensors",
        "evaluate m t.jsonl --out m",
        "evaluate --predictions t.jsonl t.jsonl --baseline m --out link",
        "audit t.jsonl --model m --out m",
        "export m --out m",
        "train m t.jsonl --out link",
        "repair m/backbone t.jsonl --out m",
        "routes m t.jsonl --out link",
        "routes m t.jsonl --out m/backbone",
    ],
)
def test_no_command_replaces_what_it_reads(command, cli, tmp_path):
    before = snapshot(tmp_path)
    done = cli(*command.split(), "--overwrite")
    assert done.status == 2 and "would overwrite the input" in done.err
    assert snapshot(tmp_path) == before


def test_the_demo_replaces_no_other_model(cli, tmp_path):
    before = snapshot(tmp_path)
    done = cli("demo", "--out", "m")
    assert done.status == 2 and "--overwrite" in done.err and snapshot(tmp_path) == before


def test_an_input_is_found_however_it_is_given(tmp_path):
    write("out")
    Path("out.partial/scratch").mkdir(parents=True)
    Path("out.partial/scratch/t.jsonl").touch()
    Path("linked").mkdir()
    Path("linked/config.json").symlink_to("../out/rows.json")
    before = snapshot(tmp_path)
    for given in ("a=out/rows.json", [None, {"a": [Path("out")]}], "linked", "out.partial/scratch"):
        with pytest.raises(InputError, match="would overwrite the input"):
            write("out", [given])
    with pytest.raises(InputError, match="would overwrite the input"):
        write("m", [unshortcut.load("link")])
    assert snapshot(tmp_path) == before
    write("out", [None, "hf:a/b:train", [{"text": "out"}], ["\0", "long " * 999]])


def test_a_result_may_live_in_a_models_folder(cli):
    for _ in range(2):
        write("m/evaluation", ["m"])
        assert cli("predict", "m", "t.jsonl", "--out", "m/predicted.jsonl").status == 0


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("predict m", "p.jsonl", '{"id": "0", "label": "gold"}\n'),
        ("predict m", "p.jsonl.gz", "notes"),
        ("predict m", "p.json", '{"colour": "red"}'),
        ("predict m", "p.csv", "text,label\nfine,positive\n"),
        ("build sample", "b.jsonl", '{"text": "fine", "label": "positive"}\n'),
    ],
)
def test_only_a_commands_own_output_is_replaced_unasked(command, name, content, cli):
    Path(name).write_text(content)
    Path(name).chmod(0o640)
    arguments = [*command.split(), "t.jsonl", "--out", name]
    refused = cli(*arguments)
    assert refused.status == 2 and "--overwrite" in refused.err
    assert Path(name).read_text() == content
    assert cli(*arguments, "--overwrite").status == cli(*arguments).status == 0
    assert Path(name).read_bytes() != content.encode() and mode(name) == 0o640


def test_a_folder_keeps_its_permissions_and_weights_follow_their_neighbours(untrained):
    unshortcut.train(untrained, "t.jsonl", "out", epochs=1)
    assert {mode(path) for path in Path("out").rglob("*.*")} == {mode("t.jsonl")}
    Path("out").chmod(0o750)
    Path("out/training.json").chmod(0o400)
    unshortcut.train(untrained, "t.jsonl", "out", epochs=1, overwrite=True)
    assert (mode("out"), mode("out/training.json")) == (0o750, 0o400)


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini", "._rows.json"])
def test_a_file_managers_files_block_nothing(name):
    digest = folder_digest(Path("m"))
    for folder in map(Path, ("m", "m/backbone", "out", "out.partial", "out.partial/scratch")):
        folder.mkdir(exist_ok=True)
        (folder / name).write_text("clutter")
    assert folder_digest(Path("m")) == digest
    with output_folder("out") as space:
        space.resumable("key")
    write("m")


def test_an_adapters_base_is_an_input():
    write("base")
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text('{"base_model_name_or_path": "base"}')
    with pytest.raises(InputError, match="would overwrite the input"):
        write("base", ["adapter"])
