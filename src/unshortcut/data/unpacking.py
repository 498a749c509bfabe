"""A file's bytes and lines, unpacked within limits. Compression is told by content, not by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from unshortcut.errors import InputError

MAX_LINE_CHARACTERS = 2**28
_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 2**28


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    # xopen trusts an extension over the content, so it gets the file without its name.
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as nameless,
        xopen(nameless, "rb", threads=0) as file,
    ):
        yield file


def check_expansion(path: Path, size: int) -> None:
    if size > max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to over 256 MB and {_MAX_EXPANSION} times its size. "
            "If that is meant, unpack it first."
        )


def check_packed(path: Path) -> bool:
    """Whether the file is compressed. One that is damaged or unpacks too far is refused.

    This is a pass of its own, because parsing would run out of memory long before the limit,
    and would give out damaged rows before the checksum at the end.
    """
    with path.open("rb") as raw:
        opening = raw.read(4)
    try:
        with unpacked(path) as file:
            if file.read(4) == opening:
                return False
            for size in accumulate(map(len, iter(partial(file.read, 2**20), b""))):
                check_expansion(path, size)
    except InputError:
        raise
    except Exception as error:  # Each decompressor has error types of its own.
        raise InputError(
            f"Cannot read {path}: it is damaged or cut short ({error}). Copy or download it again."
        ) from error
    return True


def lines(path: Path, encoding: str) -> Iterator[str]:
    with unpacked(path) as binary, TextIOWrapper(binary, encoding, newline="") as file:
        for line in iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line of over 256 MB. Save one row on each line.")
            yield line.removeprefix("\ufeff")
