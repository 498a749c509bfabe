"""Kills, full disks and bad requests leave the last good result whole."""

import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
import torch

import unshortcut
from unshortcut import storage
from unshortcut.commands import train as training
from unshortcut.training import loop

# Runs a command that kills itself, with no chance to clean up, at the nth call of a function.
KILLER = """
import importlib, os, signal, sys
from unshortcut.cli.main import run
from unshortcut.training import loop
loop.SECONDS_BETWEEN_CHECKPOINTS = 0
module, name, calls = importlib.import_module(sys.argv[1]), sys.argv[2], [int(sys.argv[3])]
real = getattr(module, name)
def counted(*arguments):
    calls[0] -= 1
    if not calls[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)
setattr(module, name, counted)
run(sys.argv[4:])
"""


def kill(module, function, call, *command):
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            KILLER,
            f"unshortcut.{module}",
            function,
            str(call),
            *map(str, command),
        ]
    )
    assert done.returncode == -signal.SIGKILL


def snapshot(folder, pattern="*"):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob(pattern)
        if path.is_file()
    }


@pytest.fixture
def data(tmp_path):
    return tiny.jsonl(tmp_path / "data.jsonl", tiny.reviews(128))


def failing(monkeypatch, module, name, error, after=0):
    real, calls = getattr(module, name), iter(range(after))

    def fail(*arguments):
        if next(calls, None) is None:
            raise error
        return real(*arguments)

    monkeypatch.setattr(module, name, fail)


@pytest.mark.parametrize("command", ["train", "repair"])
def test_a_killed_run_keeps_the_old_result_and_resumes_to_the_unbroken_one(
    command, cli, leaning, tmp_path
):
    data = tiny.jsonl(tmp_path / "data.jsonl", tiny.reviews(400, cue=0.9))
    arguments = [
        command,
        leaning,
        data,
        *(["--method=full"] if command == "train" else ["--budget=12000"]),
        "--overwrite",
        "--out",
    ]
    cli(*arguments, tmp_path / "unbroken")
    cli("train", leaning, data, "--epochs=1", "--out", tmp_path / "out")
    old = snapshot(tmp_path / "out")
    kill("training.loop", "_backward", 5, *arguments, tmp_path / "out")
    assert snapshot(tmp_path / "out") == old
    assert "Resuming at step 4 " in cli(*arguments, tmp_path / "out").err
    assert snapshot(tmp_path / "out", "*.safetensors") == snapshot(
        tmp_path / "unbroken", "*.safetensors"
    )
    assert not (tmp_path / "out.partial").exists()


def test_a_killed_export_keeps_the_old_result(cli, untrained, sentiment, tmp_path):
    cli("export", untrained, "--out", tmp_path / "out")
    old, command = (
        snapshot(tmp_path / "out"),
        ["export", sentiment, "--overwrite", "--out", tmp_path / "out"],
    )
    kill("commands.export.onnx", "save_tokenizer", 1, *command)
    assert snapshot(tmp_path / "out") == old
    assert cli(*command).status == 0 and snapshot(tmp_path / "out") != old


def test_a_killed_study_resumes_to_the_unbroken_table(cli, untrained, data, tmp_path):
    tiny.jsonl(tmp_path / "test.jsonl", tiny.reviews(40, seed=3))
    (tmp_path / "r.toml").write_text(
        f'seeds = [0, 1]\ncolumns.T = "test"\ndata = {{rows = "data.jsonl", test = "test.jsonl"}}\n'
        f'variants.a = {{model = "{untrained}", train = ["rows"], learning_rate = 0.01}}'
    )
    command = ["study", tmp_path / "r.toml", "--data-dir", tmp_path, "--json", "--out"]
    kill("training.loop", "_backward", 12, *command, tmp_path / "out")
    resumed, unbroken = cli(*command, tmp_path / "out"), cli(*command, tmp_path / "unbroken")
    assert "seed 0" not in resumed.err and "Resuming at step 3 " in resumed.err
    assert resumed.json()["rows"][0]["scores"] == unbroken.json()["rows"][0]["scores"]


def test_a_resumed_run_counts_the_time_before_it(cli, untrained, data, tmp_path):
    command = ["train", untrained, data, "--json", "--out", tmp_path / "out"]
    kill("training.loop", "_backward", 5, *command)
    (path,) = tmp_path.glob("out.partial/**/checkpoint.pt")
    stored = torch.load(path, weights_only=True)
    assert stored["history"]["seconds_before_resuming"] > 0
    stored["history"]["seconds_before_resuming"] = 1e6
    torch.save(stored, path)
    assert cli(*command).json()["seconds"] > 1e6


def test_a_kill_between_the_two_renames_loses_nothing(cli, untrained, data, tmp_path):
    cli("train", untrained, data, "--out", tmp_path / "out")
    old = snapshot(tmp_path / "out")
    (tmp_path / "out.partial").mkdir()
    (tmp_path / "out").rename(tmp_path / "out.partial" / "previous")
    assert "already holds a result" in cli("train", untrained, data, "--out", tmp_path / "out").err
    assert snapshot(tmp_path / "out") == old


@pytest.mark.parametrize("change", ["nothing", "data", "setting"])
def test_after_ctrl_c_only_the_same_run_resumes(
    change, cli, untrained, data, tmp_path, monkeypatch
):
    command = ["train", untrained, data, "--out", tmp_path / "out"]
    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        failing(patch, loop, "_backward", KeyboardInterrupt(), after=3)
        stopped = cli(*command)
    assert stopped.status == 3 and "Interrupted" in stopped.err
    if change == "data":
        tiny.jsonl(data, tiny.reviews(128, seed=1))
    done = cli(*command, *["--seed=1"] * (change == "setting"))
    assert done.status == 0 and ("Resuming" in done.err) == (change == "nothing")


def test_a_full_disk_keeps_the_old_result(cli, untrained, data, tmp_path, monkeypatch):
    command = ["train", untrained, data, "--overwrite", "--out", tmp_path / "out"]
    cli(*command)
    old = snapshot(tmp_path / "out")
    failing(monkeypatch, training, "write_card", OSError(errno.ENOSPC, "No space left on device"))
    done = cli(*command, "--seed=1")
    assert done.status == 3 and "No space left" in done.err and snapshot(tmp_path / "out") == old


def test_nothing_of_the_users_is_overwritten(cli, untrained, data, tmp_path):
    command = ["train", untrained, data, "--overwrite", "--out"]
    cli(*command, tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "notes.txt").write_text("mine")
    before = snapshot(tmp_path)
    assert "not ours" in cli(*command, tmp_path / "out").err
    assert "holds something else" in cli(*command, tmp_path / "notes").err
    assert "would overwrite the input" in cli("predict", untrained, data, "--out", data).err
    assert "would overwrite the input" in cli("build", "typo", data, "--out", data).err
    assert snapshot(tmp_path) == before


def test_two_runs_cannot_share_a_folder(cli, untrained, data, tmp_path):
    with storage.output_folder(tmp_path / "out"):
        assert (
            "Another run is writing" in cli("train", untrained, data, "--out", tmp_path / "out").err
        )


def test_a_loss_that_is_not_finite_stops_the_run(cli, untrained, data, tmp_path):
    done = cli(
        "train",
        untrained,
        data,
        "--method=full",
        "--learning-rate=1e12",
        "--epochs=9",
        "--out",
        tmp_path / "out",
    )
    assert done.status == 3 and "not finite" in done.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train no-such/model DATA", "Cannot load the model no-such/model"),
        ("train ./absent DATA", "not a model folder"),
        ("train MODEL absent.csv", "is not a file"),
        ("train MODEL ONE", "Every row is labelled"),
        ("train MODEL", "No data given"),
        ("train MODEL DATA --epochs 0", "--epochs is 0"),
        ("train MODEL DATA --method prefix", "use one of lora"),
        ("train MODEL DATA --layers 7", "the model has 0 to 1"),
        ("train MODEL DATA --device tpu9", "not available"),
        ("train MODEL DATA --dev DATA", "also dev or test data"),
        ("repair MODEL ONE", "Every row is labelled"),
        ("repair MODEL FIVE", "needs 50 distinct rows"),
        ("repair MODEL DATA --counter zebra", "'zebra' is no word"),
        ("audit ONE", "needs two labels"),
        ("build nonsense DATA", "Use one of hard"),
        ("build passive DATA", "its labels hold for entailment or paraphrase"),
        ("export MODEL --int8", "Give --check"),
        ("evaluate MODEL DATA --slice genre", "no such column"),
    ],
)
def test_a_bad_request_gets_one_message_and_leaves_nothing(
    command, message, cli, untrained, data, tmp_path
):
    one, five = (
        tiny.jsonl(tmp_path / "one.jsonl", tiny.reviews(200)[::2]),
        tiny.jsonl(tmp_path / "five.jsonl", tiny.reviews(5)),
    )
    names = {"MODEL": untrained, "DATA": data, "ONE": one, "FIVE": five}
    done = cli(*(names.get(word, word) for word in command.split()), "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err and "Traceback" not in done.err and not done.out
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "data.jsonl",
        "five.jsonl",
        "one.jsonl",
    ]


def test_five_rows_train_and_audit(untrained, tmp_path):
    assert len(unshortcut.train(untrained, tiny.reviews(5), tmp_path / "out").history.losses) == 2
    assert unshortcut.audit(tiny.pairs(5)).findings == []


def test_a_missing_extra_gives_its_install_command(cli, untrained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert 'pip install ".[export]"' in cli("export", untrained, "--out", tmp_path / "out").err


def test_the_package_is_typed():
    assert (Path(unshortcut.__file__).parent / "py.typed").is_file()
