"""What a careful engineer would do about a shortcut that they know of, in a plain peft loop."""

import random
from dataclasses import replace

import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

TOKENS, BATCH, RATE = 100_000, 32, 5e-4
JTT_WEIGHT, OCCLUSION_WEIGHT, DRO_STEP = 10, 0.1, 0.01


def _logits(model, tokenizer, rows):
    texts = [list(side) for side in zip(*(row.texts for row in rows), strict=True)]
    return model(**tokenizer(*texts, padding=True, truncation=True, return_tensors="pt")).logits


def _batches(rows):
    rows = sorted(rows, key=lambda row: sum(map(len, row.texts)))
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]


def _within_budget(rows, tokenizer):
    taken, used = [], 0
    for row in random.sample(rows, len(rows)):
        if (used := used + len(tokenizer(*row.texts, truncation=True).input_ids)) > TOKENS:
            break
        taken.append(row)
    return taken


@torch.no_grad()
def _errors_weighted(model, tokenizer, rows):
    said = (
        (batch, _logits(model, tokenizer, batch).argmax(1).tolist()) for batch in _batches(rows)
    )
    return [
        replace(row, weight=1 if model.config.id2label[n] == row.label else JTT_WEIGHT)
        for batch, numbers in said
        for row, n in zip(batch, numbers, strict=True)
    ]


def repair(method, backbone, rows, out, swap, mask, column):
    """`swap` and `mask` edit a row; `column` names the groups of group DRO."""
    random.seed(0)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    model = AutoModelForSequenceClassification.from_pretrained(backbone)
    rows, numbers = (
        _within_budget(rows, tokenizer),
        {y: n for n, y in model.config.id2label.items()},
    )
    if method == "swapping":
        rows = [swap(row) if random.random() < 0.5 else row for row in rows]
    elif method == "masking":
        rows = list(map(mask, rows))
    elif method == "JTT":
        rows = _errors_weighted(model, tokenizer, rows)
    groups = sorted({(row.meta.get(column), row.label) for row in rows})
    shares, batches = torch.ones(len(groups)) / len(groups), _batches(rows)
    sizes = torch.tensor([sum((r.meta.get(column), r.label) == g for r in rows) for g in groups])
    model = get_peft_model(model, LoraConfig(r=16, lora_alpha=16, target_modules="all-linear"))
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], RATE)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 16, len(batches))
    for batch in random.sample(batches, len(batches)):
        logits = _logits(model, tokenizer, batch)
        gold = torch.tensor([numbers[row.label] for row in batch])
        losses = torch.nn.functional.cross_entropy(logits, gold, reduction="none")
        weights = torch.tensor([float(row.weight) for row in batch])
        if method == "group DRO":
            own = torch.tensor([groups.index((row.meta.get(column), row.label)) for row in batch])
            means = torch.zeros(len(groups)).index_reduce(
                0, own, losses.detach(), "mean", include_self=False
            )
            shares = (shares.log() + DRO_STEP * means).softmax(0)
            weights = (shares * len(rows) / sizes)[own]
        loss = (losses * weights).mean()
        if method == "occlusion" and (at := [n for n, r in enumerate(batch) if mask(r) != r]):
            moved = logits[at] - _logits(model, tokenizer, [mask(batch[n]) for n in at])
            loss = loss + OCCLUSION_WEIGHT * moved.diff(dim=1).square().sum() / len(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.merge_and_unload().save_pretrained(out)
    tokenizer.save_pretrained(out)
