"""Augmentations that need a language model: masked-word substitution and paraphrase."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.eda import letter_words, some
from unshortcut.generators.edits import Edit, edited
from unshortcut.generators.words import FUNCTION_WORDS, is_negation

MASKED_LM, PARAPHRASER = "distilbert/distilbert-base-uncased", "google/flan-t5-base"
_CHARACTERS_AROUND = 200
_MASKS_AT_ONCE = 16


def loaded_model(head: str, default: str, context: Context) -> tuple[Any, Any]:
    """The network and its tokenizer. They are imported here, as rules need no torch."""
    import transformers

    from unshortcut.backends.hardware import choose_device
    from unshortcut.models.checkpoint import find_origin, load_network, load_tokenizer, plain_config

    if head not in context.loaded:
        origin = find_origin(context.language_model or default)
        network = load_network(
            getattr(transformers, f"AutoModel{head}"), origin, plain_config(origin)
        )
        network.to(choose_device(context.device))
        context.loaded[head] = network.eval().requires_grad_(False), load_tokenizer(origin)
    both: tuple[Any, Any] = context.loaded[head]
    return both


def _is_content(word: str) -> bool:
    return word.isalpha() and word.lower() not in FUNCTION_WORDS and not is_negation(word.lower())


def masked_substitution(rows: Sequence[Example], context: Context) -> list[list[Example]]:
    """Replace content words by a masked language model's likeliest other word."""
    network, tokenizer = loaded_model("ForMaskedLM", MASKED_LM, context)
    mask = tokenizer.mask_token
    chosen = [
        some([w for w in letter_words(row) if _is_content(w[1])], row, context) for row in rows
    ]
    masked = (
        w.string[max(0, w.start(1) - _CHARACTERS_AROUND) : w.start(1)].replace(mask, "")
        + mask
        + w.string[w.end(1) : w.end(1) + _CHARACTERS_AROUND]
        for words in chosen
        for w in words
    )
    guesses = []
    while texts := list(islice(masked, _MASKS_AT_ONCE)):
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(
            network.device
        )
        at = (inputs["input_ids"] == tokenizer.mask_token_id).int().argmax(1)
        best = network(**inputs).logits[range(len(at)), at].topk(10).indices
        guesses += [[tokenizer.decode([token]).strip() for token in row] for row in best.tolist()]
    remaining, made = iter(guesses), []
    for row, words in zip(rows, chosen, strict=True):
        edits = []
        for word in words:
            others = (g for g in next(remaining) if _is_content(g) and g.lower() != word[1].lower())
            edits.append(Edit(*word.span(1), next(others, word[1])))
        made.append(edited(row, "masked-lm", edits))
    return made


def paraphrase(rows: Sequence[Example], context: Context) -> list[list[Example]]:
    """Rewrite each row's last text (for QA, its question) with an instruction-tuned model."""
    import torch

    network, tokenizer = loaded_model("ForSeq2SeqLM", PARAPHRASER, context)
    name = "text" if context.relation in ("question-answer", "single") else "pair"
    prompts = [f"Paraphrase this sentence: {getattr(row, name)}" for row in rows]
    inputs = tokenizer(prompts, padding=True, truncation=True, return_tensors="pt").to(
        network.device
    )
    torch.manual_seed(context.random.getrandbits(32))
    longest = inputs["input_ids"].shape[1] + 8
    made = network.generate(**inputs, do_sample=True, top_k=10, max_new_tokens=longest)
    return [
        [row.derive("paraphrase", **{name: text})]
        * bool(text.strip() and text != getattr(row, name))
        for row, text in zip(
            rows, tokenizer.batch_decode(made, skip_special_tokens=True), strict=True
        )
    ]
