"""What single-label and multi-label classification share: one window for a text or a pair."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from tokenizers import Tokenizer

from unshortcut.data.example import DataSet, Example
from unshortcut.data.labels import LabelScheme, classes_of
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.models.saved import ModelSpec
from unshortcut.models.settings import output_names
from unshortcut.options import refuse_unused
from unshortcut.tasks.base import Item, Task, Window, plain_tokenizer
from unshortcut.tasks.options import AnswerOptions

if TYPE_CHECKING:
    from torch import Tensor

MAX_CLASSES = 10_000
# Texts are cut this far out first: tokenizers pairs every overflow of one with each of the other.
_CHARACTERS_PER_TOKEN = 32


class Classification(Task):
    head, pipeline_tag = "ForSequenceClassification", "text-classification"
    batch_size, adapter_learning_rate = 32, 1e-3

    def __init__(self, spec: ModelSpec, tokenizer: Any, options: AnswerOptions) -> None:
        refuse_unused(options, "a QA model")
        super().__init__(spec, tokenizer, options)
        self.scheme = LabelScheme(spec.labels)

    @classmethod
    def output_names(cls, config: Any, where: str) -> list[str]:
        return output_names(config, where)

    @classmethod
    def new_output_names(cls, sets: Sequence[DataSet]) -> list[str]:
        classes = classes_of(label for data in sets for label in data.labels)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise InputError(
                f"A new head needs 2 to {MAX_CLASSES:,} classes, and the data has {len(classes):,} "
                f"({classes[:3]}). Check --label."
            )
        return classes

    def _check_texts(self, examples: Sequence[Example], name: str) -> None:
        """A model that was trained on pairs answers single texts at chance, and the other way round."""
        if self.spec.texts and any(len(row.texts) != self.spec.texts for row in examples):
            raise InputError(
                f"The model was trained on pairs, and {name} gives one text. "
                "Name both columns with --text and --pair."
                if self.spec.texts == 2
                else f"The model was trained on single texts, and {name} gives pairs. "
                "Leave out --pair, or remove the second text's column."
            )

    def checked(self, data: DataSet) -> DataSet:
        if data.has_answers:
            raise InputError(f"{data.name} holds QA data, but the model is a classifier.")
        self._check_texts(data.examples, data.name)
        return data

    def note_training(self, sets: Sequence[DataSet]) -> None:
        self.spec.texts = len(sets[0].fields)

    @cached_property
    def _fast_tokenizer(self) -> Tokenizer:
        fast = plain_tokenizer(self.tokenizer)
        fast.enable_truncation(self.spec.max_length, direction=self.tokenizer.truncation_side)
        return fast

    def _tokens(self, texts: list[tuple[str, ...]]) -> list[tuple[list[int], list[int]]]:
        if hasattr(self.tokenizer, "backend_tokenizer"):
            given = [own if len(own) > 1 else own[0] for own in texts]
            return [(e.ids, e.type_ids) for e in self._fast_tokenizer.encode_batch_fast(given)]
        rows = (
            self.tokenizer(*own, truncation=True, max_length=self.spec.max_length) for own in texts
        )
        return [(row["input_ids"], row.get("token_type_ids", [])) for row in rows]

    def encode(self, examples: Sequence[Example]) -> list[Item]:
        self._check_texts(examples, "the data")
        limit = self.spec.max_length
        reach = limit * _CHARACTERS_PER_TOKEN
        kept = slice(reach) if self.tokenizer.truncation_side == "right" else slice(-reach, None)
        encoded = self._tokens([tuple(text[kept] for text in row.texts) for row in examples])
        windows = [
            # A decoder adds no special tokens, so an empty text would give it nothing to read.
            Window(
                np.array(ids or self._tokens([(".",)])[0][0], np.int32), bytes(types).rstrip(b"\0")
            )
            for ids, types in encoded
        ]
        return [
            Item(example, [window], len(window.ids) >= limit)
            for example, window in zip(examples, windows, strict=True)
        ]

    def _shares(self, prediction: Prediction) -> np.ndarray:
        given = prediction.probabilities or {}
        return np.array([given[name] for name in self.scheme.names])

    def mark_gold(self, example: Example, accepted: np.ndarray) -> None:
        """In an array like one row's `alternatives`, set those that the gold labels accept."""
        raise NotImplementedError

    def losses(self, scores: Tensor, items: Sequence[Item]) -> Tensor:
        from unshortcut.tasks.class_loss import class_losses

        return class_losses(scores, items, self.mark_gold)
