"""Prediction and training rates of unshortcut and its peers, in turn, on the same rows.

Usage: python benchmarks/speed.py predict|train MODEL DATA --peers PYTHON

PYTHON belongs to an environment with `peers.txt`. Loading is left out; tokenising is counted.
"""

import random
import re
import statistics
import sys
import tempfile
import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cyclopts
import numpy as np
import torch
from transformers import AutoConfig, AutoTokenizer
from turns import Contender

import unshortcut
from unshortcut.data.example import DataSet
from unshortcut.data.reading import read
from unshortcut.data.splitting import sample

HERE = Path(__file__).parent
GRAPHS = ("onnxruntime int8", "onnxruntime fused int8", "openvino", "openvino int8")


def draw_rows(
    data: DataSet, model: str, count: int, at_random: bool
) -> tuple[list[dict[str, Any]], float]:
    """Rows, and their mean number of tokens.

    Unless `at_random`, they are shuffled runs of neighbours by length. Sorted batches then have as
    little padding as in a large file, but unsorted ones have less than there.
    """
    tokenizer = AutoTokenizer.from_pretrained(model)
    pool = sample(data.examples, count if at_random else 4096, 0)
    lengths = [
        len(tokenizer(*row.texts, truncation=not data.has_answers).input_ids) for row in pool
    ]
    run = 32 if count >= 96 else 4
    strata = np.array_split(np.argsort(lengths), max(1, count // run))
    runs = [i for own in strata for i in own[max(0, len(own) - run) // 2 :][:run]]
    chosen = list(range(len(pool))) if at_random else runs[:count]
    random.Random(0).shuffle(chosen)
    rows = [{"texts": pool[i].texts, "label": pool[i].label} for i in chosen]
    return rows, statistics.fmean(lengths[i] for i in chosen)


def product_rate() -> float:
    """Operations a second in a large float32 matrix product, on all cores."""
    rows, weights = torch.randn(2048, 768), torch.randn(768, 3072)
    return 2 * 2048 * 768 * 3072 / min(timeit.repeat(lambda: rows @ weights, number=1, repeat=20))


def operations(model: str, tokens: float) -> float:
    """In the linear layers of one forward pass of the stock encoder."""
    config = AutoConfig.from_pretrained(model)
    width, inner = config.hidden_size, getattr(config, "intermediate_size", 0) or config.hidden_dim
    return 2 * tokens * config.num_hidden_layers * width * (4 * width + 2 * inner)


def lineup(
    job: str, model: str, data: DataSet, python: str, folder: Path, trained: Path | None
) -> dict[str, Any]:
    """How to start each contender."""
    ours = partial(Contender, sys.executable, HERE / "ours.py", job=job)
    peer = partial(
        Contender,
        python,
        HERE / "peers.py",
        job=job,
        model=model,
        task="qa" if data.has_answers else "classification",
        labels=data.labels,
    )
    if job == "predict":
        peer = partial(peer, folder=str(folder))
    starts = {
        f"{library}, {'tuned' if tuned else 'defaults'}": partial(
            peer, library=library, tuned=tuned
        )
        for library in ("transformers", "adapters", "peft")
        for tuned in (False, True)
    }
    if job == "train":
        ours = partial(ours, model=model, labels=data.labels)
        return starts | {"ours, defaults": ours, "ours, top:6": partial(ours, layers="top:6")}
    smoa, few = trained or folder / "smoa", data.having(sample(data.examples, 32, 0))
    if not (trained or smoa.exists()):
        unshortcut.train(model, few, smoa, epochs=1, experts=5, layers="all", new_head=True)
    starts["ours, mixture off"] = partial(ours, model=str(smoa), strength=0)
    starts["ours, with mixture"] = partial(ours, model=str(smoa))
    starts |= {library: partial(peer, library=library, tuned=True) for library in GRAPHS}
    # What can be pruned depends on what a model has learned.
    for name, prune in ({"int8": None} | ({"int8, pruned": data} if trained else {})).items():
        if not (folder / name).exists():
            unshortcut.export(smoa, folder / name, int8=True, prune=prune, check=few, tolerance=100)
        starts[f"ours, {name}"] = partial(ours, model=str(folder / name))
    return starts


def warmed_up(start: Any, rows: list[dict[str, Any]]) -> Contender:
    contender = start()
    if contender.run(rows)["result"] == "prepared":  # That took memory of its own.
        contender.close()
        return warmed_up(start, rows)
    return contender


def compare(
    contenders: dict[str, Contender],
    rows: list[dict[str, Any]],
    rounds: int,
    ceiling: float | None = None,
) -> dict[str, Any]:
    """Prints the table, and returns what each contender's job gave."""
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            runs[name].append(contender.run(rows))
    seconds = {name: np.array([run["seconds"] for run in own]) for name, own in runs.items()}
    peers = [name for name in seconds if not name.startswith("ours")] or list(seconds)
    base, best = peers[0], min(peers, key=lambda name: np.median(seconds[name]))
    print(
        f"\n| {len(rows):,} rows | Rows a second | Against {base} | Against {best} | Ceiling | GB |"
    )
    print("|---" * 6 + "|")
    for name, own in seconds.items():
        rate, ratios = len(rows) / np.median(own), [seconds[other] / own for other in (base, best)]
        shown = " | ".join(f"{np.median(r):.2f}x ({r.min():.2f}–{r.max():.2f})" for r in ratios)
        memory, share = runs[name][-1]["gigabytes"], f"{rate / ceiling:.0%}" if ceiling else ""
        print(f"| {name} | {rate:.1f} | {shown} | {share} | {memory:.1f} |", flush=True)
    return {name: own[-1]["result"] for name, own in runs.items()}


def main(
    job: Literal["predict", "train"],
    model: str,
    data: Path,
    *,
    peers: str,
    rows: Sequence[int] = (96,),
    rounds: int = 3,
    at_random: bool = False,
    only: str = "",
    folder: Path | None = None,
    trained: Path | None = None,
) -> None:
    """`only` is a pattern for contenders' names. `folder` keeps the graphs of one MODEL.

    `trained` is a mixture that was trained on MODEL and DATA's task. It adds a pruned export.
    """
    source = read(data)
    with tempfile.TemporaryDirectory() as scratch:
        starts = lineup(job, model, source, peers, folder or Path(scratch), trained)
        first, _ = draw_rows(source, model, 8, at_random)
        contenders = {
            name: warmed_up(start, first) for name, start in starts.items() if re.search(only, name)
        }
        products = product_rate()
        print(
            f"{torch.get_num_threads()} threads; float32 products at {products / 1e9:.0f} GFLOP/s"
        )
        for count in rows:
            chosen, tokens = draw_rows(source, model, count, at_random)
            # A backward pass through frozen layers repeats the products once.
            ceiling = products / operations(model, tokens) / (2 if job == "train" else 1)
            compare(contenders, chosen, rounds * (5 if count == 1 else 1), ceiling)
        for contender in contenders.values():
            contender.close()


if __name__ == "__main__":
    cyclopts.run(main)
