"""Choosing the device and the precision, and joining a launch of several processes."""

import os

import torch
from accelerate import PartialState

from unshortcut.errors import InputError


def processes() -> PartialState | None:
    """The process group under `torchrun` or `accelerate launch`; None for a lone process."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    return PartialState(cpu=not torch.cuda.is_available())


def choose_device(name: str) -> torch.device:
    if name == "auto":
        group = processes()
        found = (
            group.device if group else torch.accelerator.current_accelerator(check_available=True)
        )
        return found if found is not None and found.type != "cpu" else torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"--device {name} is not available here. Use cpu or auto.") from error


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto":
        precision = os.environ.get("UNSHORTCUT_PRECISION", "auto")
    if precision in ("float32", "bfloat16"):
        return torch.bfloat16 if precision == "bfloat16" else torch.float32
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:  # Emulated bfloat16 is many times slower than float32.
        can = torch.cpu.get_capabilities()
        fast = device.type == "cpu" and bool(can.get("avx512_bf16") or can.get("amx_bf16"))
    return torch.bfloat16 if fast else torch.float32


def keep_few_kernels() -> None:
    """Bound the caches of the CPU's bfloat16 kernels. They read their sizes at the first product.

    Nearly every batch has a new shape, so old kernels are seldom used again. Each keeps the freed
    memory around it from going back to the system: gigabytes, at the usual 1,024 of them.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
