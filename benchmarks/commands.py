"""Time and peak memory of whole commands, from the command line and from Python.

Usage: python benchmarks/commands.py MODEL DATA [--only PATTERN] [--group COLUMN]

MODEL classifies DATA; a tiny one shows the cost of everything but the network. Files longer than
DATA repeat its rows, each time with a new marker word. The Python call gets the rows as a list, and
its time leaves out starting Python and reading the file.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cyclopts

from unshortcut.data.example import DataSet
from unshortcut.data.reading import read

ROWS, OUT, USUAL = "ROWS", "OUT", (1_000, 100_000)
CALL = """
import json, sys, time, unshortcut
name, arguments, options, path = json.loads(sys.argv[1])
rows, call = [json.loads(line) for line in open(path)], getattr(unshortcut, name)
arguments = [rows if own == "ROWS" else own for own in arguments]
options = {key: rows if own == "ROWS" else own for key, own in options.items()}
started = time.perf_counter()
call(*arguments, **options)
print(time.perf_counter() - started)
"""
Job = tuple[str, list[str], dict[str, Any], tuple[int, ...]]


def jobs(model: str, group: str | None) -> Iterator[Job]:
    """Each command's name, arguments, options and sizes."""
    yield "audit", [ROWS], {}, (*USUAL, 1_000_000)
    yield "audit", [ROWS], {"model": model, "out": OUT}, USUAL
    for kind, counts in {"hard": USUAL, "typo": (1, *USUAL), "contrast": USUAL}.items():
        yield "build", [kind, ROWS], {"out": OUT + ".jsonl"}, counts
    yield "predict", [model, ROWS], {"out": OUT + ".jsonl"}, (1, 1_000, 10_000, 100_000)
    yield "evaluate", [model, ROWS], {"baseline": model, "max_drop": 1}, USUAL
    yield "repair", [model, ROWS], {"dry_run": True}, USUAL
    yield "repair", [model, ROWS], {"out": OUT}, USUAL
    yield "export", [model], {"shrink": ROWS, "layers": [1], "out": OUT}, USUAL
    yield "export", [model], {"format": "openvino", "int8": True, "check": ROWS, "out": OUT}, USUAL
    if group:
        yield "train", [model, ROWS], {"group": group, "method": "lora", "out": OUT}, USUAL


def write_rows(data: DataSet, count: int, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, row in enumerate(islice(cycle(data.examples), count)):
            turn = number // len(data)
            texts = [f"w{turn} {text}" if turn else text for text in row.texts]
            record = dict(zip(data.fields, texts, strict=True), label=row.label)
            print(json.dumps(row.meta | record), file=file)


def flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        if value is not True:
            yield str(value[0] if isinstance(value, list) else value)


def measure(*arguments: str) -> tuple[float, float, int, bytes]:
    """Seconds, gigabytes, the exit status and the output of Python, run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=output, stderr=subprocess.DEVNULL, cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = (
            time.perf_counter() - started,
            os.waitstatus_to_exitcode(status),
        )
        output.seek(0)
        return seconds, usage.ru_maxrss / 1e6, process.returncode, output.read()


def main(
    model: Path, data: Path, *, only: str = "", group: str | None = None, python: bool = True
) -> None:
    """`only` is a pattern for titles such as `audit, 1,000 rows`."""
    print(f"| --help | {measure('-m', 'unshortcut', '--help')[0]:.2f} s |")
    source = read(data)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        for name, arguments, options, counts in jobs(str(model.resolve()), group):
            kind = [own for own in arguments[:1] if name == "build"]
            shown = " ".join([name, *kind, *(own for own in flags(options) if own[:2] == "--")])
            for count in counts:
                if not re.search(only, title := f"{shown}, {count:,} rows"):
                    continue
                write_rows(source, count, path)
                words = [str(path) if own == ROWS else own for own in [*arguments, *flags(options)]]
                seconds, memory, status, _ = measure("-m", "unshortcut", name, *words)
                line = f"| {title} | {seconds:.1f} s{f', status {status}' * bool(status)} | {memory:.2f} GB |"
                if python:
                    *_, said = measure(
                        "-c", CALL, json.dumps([name, arguments, options, str(path)])
                    )
                    line += f" {float(said):.1f} s |" if said else " refused |"
                print(line, flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
