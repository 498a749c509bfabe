"""What changes when several processes train: summed gradients, and one writer of results."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from accelerate.utils import broadcast_object_list, reduce

from unshortcut.backends.hardware import processes
from unshortcut.storage import Workspace, output_folder


def is_main() -> bool:
    group = processes()
    return group is None or bool(group.is_main_process)


def own_share[T](rows: Sequence[T]) -> Sequence[T]:
    group = processes()
    return rows if group is None else rows[group.process_index :: group.num_processes]


def from_main[T](value: T) -> T:
    return value if processes() is None else broadcast_object_list([value])[0]


def summed(loss: torch.Tensor, parameters: Sequence[torch.Tensor]) -> torch.Tensor:
    """Sum the loss and the gradients over processes, in one message."""
    if processes() is None:
        return loss
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    used = loss.new_tensor([p.grad is not None for p in parameters])
    flat = torch.cat([loss[None], used, *(gradient.flatten() for gradient in gradients)])
    total, users, *parts = reduce(flat, "sum").split(
        [1, len(used), *(p.numel() for p in parameters)]
    )
    for parameter, part, count in zip(parameters, parts, users.tolist(), strict=True):
        parameter.grad = part.view_as(parameter) if count else None
    return total[0]


@contextmanager
def shared_output(
    out: str | Path, overwrite: bool, reads: Iterable[object], device: str
) -> Iterator[Workspace]:
    """The output folder for the main process, and a throwaway one for each other."""
    processes(device)
    if is_main():
        with output_folder(out, overwrite, reads) as space:
            yield space
    else:
        with tempfile.TemporaryDirectory() as folder, output_folder(Path(folder) / "out") as space:
            yield space
