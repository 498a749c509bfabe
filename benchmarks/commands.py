"""Time and peak memory of whole commands, on small and large inputs.

Usage: python benchmarks/commands.py MODEL DATA.jsonl.gz [--only PATTERN]

MODEL classifies DATA. Files longer than DATA repeat its rows, each time with a new marker word.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cyclopts

from unshortcut.data.example import DataSet
from unshortcut.data.reading import read

SIZES = {
    "audit": (1_000, 100_000, 1_000_000),
    "build hard": (1_000, 100_000),
    "build typo": (1, 1_000, 100_000),
    "predict": (1, 1_000, 10_000, 100_000),
}


def write_rows(data: DataSet, count: int, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, row in enumerate(islice(cycle(data.examples), count)):
            turn = number // len(data)
            texts = [f"{text} w{turn}" if turn else text for text in row.texts]
            print(
                json.dumps(dict(zip(data.fields, texts, strict=True), label=row.label)), file=file
            )


def measure(title: str, *arguments: object) -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "unshortcut", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, failed = time.perf_counter() - started, " (failed)" if status else ""
    print(f"| {title}{failed} | {seconds:.1f} s | {usage.ru_maxrss / 1e6:.2f} GB |", flush=True)


def main(model: str, data: Path, *, only: str = "") -> None:
    """`only` is a pattern for lines such as `audit, 1,000 rows`."""
    measure("--help", "--help")
    source = read(data)
    with tempfile.TemporaryDirectory() as folder:
        rows, out = Path(folder) / "rows.jsonl", Path(folder) / "out.jsonl"
        for name, counts in SIZES.items():
            for count in counts:
                if re.search(only, title := f"{name}, {count:,} rows"):
                    write_rows(source, count, rows)
                    arguments = [*name.split(), *([model] if name == "predict" else []), rows]
                    measure(title, *arguments, *([] if name == "audit" else ["--out", out]))


if __name__ == "__main__":
    cyclopts.run(main)
