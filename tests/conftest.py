import os

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # Tiny models only wait for a second thread.
# The same numbers on every machine, in child processes too. UNSHORTCUT_TEST_GPU=0 tests that GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("UNSHORTCUT_TEST_GPU", "")
os.environ["UNSHORTCUT_PRECISION"] = "float32"
os.environ.pop("UNSHORTCUT_TRACEBACK", None)

import gc
import json
from types import SimpleNamespace

import pytest
import tiny
from hypothesis import settings

import unshortcut
from unshortcut.cli.main import run
from unshortcut.generators import entities
from unshortcut.progress import log

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_tagger(monkeypatch):
    """So that no test depends on what the machine has downloaded."""
    monkeypatch.setattr(entities, "ENGLISH_TAGGER", "nobody/no-tagger")


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        log.handlers, log.propagate = [], True
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return call


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("untrained"))


def _trained(factory, rows, start, **options):
    folder = factory.mktemp("trained")
    tiny.save(folder / "start", **start)
    options = {"method": "full", "learning_rate": 3e-3} | options
    unshortcut.train(folder / "start", rows, folder / "model", **options)
    return folder / "model"


@pytest.fixture(scope="session")
def sentiment(tmp_path_factory):
    return _trained(tmp_path_factory, tiny.reviews(600), {}, epochs=8)


@pytest.fixture(scope="session")
def leaning(tmp_path_factory):
    """Trained with a cue in nearly every positive row. A tiny model that is trained harder
    saturates, and no adapter can then move it."""
    start = {"initializer_range": 0.1, "seed": 1}
    return _trained(
        tmp_path_factory, tiny.reviews(900, cue=0.9), start, epochs=6, learning_rate=1e-3
    )


@pytest.fixture(scope="session")
def nli(tmp_path_factory):
    return _trained(tmp_path_factory, tiny.pairs(600), {"labels": tiny.NLI_LABELS}, epochs=8)


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    return _trained(tmp_path_factory, tiny.questions(200), {"head": "QuestionAnswering"}, epochs=2)


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """Multi-label, and trained with a cue in nearly every row of praise."""
    start = {"head": "", "initializer_range": 0.1, "seed": 2}
    return _trained(
        tmp_path_factory, tiny.tagged(900, cue=0.9), start, epochs=12, learning_rate=1e-3
    )


@pytest.fixture(autouse=True, scope="module")
def frozen_heap():
    """Imported modules hold millions of objects, which every full collection would walk again."""
    gc.collect()
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # Or triton reports its frozen objects as leaks.
