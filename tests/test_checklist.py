"""One checklist for every task, method and architecture: train, save, load, export."""

import json
import shutil
import subprocess
import sys
from itertools import cycle, product

import numpy as np
import pytest
import tiny
import transformers

import unshortcut
from unshortcut.commands import train as training
from unshortcut.data.reading import read
from unshortcut.methods.table import METHODS, method_named
from unshortcut.models.logits import logits_of
from unshortcut.tasks.table import TASKS

ROWS = {"single-label": tiny.reviews, "multi-label": tiny.tagged, "qa": tiny.questions}
ARCHITECTURES = tiny.ARCHITECTURES + tiny.DECODERS
CASES = list(product(TASKS, METHODS, ARCHITECTURES))
MERGED = [case for case in CASES if not method_named(case[1]).stays_attached]
# Tracing takes seconds, so each architecture is traced once as a mixture, and the tasks take turns.
TRACED = [
    *(
        (task, "smoa", name)
        for task, name in zip(cycle(TASKS), ARCHITECTURES, strict=False)
        if name not in ("xlm-roberta", "electra")  # Their layers are those of RoBERTa and BERT.
    ),
    ("multi-label", "lora", "gpt2"),
    ("qa", "full", "distilbert"),
]
LOAD = """
import json, sys, torch, unshortcut
from unshortcut.data.reading import read
torch.manual_seed(99)
for line in sys.stdin:
    folder, rows = json.loads(line)
    model = unshortcut.load(folder)
    items = model.encode(read(rows).examples)
    print(json.dumps([s[0][: i.length].tolist() for i, s in zip(items, model.scores(items))]))
"""


def unseen_rows(task):
    rows = ROWS[task](5, seed=5)
    long = "context" if task == "qa" else "text"
    return [row | {long: row[long] + " then" * 7 * n} for n, row in enumerate(rows)]


def logits(model, task):
    items = model.encode(read(unseen_rows(task)).examples)
    return [s[0][: item.length] for item, s in zip(items, model.scores(items), strict=True)]


def assert_close(ours, theirs, tolerance):
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(theirs), atol=tolerance)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """For each case: its folder, and its logits before and after training, while still in memory."""
    root, found, fit = tmp_path_factory.mktemp("checklist"), {}, training.fit

    def watching(model, *arguments):
        before = logits(model, case[0])
        history = fit(model, *arguments)
        found[case] = root / "-".join(case), before, logits(model, case[0])
        return history

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "fit", watching)
        for name in ARCHITECTURES:
            start = tiny.save(root / "start", name, head="")
            for case in (case for case in CASES if case[2] == name):
                data = [ROWS[case[0]](8, seed) for seed in (0, 1)]
                options = {"method": case[1], "epochs": 1, "batch_size": 8, "learning_rate": 1e-2}
                unshortcut.train(start, data, root / "out", **options)
                (root / "out").rename(found[case][0])
            shutil.rmtree(start)
    return found


@pytest.fixture(scope="module")
def reloaded(trained):
    """With another seed, moved, and with the backbone deleted."""
    jobs = "".join(json.dumps([str(trained[c][0]), unseen_rows(c[0])]) + "\n" for c in CASES)
    printed = subprocess.check_output([sys.executable, "-c", LOAD], input=jobs, text=True)
    return dict(zip(CASES, map(json.loads, printed.splitlines()), strict=True))


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_training_moves_the_logits_and_a_new_process_gives_the_same(case, trained, reloaded):
    _, before, after = trained[case]
    assert np.abs(np.concatenate(before) - np.concatenate(after)).max() > 1e-2
    assert_close(reloaded[case], after, 1e-4)


@pytest.mark.parametrize("case", MERGED, ids="-".join)
def test_stock_transformers_reads_a_merged_export(case, trained, tmp_path):
    unshortcut.export(trained[case][0], tmp_path / "plain", format="transformers")
    ours = unshortcut.load(trained[case][0])
    stock = getattr(transformers, f"AutoModel{ours.task.head}").from_pretrained(tmp_path / "plain")
    windows = [item.windows for item in ours.encode(read(unseen_rows(case[0])).examples)]
    alone = [ours.task.alternatives(logits_of(stock, ours.inputs(w))).detach()[0] for w in windows]
    assert_close(alone, trained[case][2], 1e-4)


@pytest.mark.parametrize("case", TRACED, ids="-".join)
def test_an_onnx_export_agrees_at_other_lengths_and_batch_sizes(case, trained, tmp_path):
    unshortcut.export(trained[case][0], tmp_path / "onnx")
    assert_close(logits(unshortcut.load(tmp_path / "onnx"), case[0]), trained[case][2], 1e-3)


@pytest.mark.parametrize("method", ["smoa", "adapter", "experts"])
def test_what_cannot_be_merged_is_never_served_as_its_backbone(method, trained, tmp_path):
    folder = trained["single-label", method, "bert"][0]
    for path in (folder, folder / "backbone"):
        with pytest.raises((OSError, ValueError)):
            transformers.AutoModelForSequenceClassification.from_pretrained(path)
    with pytest.raises(unshortcut.InputError, match="cannot be merged"):
        unshortcut.export(folder, tmp_path / "plain", format="transformers")
