"""What a stock checkpoint says of itself: its labels, its length limit and its casing.

transformers follows these files even where they contradict each other, and says nothing.
"""

from typing import Any

from tokenizers.models import WordPiece

from unshortcut.data.labels import is_nameless, label_key
from unshortcut.errors import InputError
from unshortcut.models.architectures import LONGEST_INPUT, length_limit

_USUAL_LENGTH, _SHORTEST_INPUT = 512, 8
_SAMPLED_TOKENS = 1000


def output_names(config: Any, where: str) -> list[str]:
    """The labels in output order. Either of `id2label` and `label2id` may be out of date."""
    names = [str(config.id2label[index]) for index in range(config.num_labels)]
    outputs = [str(index) for index in range(len(names))]
    named = {str(name): str(index) for name, index in (config.label2id or {}).items()}
    if not set(named.values()) <= set(outputs):  # It describes some other head.
        return names
    by_output = {index: name for name, index in named.items()}
    others = [by_output.get(index, name) for index, name in zip(outputs, names, strict=True)]
    if all(map(is_nameless, names)) and sorted(named.values()) == sorted(outputs):
        return names if others == outputs else others
    places = dict(zip(map(label_key, names), outputs, strict=True))
    if any(places.get(label_key(name), index) != index for name, index in named.items()):
        raise InputError(
            f"{where}: config.json contradicts itself. id2label gives the outputs as {names}, and "
            f"label2id is {config.label2id}. Mend it, or name the outputs in order: "
            f"--model-labels {','.join(others)} if label2id is right."
        )
    return names


def set_output_names(config: Any, names: list[str]) -> None:
    keeps_its_name = config.num_labels == 1 and all(map(is_nameless, names))
    if names and not keeps_its_name:  # A QA model has none.
        own = names[-config.num_labels :]  # One logit stands for the second of two classes.
        config.id2label = dict(enumerate(own))
        config.label2id = {name: index for index, name in enumerate(own)}


def default_length(config: Any, tokenizer: Any, window: int | None, new_head: bool) -> int:
    """The tokenizer's saved limit, as far as the network takes it."""
    saved = tokenizer.model_max_length
    if not (isinstance(saved, int | float) and 0 < saved <= LONGEST_INPUT):  # A placeholder.
        saved = min(
            _USUAL_LENGTH, max(getattr(config, "max_position_embeddings", 0), 0) or _USUAL_LENGTH
        )
    # Long inputs are costly. Windows slide, so they lose no text; a new head has no habit yet.
    enough = window or (_USUAL_LENGTH if new_head else LONGEST_INPUT)
    return min(max(int(saved), _SHORTEST_INPUT), length_limit(config.get_text_config()), enough)


def check_casing(tokenizer: Any, where: str) -> None:
    """Refuse a tokenizer that lower-cases for a cased vocabulary, or fails to for an uncased one."""
    if tokenizer.init_kwargs.get("allow_case_mismatch") or not hasattr(
        tokenizer, "backend_tokenizer"
    ):
        return
    backend, size = tokenizer.backend_tokenizer, tokenizer.vocab_size
    sampled = [[index] for index in range(0, size, 1 + size // _SAMPLED_TOKENS)]
    pieces = [piece.lstrip("#▁Ġ ") for piece in backend.decode_batch(sampled)]
    words = [word for word in pieces if word[1:].isalpha() and word.upper() != word.lower()]
    capitalised = sum(word != word.lower() for word in words)
    lowers = backend.normalizer is not None and "A" not in backend.normalizer.normalize_str("A")
    if lowers and capitalised > len(words) / 20:
        fault, setting = "lower-cases text, though its vocabulary is cased", "false"
    elif (
        getattr(tokenizer, "do_lower_case", None) is False
        and isinstance(backend.model, WordPiece)  # There, one capital makes a whole word unknown.
        and not (lowers or capitalised)
        and len(words) > len(pieces) / 3  # Case matters little to a Chinese model.
        and tokenizer.unk_token_id in backend.encode(words[-1].upper()).ids
    ):
        fault, setting = "keeps capitals, though its vocabulary has none", "true"
    else:
        return
    raise InputError(
        f'{where}: the tokenizer {fault}. Set "do_lower_case": {setting} in tokenizer_config.json, '
        'or save the original tokenizer there. If it was trained this way, set "allow_case_mismatch": true.'
    )
