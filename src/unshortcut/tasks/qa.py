"""Extractive question answering over sliding windows.

Windows are cut here, not by the tokenizer, which panics on long questions and tokenises a
passage again for each of its questions.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.data.answer_text import mentions
from unshortcut.data.example import Answer, DataSet, Example
from unshortcut.data.outputs import Output
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.models.saved import ModelSpec
from unshortcut.tasks.base import LEAST_SHARE, Item, Task, Window, plain_tokenizer
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.spans import by_expected_score, gold_tokens, likely_spans

if TYPE_CHECKING:
    from torch import Tensor

    from unshortcut.tasks.scores import Scores

_TRAINING_WINDOWS = 4
_HARBOUR = "The harbour was dredged in 1962 by a firm from Rotterdam, and it now has four piers."
_ANSWERABLE = ["When was the harbour dredged?", "How many piers does the harbour have?"]
_UNANSWERABLE = ["Who wrote the opera?", "What do otters eat?", "When did the airport close?"]


def _at_every_mention(example: Example) -> Example:
    """Any mention of an answer scores, and an offset is often only that of the first one."""
    if not example.answers:
        return example
    # An answer with no offset is only an alias, and may mean something else in this context.
    texts = {answer.text for answer in example.answers if answer.start is not None}
    others = [
        found for text in texts for found in mentions(text, example.context, ignore_case=True)
    ]
    return replace(example, answers=(*example.answers, *others))


class QuestionAnswering(Task):
    name, head, pipeline_tag = "qa", "ForQuestionAnswering", "question-answering"
    batch_size, adapter_learning_rate, window = 8, 3e-4, 384
    max_disagreement = 15
    adapts_to_domains = True

    def __init__(self, spec: ModelSpec, tokenizer: Any, options: AnswerOptions) -> None:
        if tokenizer is not None and not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError("QA needs a fast tokenizer, for the offsets of its tokens.")
        super().__init__(spec, tokenizer and plain_tokenizer(tokenizer), options)
        self.max_length, self.no_answer = spec.max_length, options.no_answer == "allow"

    @cached_property
    def _template(self) -> tuple[list[int], list[int], list[int], bool]:
        """The special tokens before, between and after the texts; whether the context is type 1."""
        shown = self.tokenizer.encode("a", "a")
        ids, owners = shown.ids, shown.sequence_ids
        question, context = ([i for i, o in enumerate(owners) if o == side] for side in (0, 1))
        between = ids[question[-1] + 1 : context[0]]
        return ids[: question[0]], between, ids[context[-1] + 1 :], shown.type_ids[context[0]] == 1

    @staticmethod
    def holds(data: DataSet) -> bool:
        return data.has_answers

    @staticmethod
    def scorer() -> type[Scores]:
        from unshortcut.tasks.answer_scores import AnswerScores

        return AnswerScores

    @classmethod
    def from_outputs(
        cls, outputs: Sequence[Output], labels: Sequence[str], renames: dict[str, str]
    ) -> list[Prediction]:
        return [Prediction(o.id, answer="" if o.value is None else str(o.value)) for o in outputs]

    def checked(self, data: DataSet) -> DataSet:
        if not data.has_answers:
            raise InputError(f"{data.name} holds classification data, but the model is for QA.")
        return data

    def calibrate(self, predict: Callable[[Iterable[Example]], Iterable[Prediction]]) -> None:
        """A stock checkpoint does not record whether it learned to abstain."""
        if self.options.no_answer != "auto":
            return
        if self.spec.no_answer is None:
            self.no_answer = True
            asked = [Example("", question, _HARBOUR) for question in _ANSWERABLE + _UNANSWERABLE]
            answered = [bool(prediction.answer) for prediction in predict(asked)]
            self.spec.no_answer = all(answered[:2]) and sum(answered[2:]) <= 1
        self.no_answer = self.spec.no_answer

    def note_training(self, sets: Sequence[DataSet]) -> None:
        abstains = any(row.answers == () for data in sets for row in data.examples)
        if abstains or self.spec.new_head:
            self.spec.no_answer = abstains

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
        before, between, after, is_typed = self._template
        opening = before + question + between
        room = self.max_length - len(opening) - len(after)
        shared = min(self.options.overlap, room // 2)
        windows = []
        for start in range(0, max(len(context) - shared, 1), room - shared):
            ids = np.array(opening + context[start : start + room] + after, dtype=np.int32)
            types = bytes(len(opening)) + b"\1" * (len(ids) - len(opening)) if is_typed else b""
            tokens = range(start, min(start + room, len(context)))
            windows.append(Window(ids, types, 0, len(opening), tokens))
        return windows

    def training_items(self, item: Item, whole_passage: bool) -> list[Item]:
        gold = gold_tokens(item)
        holding = [
            index
            for index, window in enumerate(item.windows)
            if any(first in window.tokens and last in window.tokens for first, last in gold)
        ]
        if item.example.answers and not holding and item.example.target is None:
            return []
        if not whole_passage:
            return [replace(item, windows=[window]) for window in item.windows]
        # The windows nearest to an answer, so that one long passage cannot exhaust the memory.
        nearest = sorted(
            range(len(item.windows)), key=lambda i: min((abs(i - h) for h in holding), default=i)
        )
        windows = [item.windows[i] for i in sorted(nearest[:_TRAINING_WINDOWS])]
        return [replace(item, example=_at_every_mention(item.example), windows=windows)]

    def answered_as(self, example: Example, prediction: Prediction) -> Example:
        answers = [Answer(prediction.answer, prediction.start)] if prediction.answer else []
        return replace(example, answers=tuple(answers))

    def scores_like(self, item: Item, prediction: Prediction) -> list[np.ndarray]:
        """The teacher's best answers are carried over by their character offsets."""
        shares = [np.zeros((len(window.ids), 2)) for window in item.windows]
        for span in prediction.candidates:
            alone = replace(item.example, answers=(Answer(span.answer, span.start),))
            for first, last in gold_tokens(replace(item, example=alone)):
                for window, own in zip(item.windows, shares, strict=True):
                    if first in window.tokens and last in window.tokens:
                        shift = window.context_at - window.tokens.start
                        own[[first + shift, last + shift], [0, 1]] += span.score
        # What the teacher gave to no answer, or to one that lies in none of these windows.
        every = sum(span.score for span in prediction.candidates)
        elsewhere = max(every - sum(own[:, 0].sum() for own in shares), 0)
        for own in shares:
            own[0] = elsewhere
        return [np.log(own + LEAST_SHARE, dtype=np.float32) for own in shares]

    def losses(self, scores: Tensor, items: Sequence[Item]) -> Tensor:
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
