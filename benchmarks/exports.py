"""A classifier's exports against the int8 peers on the original model: speed, and quality beside it.

Usage: python benchmarks/exports.py MODEL DATA EXPORT... [--peers PYTHON]

MODEL is a plain transformers folder. A second table scores the timed rows.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
from scipy.special import expit, softmax
from speed import HERE, compare, warmed_up
from turns import Contender

import unshortcut
from unshortcut.data.reading import read
from unshortcut.data.splitting import sample

PEERS = ("onnxruntime int8", "openvino int8")
CALIBRATION_ROWS = 64


def main(
    model: str,
    data: Path,
    *exports: str,
    peers: str = sys.executable,
    rows: int = 200,
    rounds: int = 3,
) -> None:
    source, original = read(data), unshortcut.load(model)
    drawn = sample(source.examples, rows + CALIBRATION_ROWS, 0)
    timed, calibration = (
        [{"texts": row.texts} for row in own] for own in (drawn[:rows], drawn[rows:])
    )
    truth = np.array(
        [list(own.probabilities.values()) for own in original.predict(source.having(drawn[:rows]))]
    )
    is_single = original.task.picks_one_class
    with tempfile.TemporaryDirectory() as folder:
        peer = partial(
            Contender, peers, HERE / "peers.py", job="predict", model=model, folder=folder,
            task="classification", labels=original.spec.labels, tuned=True,
        )  # fmt: skip
        ours = partial(Contender, sys.executable, HERE / "ours.py", job="predict")
        starts = {name: partial(peer, library=name) for name in PEERS}
        starts |= {f"ours, {Path(own).name}": partial(ours, model=own) for own in exports}
        contenders = {name: warmed_up(start, calibration) for name, start in starts.items()}
        given = compare(contenders, timed, rounds)
        typical = sorted(timed, key=lambda row: sum(map(len, row["texts"])))[rows // 2]
        compare(contenders, [typical], 10 * rounds)
        for contender in contenders.values():
            contender.close()
    print(
        "\n| | Answers that differ from the original's | Mean change of a probability |\n|---|---|---|"
    )
    for name, scores in given.items():
        shares = np.array(scores)
        if name in PEERS:
            shares = softmax(shares, axis=1) if is_single else expit(shares)
        ours, theirs = (
            own.argmax(1)[:, None] if is_single else own > 0.5 for own in (shares, truth)
        )
        print(
            f"| {name} | {(ours != theirs).any(1).mean():.1%} | {np.abs(shares - truth).mean():.4f} |"
        )


if __name__ == "__main__":
    cyclopts.run(main)
