"""Training and prediction rates: ours with default settings, and plain loops, side by side.

Usage: python benchmarks/speed.py MODEL DATA [ROWS] [ROUNDS]

The plain loops run in float32 on unsorted batches of 32, each padded to its longest row. The
training one updates every weight. Loading is left out on both sides; tokenising is counted.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import unshortcut
from unshortcut.data.example import DataSet
from unshortcut.data.reading import read
from unshortcut.data.splitting import sample
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.loop import fit
from unshortcut.training.settings import TrainSettings
from unshortcut.training.starting import start_model
from unshortcut.training.targets import encode_set

Job = Callable[[], object]


def plain_loop(name: str, data: DataSet, training: bool) -> Job:
    tokenizer = AutoTokenizer.from_pretrained(name)
    network = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
    optimizer = torch.optim.AdamW(network.train(training).parameters(), 3e-5)

    def run() -> None:
        for start in range(0, len(data), 32):
            rows = data.examples[start : start + 32]
            columns = map(list, zip(*(row.texts for row in rows), strict=True))
            inputs = tokenizer(*columns, padding=True, truncation=True, return_tensors="pt")
            labels = torch.tensor([network.config.label2id[row.label] for row in rows])
            with torch.inference_mode(not training):
                loss = network(**inputs, labels=labels).loss
            if training:
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()

    return run


def our_training(name: str, data: DataSet) -> Job:
    settings = TrainSettings(epochs=1)
    model = start_model(
        name,
        [data],
        settings,
        mixture=MixtureConfig(),
        gate=GateConfig(),
        run=RunOptions(),
        answers=AnswerOptions(),
    )

    def run() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            fit(model, encode_set(model, data, settings), settings, Path(scratch))

    return run


def our_prediction(model: str | Path, data: DataSet) -> Job:
    loaded = unshortcut.load(model)
    return lambda: loaded.predict(data)


def compare(title: str, jobs: dict[str, Job], rows: int, rounds: int) -> None:
    """Jobs take turns, so that a slow spell of the machine hits all alike. The first is the base."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - started)
    for name, own in seconds.items():
        ratios = [
            base / taken for base, taken in zip(next(iter(seconds.values())), own, strict=True)
        ]
        rate, spread = rows / statistics.median(own), f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(
            f"{title}, {name}: {rate:.1f} rows/s, {statistics.median(ratios):.2f}x ({spread})",
            flush=True,
        )


def main(name: str, path: str, rows: str = "256", rounds: str = "3") -> None:
    data = read(path)
    data = data.having(sample(data.examples, int(rows), 0))
    print(f"{torch.get_num_threads()} threads, {unshortcut.load(name).dtype}, {len(data)} rows")
    with tempfile.TemporaryDirectory() as folder:
        smoa, onnx = Path(folder) / "smoa", Path(folder) / "int8"
        unshortcut.train(name, data.having(data.examples[:32]), smoa, epochs=1, experts=5)
        unshortcut.export(
            smoa, onnx, int8=True, check=data.having(data.examples[:8]), tolerance=100
        )
        predicting = {
            "plain loop": plain_loop(name, data, training=False),
            "ours, backbone": our_prediction(name, data),
            "ours, 5 experts": our_prediction(smoa, data),
            "ours, 5 experts, int8 export": our_prediction(onnx, data),
        }
        compare("Predict", predicting, len(data), int(rounds))
    training = {
        "plain loop": plain_loop(name, data, training=True),
        "ours": our_training(name, data),
    }
    compare("Train", training, len(data), int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
