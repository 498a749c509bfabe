"""Writing results so that a kill, a full disk or a second run never damages one.

A folder is built in `<name>.partial` beside its destination and renamed into place. The same
place keeps what a run needs to resume, under a key made of its data and settings.
"""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from unshortcut.errors import InputError
from unshortcut.protection import protect_inputs

MANIFEST = ".unshortcut-files"
_CLUTTER = (".ds_store", "thumbs.db", "desktop.ini")
_OWNER_ONLY = 0o600


def listing(folder: Path, pattern: str = "*") -> list[Path]:
    """`folder.glob(pattern)` in order, without the files that file managers leave behind."""
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.is_dir() or not (path.name.lower() in _CLUTTER or path.name.startswith("._"))
    )


def digest(*parts: object) -> str:
    """A short key for values whose `repr` is stable."""
    hashed = xxhash.xxh3_64()
    for part in parts:
        hashed.update(repr(part).encode())
    return hashed.hexdigest()


def folder_digest(folder: Path) -> str:
    hashed = xxhash.xxh3_64()
    for path in filter(Path.is_file, listing(folder, "**/*")):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: hashed)
    return hashed.hexdigest()


def _keep_permissions(old: Path, new: Path) -> None:
    if old.exists() and old.is_dir() == new.is_dir():
        with suppress(OSError, AttributeError):  # Only a member may give a group; Windows has none.
            os.chown(new, -1, old.stat().st_gid)
        with suppress(PermissionError):  # Some mounted drives have no permissions.
            shutil.copymode(old, new)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    if path.resolve().is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    # The name of a pipe, such as /dev/stdout, may resolve to nothing.
    path = path if path.exists() and not path.is_file() else path.resolve()
    if path.exists() and not path.is_file():  # A pipe or device is written, never replaced.
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        if path.exists():
            scratch.touch(_OWNER_ONLY)
        yield scratch
        _keep_permissions(path, scratch)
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
        for other in listing(self.scratch):
            if other.name != key:
                shutil.rmtree(other)
        (self.scratch / key).mkdir(exist_ok=True)
        return self.scratch / key


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in listing(folder, "**/*")} - {MANIFEST}


def _is_vacant(out: Path) -> bool:
    return not out.exists() or (out.is_dir() and not listing(out))


def _set_permissions(result: Path, out: Path) -> None:
    for path in (*listing(result, "**/*"), result):
        _keep_permissions(out / path.relative_to(result), path)
    for weights in listing(result, "**/*.safetensors"):
        if stat.S_IMODE(weights.stat().st_mode) == _OWNER_ONLY:  # As safetensors writes them.
            beside = [*listing(weights.parent, "*.json"), result / MANIFEST]
            _keep_permissions(beside[0], weights)


def _check_destination(out: Path, overwrite: bool) -> None:
    if _is_vacant(out):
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
def output_folder(
    out: str | Path, overwrite: bool = False, reads: Iterable[object] = ()
) -> Iterator[Workspace]:
    """Claim `out` before long work starts, and publish the result when the block succeeds.

    `reads` is what the command was given, as `protect_inputs` takes it.
    """
    out = Path(out).resolve()
    if out == Path.cwd():
        raise InputError("--out is the current folder, which cannot be replaced. Name a new one.")
    partial = out.with_name(out.name + ".partial")
    space = Workspace(result=partial / "result", scratch=partial / "scratch")
    previous = partial / "previous"
    reads = list(reads)
    protect_inputs(out, reads, disposable=_is_vacant(out) or (out / MANIFEST).is_file())
    protect_inputs(partial, reads, disposable=True)
    if {path.name for path in listing(partial)} - {".lock", "result", "scratch", "previous"}:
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
            _set_permissions(space.result, out)
        except BaseException:
            if not any(path.is_file() for path in listing(space.scratch, "**/*")):
                shutil.rmtree(partial, ignore_errors=True)
            raise
        if out.exists():
            out.rename(previous)
        space.result.rename(out)
    shutil.rmtree(partial, ignore_errors=True)


def optional_folder(
    out: str | Path | None, overwrite: bool, reads: Iterable[object] = ()
) -> AbstractContextManager[Workspace | None]:
    return nullcontext() if out is None else output_folder(out, overwrite, reads)


def beside(out: str | Path, suffix: str) -> Path:
    """`<out>-<suffix>`, also where `out` is spelt . or .."""
    named = Path(out) if Path(out).name not in ("", "..") else Path(out).resolve()
    return named.parent / f"{named.name}-{suffix}"
