"""Choosing the device and the precision, and joining a launch of several processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import PartialState

from unshortcut.errors import InputError
from unshortcut.progress import log

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def _is_built_for(index: int | None) -> bool:
    """torch lists a card that is older than all its kernels, and fails at the first product."""
    built = [int(n) for own in torch.cuda.get_arch_list() for n in re.findall(r"sm_(\d+)", own)]
    major, minor = torch.cuda.get_device_capability(index)
    return 10 * major + minor >= min(built, default=0)


def processes(device: str = "auto") -> PartialState | None:
    """The process group under `torchrun` or `accelerate launch`; None for a lone process.

    The first call settles how the processes talk, so a command makes it with its `--device`.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    has_gpu = device != "cpu" and torch.cuda.is_available() and _is_built_for(None)
    return PartialState(cpu=not has_gpu)


def _named_device(name: str) -> torch.device:
    if name != "auto":
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"--device {name} is not available here. Use cpu or auto.") from error
    group = processes()
    found = group.device if group else torch.accelerator.current_accelerator(check_available=True)
    return found if found is not None and found.type != "cpu" else torch.device("cpu")


def choose_device(name: str) -> torch.device:
    device = _named_device(name)
    if device.type != "cuda":
        return device
    if not _is_built_for(device.index):
        fault = f"This build of torch does not support the {torch.cuda.get_device_name(device)}."
        if name != "auto":
            raise InputError(f"{fault} Install one that does, or use --device cpu.")
        log.warning(f"{fault} Running on the CPU.")
        return torch.device("cpu")
    # cuDNN's attention makes a plan for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto":
        precision = os.environ.get("UNSHORTCUT_PRECISION", "auto")
    if precision in _DTYPES:
        return _DTYPES[precision]
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        # Cards of generation 7, such as the T4, are fast at float16 only.
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    can = torch.cpu.get_capabilities()  # Emulated bfloat16 is many times slower than float32.
    fast = device.type == "cpu" and bool(can.get("avx512_bf16") or can.get("amx_bf16"))
    return torch.bfloat16 if fast else torch.float32


@contextmanager
def repeatable(device: torch.device, strictly: bool) -> Iterator[None]:
    """A GPU adds gradients in any order unless told not to, so a resumed run would end elsewhere.

    Only `strictly` covers attention too. It refuses an operation that has no repeatable form.
    """
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=not strictly)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def keep_few_kernels() -> None:
    """Bound the caches of the CPU's bfloat16 kernels. They read their sizes at the first product.

    Nearly every batch has a new shape, so old kernels are seldom used again. Each keeps the freed
    memory around it from going back to the system: gigabytes, at the usual 1,024 of them.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
