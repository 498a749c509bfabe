"""Writing results so that a kill, a full disk or a second run never damages one.

A folder is built in `<name>.partial` beside its destination and renamed into place. The same
place keeps what a run needs to resume, under a key made of its data and settings.
"""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from unshortcut.errors import InputError

MANIFEST = ".unshortcut-files"


def digest(*parts: object) -> str:
    """A short key for values whose `repr` is stable."""
    hashed = xxhash.xxh3_64()
    for part in parts:
        hashed.update(repr(part).encode())
    return hashed.hexdigest()


def folder_digest(folder: Path) -> str:
    hashed = xxhash.xxh3_64()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: hashed)
    return hashed.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if path.exists() and not path.is_file():  # A pipe or device is written, never replaced.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", "utf-8")


@dataclass(frozen=True)
class Workspace:
    result: Path
    """Becomes the output folder."""
    scratch: Path
    """Survives a kill; removed after a success."""

    def resumable(self, key: str) -> Path:
        """A folder that holds only the work of earlier runs with the same `key`."""
        for other in self.scratch.iterdir():
            if other.name != key:
                shutil.rmtree(other)
        (self.scratch / key).mkdir(exist_ok=True)
        return self.scratch / key


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")} - {MANIFEST}


def _check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST).is_file():
        raise InputError(f"{out} exists and holds something else. Choose another --out.")
    if not overwrite:
        raise InputError(f"{out} already holds a result. Choose another --out, or --overwrite.")
    if added := _contents(out) - set(json.loads((out / MANIFEST).read_text("utf-8"))):
        raise InputError(f"{out} holds files that are not ours ({min(added)}). Move them first.")


@contextmanager
def locked(folder: Path, out: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another run is writing {out}. Wait, or choose another --out.") from error
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from error
    with lock:
        yield


@contextmanager
def output_folder(out: str | Path, overwrite: bool = False) -> Iterator[Workspace]:
    """Claim `out` before long work starts, and publish the result when the block succeeds."""
    out = Path(out).resolve()
    if out == Path.cwd():
        raise InputError("--out is the current folder, which cannot be replaced. Name a new one.")
    partial = out.with_name(out.name + ".partial")
    space = Workspace(result=partial / "result", scratch=partial / "scratch")
    previous = partial / "previous"
    if partial.is_dir() and {path.name for path in partial.iterdir()} - {
        ".lock", "result", "scratch", "previous"
    }:  # fmt: skip
        raise InputError(f"{partial} is needed for work in progress, and holds something else.")
    with locked(partial, out):
        if previous.exists() and not out.exists():  # Killed between the two renames below.
            previous.rename(out)
        try:
            space.scratch.mkdir(exist_ok=True)
            _check_destination(out, overwrite)
            for leftover in (space.result, previous):
                shutil.rmtree(leftover, ignore_errors=True)
            space.result.mkdir()
            yield space
            write_json(space.result / MANIFEST, sorted(_contents(space.result)))
            _check_destination(out, overwrite)
        except BaseException:
            if not any(path.is_file() for path in space.scratch.rglob("*")):
                shutil.rmtree(partial, ignore_errors=True)
            raise
        if out.exists():
            out.rename(previous)
        space.result.rename(out)
    shutil.rmtree(partial, ignore_errors=True)


def optional_folder(
    out: str | Path | None, overwrite: bool
) -> AbstractContextManager[Workspace | None]:
    return nullcontext() if out is None else output_folder(out, overwrite)
