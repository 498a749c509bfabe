"""Nothing contacts a server or runs fetched code unasked. Mocks stand in for the hub."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock, Mock

import pytest
import tiny
import torch
from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError
from test_model_settings import edit
from transformers import modeling_utils

import unshortcut
from unshortcut import InputError, telemetry
from unshortcut.generators import neural
from unshortcut.generators.context import Context
from unshortcut.models import checkpoint

EXPORT = Path(__file__).parent / "fixtures" / "format-1" / "onnx"
# Prints the switch as ONNX Runtime would find it, and stops before that is imported.
WATCHER = """
import os, sys
before = dict(os.environ)
import unshortcut
assert os.environ == before
class Watcher:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watcher)
"""


@pytest.fixture(autouse=True)
def unset(monkeypatch):
    for name in telemetry._SWITCHES:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)


@pytest.fixture(params=["classifier", "language model"])
def load(request):
    if request.param == "classifier":
        return lambda folder: unshortcut.load(folder).network
    return lambda folder: neural.loaded_model("ForMaskedLM", str(folder), Context(None, []))[0]


@pytest.mark.parametrize(
    "call",
    [
        f"unshortcut.load({str(EXPORT)!r})",
        "from unshortcut.commands.export.quantising import quantise; quantise(None, [])",
    ],
    ids=["serving", "quantising"],
)
def test_onnx_runtime_starts_without_telemetry(call):
    assert subprocess.check_output([sys.executable, "-c", WATCHER + call]).strip() == b"1"


def test_the_hubs_telemetry_is_off_before_the_first_request(monkeypatch):
    def download(*_, **__):
        return f"{constants.HF_HUB_DISABLE_TELEMETRY}/config.json"

    monkeypatch.setattr(checkpoint, "hf_hub_download", download)
    assert checkpoint.find_origin("some/model").revision == "True"


def test_a_switch_that_the_user_has_set_is_left_alone(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "0")
    telemetry.disable_telemetry()
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "0" and not constants.HF_HUB_DISABLE_TELEMETRY


def test_bin_weights_start_no_conversion(tmp_path, monkeypatch):
    network, weights = tiny.network(), tmp_path / "pytorch_model.bin"
    torch.save(network.state_dict(), weights)
    found = {weights.name: str(weights)}
    monkeypatch.setattr(modeling_utils, "cached_file", lambda _, name, **__: found.get(name))
    monkeypatch.setattr(modeling_utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    monkeypatch.setattr(modeling_utils, "Thread", thread := Mock())
    loaded = checkpoint.load_network(type(network), checkpoint.Origin("some/model"), network.config)
    assert loaded.classifier.weight.equal(network.classifier.weight) and not thread.called


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_no_kernel_is_fetched(key, load, tmp_path, monkeypatch):
    edit(tiny.save(tmp_path, "modernbert") / "config.json", **{key: "kernels-community/any"})
    fetch = Mock()
    for name in ("kernelize", "lazy_import_flash_attention"):
        monkeypatch.setattr(modeling_utils, name, fetch)
    assert load(tmp_path).train().config._attn_implementation == "sdpa" and not fetch.called


def test_a_quantised_checkpoint_is_refused(load, tmp_path):
    edit(tiny.save(tmp_path) / "config.json", quantization_config={"quant_method": "fp8"})
    with pytest.raises(InputError, match="is quantised"):
        load(tmp_path)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_gated_model_says_how_to_log_in(wrapped, cli, tmp_path, monkeypatch):
    error = gated = GatedRepoError("401 Client Error.\n\nCannot access", response=MagicMock())
    if wrapped:
        error = OSError("Cannot access the weights.")
        error.__cause__ = gated
    monkeypatch.setattr(checkpoint, "hf_hub_download", Mock(side_effect=error))
    done = cli("predict", "some/model", tiny.jsonl(tmp_path / "rows.jsonl", tiny.reviews(2)))
    assert done.status == 2 and "gated" in done.err and "hf auth login" in done.err
