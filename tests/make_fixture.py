"""Save a tiny model in the current format. Run it once for each new format; old ones stay as they are."""

import json
import tempfile
from pathlib import Path

import tiny

import unshortcut
from unshortcut.models.saved import FORMAT

if __name__ == "__main__":
    folder = Path(__file__).parent / "fixtures" / f"format-{FORMAT}"
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {
            "hidden_size": 8,
            "intermediate_size": 8,
            "vocab_size": 200,
            "max_position_embeddings": 32,
        }
        start = tiny.save(Path(scratch), head="", **sizes)
        unshortcut.train(
            start, tiny.reviews(300), folder / "model", width=2, learning_rate=0.03, epochs=4
        )
    texts = [row["text"] for row in tiny.reviews(6, seed=1)]
    found = tiny.probabilities(unshortcut.load(folder / "model"), texts).tolist()
    (folder / "expected.json").write_text(
        json.dumps(dict(zip(texts, found, strict=True)), indent=1)
    )
