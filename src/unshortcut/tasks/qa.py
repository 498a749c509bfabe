"""Extractive question answering over sliding windows.

Windows are cut here, not by the tokenizer, which panics on long questions and tokenises a
passage again for each of its questions.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.data.answer_text import mentions
from unshortcut.data.example import DataSet, Example
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.tasks.base import Item, Window, plain_tokenizer
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.spans import by_expected_score, gold_tokens, likely_spans

if TYPE_CHECKING:
    from torch import Tensor

_TRAINING_WINDOWS = 4


def _at_every_mention(example: Example) -> Example:
    """Any mention of an answer scores, and an offset is often only that of the first one."""
    if not example.answers:
        return example
    # An answer with no offset is only an alias, and may mean something else in this context.
    texts = {answer.text for answer in example.answers if answer.start is not None}
    others = [found for text in texts for found in mentions(text, example.context, re.IGNORECASE)]
    return replace(example, answers=(*example.answers, *others))


class QuestionAnswering:
    batch_size = 8
    adapter_learning_rate = 3e-4

    def __init__(self, tokenizer: Any, max_length: int, options: AnswerOptions) -> None:
        self.tokenizer = plain_tokenizer(tokenizer)
        self.max_length, self.options = max_length, options
        self.no_answer = options.no_answer == "allow"
        # An encoded pair shows which special tokens stand before, between and after the texts.
        shown = self.tokenizer.encode("a", "a")
        owners = shown.sequence_ids
        question, context = ([i for i, o in enumerate(owners) if o == side] for side in (0, 1))
        self._before = shown.ids[: question[0]]
        self._between = shown.ids[question[-1] + 1 : context[0]]
        self._after = shown.ids[context[-1] + 1 :]
        self._typed = shown.type_ids[context[0]] == 1

    def check(self, data: DataSet) -> None:
        if data.task != "qa":
            raise InputError(f"{data.name} holds classification data, but the model is for QA.")

    def encode(self, examples: Sequence[Example]) -> list[Item]:
        if any(example.pair is None for example in examples):
            raise InputError("A QA model needs a question and a context. Pass --text and --pair.")
        contexts = list(dict.fromkeys(example.context for example in examples))
        encoded = self.tokenizer.encode_batch(contexts, add_special_tokens=False)
        passages = {
            context: (tokens.ids, np.array(tokens.offsets, dtype=np.int32).reshape(-1, 2))
            for context, tokens in zip(contexts, encoded, strict=True)
        }
        questions = self.tokenizer.encode_batch_fast(
            [example.text.strip() for example in examples], add_special_tokens=False
        )
        limit = self.max_length // 3
        items = []
        for example, question in zip(examples, questions, strict=True):
            ids, offsets = passages[example.context]
            # The end of a long question is kept: that is where the asking usually is.
            windows = self._windows(question.ids[-limit:], ids)
            items.append(Item(example, windows, len(question) > limit, offsets))
        return items

    def _windows(self, question: list[int], context: list[int]) -> list[Window]:
        opening = self._before + question + self._between
        room = self.max_length - len(opening) - len(self._after)
        shared = min(self.options.overlap, room // 2)
        windows = []
        for start in range(0, max(len(context) - shared, 1), room - shared):
            ids = np.array(opening + context[start : start + room] + self._after, dtype=np.int32)
            second_at = len(opening) if self._typed else len(ids)
            tokens = range(start, min(start + room, len(context)))
            windows.append(Window(ids, second_at, 0, len(opening), tokens))
        return windows

    def training_items(self, item: Item, whole_passage: bool) -> list[Item]:
        gold = gold_tokens(item)
        holding = [
            index
            for index, window in enumerate(item.windows)
            if any(first in window.tokens and last in window.tokens for first, last in gold)
        ]
        if item.example.answers and not holding and item.example.twin is None:
            return []
        if not whole_passage:
            return [replace(item, windows=[window]) for window in item.windows]
        # The windows nearest to an answer, so that one long passage cannot exhaust the memory.
        nearest = sorted(
            range(len(item.windows)), key=lambda i: min((abs(i - h) for h in holding), default=i)
        )
        windows = [item.windows[i] for i in sorted(nearest[:_TRAINING_WINDOWS])]
        return [replace(item, example=_at_every_mention(item.example), windows=windows)]

    def losses(self, scores: "Tensor", items: Sequence[Item]) -> "Tensor":
        from unshortcut.tasks.span_loss import span_losses

        return span_losses(scores, items)

    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction:
        options = self.options
        spans = likely_spans(
            item,
            scores,
            longest=options.max_answer_tokens,
            count=options.answers,
            no_answer=self.no_answer,
        )
        if options.decode == "expected":
            spans = by_expected_score(spans)
        best = spans[0]
        return Prediction(
            item.example.id,
            best.score,
            answer=best.answer,
            start=best.start,
            end=best.end,
            candidates=tuple(spans[: options.answers]) if options.answers > 1 else (),
            truncated=item.truncated,
        )
