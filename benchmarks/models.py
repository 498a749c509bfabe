"""Prediction rates of saved models, in turn, on the same rows. The first is the base.

Usage: python benchmarks/models.py DATA MODEL...
"""

import sys
from pathlib import Path

import cyclopts
from speed import HERE, compare
from turns import Contender

from unshortcut.data.reading import read
from unshortcut.data.splitting import sample


def main(data: Path, *models: str, rows: int = 16, rounds: int = 3) -> None:
    chosen = [{"texts": row.texts} for row in sample(read(data).examples, rows, 0)]
    contenders = {
        model: Contender(sys.executable, HERE / "ours.py", job="predict", model=model)
        for model in models
    }
    for contender in contenders.values():
        contender.run(chosen[:2])
    compare(contenders, chosen, rounds)
    for contender in contenders.values():
        contender.close()


if __name__ == "__main__":
    cyclopts.run(main)
