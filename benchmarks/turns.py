"""Contenders that each live in a process of their own, and are timed in turn.

Turns make a slow spell of the machine hit all alike. Processes keep memory and libraries apart.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = Callable[[list[dict[str, Any]]], Any]


class Curve:
    """Dev scores by seconds of training. The scoring itself is not counted."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._started = time.perf_counter()

    def add(self, score: Callable[[], float]) -> float:
        paused = time.perf_counter()
        self.points.append((paused - self._started, score()))
        self._started += time.perf_counter() - paused
        seconds, value = self.points[-1]
        print(f"{seconds:.0f} s: {value:.1f}", flush=True)
        return value


def peak_gigabytes() -> float:
    """From Linux's /proc, since `getrusage` counts the parent's peak too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6


def serve(make: Callable[..., Job]) -> None:
    """In a contender's process: run the job on each line of rows, and answer with its time."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print too.
    job = make(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        rows = json.loads(line)
        started = time.perf_counter()
        result = job(rows)
        seconds = time.perf_counter() - started
        peak = peak_gigabytes()
        print(json.dumps({"seconds": seconds, "gigabytes": peak, "result": result}), file=answers)


class Contender:
    def __init__(self, python: str, script: os.PathLike[str], **settings: Any) -> None:
        self.process = subprocess.Popen(
            [python, script, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            env=os.environ | {"CI": "true"},  # Switches OpenVINO's telemetry off.
        )

    def run(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(rows), file=self.process.stdin)
        if not (line := self.process.stdout.readline()):
            raise SystemExit(f"{self.process.args} ended early.")
        answer: dict[str, Any] = json.loads(line)
        return answer

    def close(self) -> None:
        self.process.communicate()
