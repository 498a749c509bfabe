"""Augmentations that need a language model: masked-word substitution and paraphrase."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers

from unshortcut.augment.context import Context
from unshortcut.augment.eda import letter_words, some
from unshortcut.augment.edits import Edit, edited
from unshortcut.augment.words import FUNCTION_WORDS, is_negation
from unshortcut.data.example import Example
from unshortcut.models.backbone import find_origin, load_network, load_tokenizer, plain_config
from unshortcut.progress import Progress

MASKED_LM, PARAPHRASER = "distilbert/distilbert-base-uncased", "google/flan-t5-base"
_BATCH = 16
_CHARACTERS_AROUND = 200


def _load(kind: Any, name: str) -> tuple[Any, Any]:
    origin = find_origin(name)
    return load_network(kind, origin, plain_config(origin)).eval(), load_tokenizer(
        origin, fast=False
    )


def _batches(texts: list[str], tokenizer: Any, title: str) -> Iterator[Any]:
    progress = Progress(title, len(texts))
    for start in range(0, len(texts), _BATCH):
        yield tokenizer(
            texts[start : start + _BATCH], padding=True, truncation=True, return_tensors="pt"
        )
        progress.advance(_BATCH)


def _is_content(word: str) -> bool:
    return word.isalpha() and word.lower() not in FUNCTION_WORDS and not is_negation(word.lower())


@torch.inference_mode()
def masked_substitution(context: Context, model: str | None) -> list[Example]:
    """Replace content words by a masked language model's likeliest other word."""
    network, tokenizer = _load(transformers.AutoModelForMaskedLM, model or MASKED_LM)
    rows, mask = context.data.examples, tokenizer.mask_token
    chosen = [
        some([w for w in letter_words(row) if _is_content(w[1])], row, context) for row in rows
    ]
    masked = [
        w.string[max(0, w.start(1) - _CHARACTERS_AROUND) : w.start(1)].replace(mask, "")
        + mask
        + w.string[w.end(1) : w.end(1) + _CHARACTERS_AROUND]
        for words in chosen
        for w in words
    ]
    guesses = []
    for inputs in _batches(masked, tokenizer, "Substituting"):
        at = (inputs["input_ids"] == tokenizer.mask_token_id).int().argmax(1)
        best = network(**inputs).logits[torch.arange(len(at)), at].topk(10).indices
        guesses += [[tokenizer.decode([token]).strip() for token in row] for row in best.tolist()]
    remaining, made = iter(guesses), []
    for row, words in zip(rows, chosen, strict=True):
        edits = []
        for word in words:
            others = (g for g in next(remaining) if _is_content(g) and g.lower() != word[1].lower())
            edits.append(Edit(*word.span(1), next(others, word[1])))
        made += edited(row, "masked-lm", edits)
    return made


@torch.inference_mode()
def paraphrase(context: Context, model: str | None) -> list[Example]:
    """Rewrite each row's last text (for QA, its question) with an instruction-tuned model."""
    network, tokenizer = _load(transformers.AutoModelForSeq2SeqLM, model or PARAPHRASER)
    rows = context.data.examples
    name = "text" if context.relation in ("qa", "single") else "pair"
    prompts = [f"Paraphrase this sentence: {getattr(row, name)}" for row in rows]
    torch.manual_seed(context.seed)
    texts = []
    for inputs in _batches(prompts, tokenizer, "Paraphrasing"):
        longest = inputs["input_ids"].shape[1] + 8
        made = network.generate(**inputs, do_sample=True, top_k=10, max_new_tokens=longest)
        texts += tokenizer.batch_decode(made, skip_special_tokens=True)
    return [
        row.derive("paraphrase", **{name: text})
        for row, text in zip(rows, texts, strict=True)
        if text.strip() and text != getattr(row, name)
    ]
