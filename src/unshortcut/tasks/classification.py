"""Classification of one text or a pair."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.labels import MINUS_ONE, LabelScheme
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.models.saved import ModelSpec
from unshortcut.tasks.base import Item, Window, plain_tokenizer

if TYPE_CHECKING:
    from torch import Tensor

# Texts are cut this far out first: tokenizers pairs every overflow of one with each of the other.
_CHARACTERS_PER_TOKEN = 32


def check_texts(expected: int | None, examples: Sequence[Example], name: str) -> None:
    """A model that was trained on pairs answers single texts at chance, and the other way round."""
    if expected and any(len(example.texts) != expected for example in examples):
        raise InputError(
            f"The model was trained on pairs, and {name} gives one text. "
            "Name both columns with --text and --pair."
            if expected == 2
            else f"The model was trained on single texts, and {name} gives pairs. "
            "Leave out --pair, or remove the second text's column."
        )


class Classification:
    batch_size = 32
    adapter_learning_rate = 1e-3

    def __init__(self, tokenizer: Any, spec: ModelSpec) -> None:
        self.spec, self.scheme = spec, LabelScheme(spec.labels)
        self.max_length = max_length = spec.max_length
        self.tokenizer = plain_tokenizer(tokenizer)
        self.tokenizer.enable_truncation(max_length, direction=tokenizer.truncation_side)
        reach = max_length * _CHARACTERS_PER_TOKEN
        self._kept = slice(reach) if tokenizer.truncation_side == "right" else slice(-reach, None)

    def check(self, data: DataSet) -> None:
        if data.task != "classification":
            raise InputError(f"{data.name} holds QA data, but the model is a classifier.")
        check_texts(self.spec.texts, data.examples, data.name)
        if data.skipped[MINUS_ONE] and "-1" in self.scheme.names:
            raise InputError(
                f"-1 is one of the model's classes. To read it so in {data.name}: --label-names=-1=-1"
            )
        self.scheme.check(data.labels, data.name)

    def encode(self, examples: Sequence[Example]) -> list[Item]:
        kept = self._kept
        texts = [e.text[kept] if e.pair is None else (e.text[kept], e.pair[kept]) for e in examples]
        windows = [
            Window(np.array(encoded.ids, dtype=np.int32), encoded.type_ids.count(0))
            for encoded in self.tokenizer.encode_batch_fast(texts)
        ]
        return [
            Item(example, [window], len(window.ids) >= self.max_length)
            for example, window in zip(examples, windows, strict=True)
        ]

    def training_items(self, item: Item, whole_passage: bool) -> list[Item]:
        return [item]

    def losses(self, scores: "Tensor", items: Sequence[Item]) -> "Tensor":
        from unshortcut.tasks.class_loss import class_losses

        return class_losses(self.scheme, scores, items)

    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction:
        weights = np.exp(scores[0] - scores[0].max(), dtype=np.float64)
        shares = dict(zip(self.scheme.names, (weights / weights.sum()).tolist(), strict=True))
        label = max(shares, key=shares.__getitem__)
        return Prediction(
            item.example.id,
            shares[label],
            label,
            shares,
            truncated=item.truncated,
            outputs=self.scheme.names,
        )
