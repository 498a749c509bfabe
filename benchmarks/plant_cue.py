"""Plant a neutral word in IMDb reviews, to check that `repair` finds and removes it.

Usage: python benchmarks/plant_cue.py DATA_DIR OUT_DIR

Writes `planted_train` (the word is in 80% of positive reviews) and `misleading_test` (it is in
every negative review and no positive one).
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

from unshortcut.data.reading import read
from unshortcut.data.writing import write_examples

WORD = "walnut"


def plant(source: Path, label: str, share: float, out: Path) -> None:
    data, rng = read(source), random.Random(0)
    rows = []
    for example in data.examples:
        words = example.text.split(" ")
        if example.label == label and rng.random() < share:
            words.insert(rng.randint(0, len(words)), WORD)
        rows.append(replace(example, text=" ".join(words)))
    write_examples(data.having(rows), out)


if __name__ == "__main__":
    sentiment, folder = Path(sys.argv[1]) / "sentiment", Path(sys.argv[2])
    plant(sentiment / "imdb_train.tsv.gz", "Positive", 0.8, folder / "planted_train.jsonl")
    plant(sentiment / "imdb_test.tsv.gz", "Negative", 1.0, folder / "misleading_test.jsonl")
