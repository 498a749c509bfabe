"""What happens on a GPU, as far as a CPU and mocks of the driver's answers can show it."""

import json
from pathlib import Path
from unittest.mock import Mock

import pytest
import tiny
import torch

import unshortcut
from unshortcut import InputError
from unshortcut.backends import hardware

CUDA = torch.device("cuda", 0)


@pytest.fixture
def card(monkeypatch):
    def fit(capability):
        monkeypatch.delenv("UNSHORTCUT_PRECISION")
        monkeypatch.setattr(hardware, "_named_device", lambda _: CUDA)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_100", "compute_120"])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")

    yield fit
    torch.backends.cuda.enable_cudnn_sdp(True)


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((9, 0), "bfloat16")])
def test_a_card_gets_its_fast_precision_and_no_cudnn_attention(capability, dtype, card):
    card(capability)
    assert hardware.choose_device("auto") == CUDA and not torch.backends.cuda.cudnn_sdp_enabled()
    assert hardware.choose_dtype("auto", CUDA) == getattr(torch, dtype)


def test_a_card_that_torch_has_no_kernels_for_is_not_used(card):
    card((7, 0))
    assert hardware.choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="does not support the Tesla V100"):
        hardware.choose_device("cuda")


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_processes_on_the_cpu_do_not_talk_through_a_gpu(device, card, monkeypatch, tmp_path):
    card((9, 0))
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(hardware, "PartialState", state := Mock())
    with pytest.raises(InputError):
        unshortcut.train("model", tmp_path / "missing.csv", tmp_path / "out", device=device)
    assert state.call_args_list[0].kwargs == {"cpu": device == "cpu"}


def test_steps_on_a_gpu_are_repeatable_and_the_setting_is_put_back(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with hardware.repeatable(CUDA, strictly=True):
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()


def test_float16_trains_as_float32_does(sentiment, tmp_path):
    def losses(precision):
        options = {"method": "lora", "epochs": 1, "learning_rate": 1e-2, "precision": precision}
        unshortcut.train(sentiment, tiny.reviews(160, 5), tmp_path / precision, **options)
        return json.loads((tmp_path / precision / "training.json").read_text())["history"]["losses"]

    half, whole = losses("float16"), losses("float32")
    assert half != whole and half == pytest.approx(whole, abs=0.03)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of maps")
@pytest.mark.parametrize("command", ["train", "export"])
def test_no_file_is_still_mapped_when_its_folder_moves(command, sentiment, tmp_path, monkeypatch):
    """Windows refuses to rename or delete such a file."""
    rename, mapped = Path.rename, []

    def watched(path, target):
        mapped.append(str(tmp_path) in Path("/proc/self/maps").read_text())
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", watched)
    if command == "train":
        unshortcut.train(sentiment, tiny.reviews(64), tmp_path / "out", epochs=1)
    else:
        unshortcut.export(sentiment, tmp_path / "out", format="transformers")
    assert mapped and not any(mapped)
