"""How soon each contender reaches the dev score that hand-tuned `adapters` ends with.

Usage: python benchmarks/time_to_score.py MODEL DATA --peers PYTHON

All get the same rows, batch size, rate and schedule. Dev rows are split off DATA.
"""

import re
import sys
from functools import partial
from pathlib import Path

import cyclopts
from turns import Contender

from unshortcut.data.reading import read
from unshortcut.data.splitting import split

HERE = Path(__file__).parent
_DEV_ROWS, _BATCH, _SCORES = 500, 16, 3


def main(
    model: str,
    data: Path,
    *,
    peers: str,
    rows: int = 2400,
    epochs: int = 2,
    learning_rate: float = 5e-4,
    only: str = "",
) -> None:
    """`only` is a pattern for contenders' names."""
    source = read(data)
    dev, train, _ = split(source, [_DEV_ROWS, rows], 0)
    given = [{"texts": row.texts, "label": row.label} for row in train.examples[:rows]]
    given += [{"texts": row.texts, "label": row.label, "dev": True} for row in dev.examples]
    start = partial(
        Contender,
        job="train",
        model=model,
        labels=source.labels,
        epochs=epochs,
        batch_size=_BATCH,
        learning_rate=learning_rate,
        eval_every=epochs * rows // _BATCH // _SCORES,
    )
    ours = partial(start, sys.executable, HERE / "ours.py")
    peer = partial(start, peers, HERE / "peers.py", library="adapters", task="classification")
    starts = {
        "adapters, tuned": partial(peer, tuned=True),
        "adapters, defaults": partial(peer, tuned=False),
        "ours, all layers": ours,
        "ours, top:6": partial(ours, layers="top:6"),
    }
    target = None
    for name in filter(re.compile(only).search, starts):
        curve = (contender := starts[name]()).run(given)["result"]
        contender.close()
        target = target or curve[-1][1]
        reached = next((f"{s:.1f} s" for s, score in curve if score >= target), "never")
        points = ", ".join(f"{score:.1f} at {seconds:.1f} s" for seconds, score in curve)
        print(f"{name}: {points}. Reaches {target:.1f}: {reached}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
