"""Save a tiny model of each kind in the current format, with its outputs.

Run it once for each new format. It leaves a fixture that exists as it is.
"""

import json
import tempfile
from pathlib import Path

import tiny

import unshortcut
from unshortcut.models.saved import FORMAT

SIZES = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 200, "max_position_embeddings": 32}
DOMAINS = {"first": tiny.questions(40), "second": tiny.questions(40, seed=2)}
KINDS = {
    "model": (tiny.reviews(300), {"width": 2}),
    "adapter": (tiny.reviews(300), {"method": "adapter", "width": 2}),
    "lora": (tiny.tagged(300), {"method": "lora", "rank": 2}),
    "full": (tiny.pairs(300), {"method": "full"}),
    "qa-experts": (DOMAINS, {"method": "experts", "gate_width": 2}),
    "qa-mixture": (DOMAINS, {"width": 2}),
}


def make(folder):
    if folder.name == "onnx":
        unshortcut.export(folder.with_name("adapter"), folder)
        return
    data, options = KINDS[folder.name]
    with tempfile.TemporaryDirectory() as scratch:
        start = tiny.save(Path(scratch), head="", **SIZES)
        unshortcut.train(start, data, folder, learning_rate=0.03, epochs=4, **options)


def store_outputs(folder):
    kind = {"full": tiny.pairs, "qa-experts": tiny.questions, "qa-mixture": tiny.questions}
    rows = kind.get(folder.name, tiny.reviews)(6, seed=1)
    found = unshortcut.load(folder, precision="float32").predict(rows)
    stored = {"rows": rows, "predictions": [prediction.to_dict() for prediction in found]}
    folder.with_suffix(".json").write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    for name in (*KINDS, "onnx"):
        folder = Path(__file__).parent / "fixtures" / f"format-{FORMAT}" / name
        if not folder.exists():
            make(folder)
            store_outputs(folder)
