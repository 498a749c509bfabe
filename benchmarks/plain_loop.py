"""Predict with transformers alone, as an independent check on `unshortcut evaluate`.

Usage: python benchmarks/plain_loop.py MODEL DATA.jsonl.gz OUT.jsonl
"""

import gzip
import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def main(model_id: str, data: str, out: str) -> None:
    with gzip.open(data, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    tokenizer = AutoTokenizer.from_pretrained(model_id)
    model = AutoModelForSequenceClassification.from_pretrained(model_id).eval()
    pairs = [(row["premise"], row["hypothesis"]) for row in rows]
    lengths = [len(ids) for ids in tokenizer(pairs)["input_ids"]]
    order = sorted(range(len(rows)), key=lengths.__getitem__)
    labels = [""] * len(rows)
    for start in range(0, len(rows), 32):
        batch = order[start : start + 32]
        inputs = tokenizer(
            [pairs[i] for i in batch], padding=True, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            best = model(**inputs).logits.argmax(-1).tolist()
        for i, index in zip(batch, best, strict=True):
            labels[i] = model.config.id2label[index]
    right = sum(
        label == row["label"] or (row["label"].startswith("non-") and label != row["label"][4:])
        for label, row in zip(labels, rows, strict=True)
    )
    Path(out).write_text("".join(json.dumps({"label": label}) + "\n" for label in labels))
    print(f"{Path(data).name}: {100 * right / len(rows):.2f} on {len(rows)} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
