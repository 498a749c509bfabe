"""From rows to predictions, whatever runs the network. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.errors import InputError, NotFiniteError
from unshortcut.models.architectures import length_limit
from unshortcut.models.saved import ModelSpec
from unshortcut.options import split_options
from unshortcut.progress import Progress, log
from unshortcut.runtime.batching import by_token_budget
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.base import Item, Task, Window
from unshortcut.tasks.classification import Classification, check_texts
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.qa import QuestionAnswering

CPU_BATCH_TOKENS = 2048
# Rows are sorted by length within a chunk: enough to leave little padding, and memory stays flat.
_CHUNK_ROWS, _CHUNK_CHARACTERS = 8192, 4_000_000
_TOKENS_ON_ONE_CORE = 512


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    chunk: list[Example] = []
    size = 0
    for example in examples:
        chunk.append(example)
        size += len(example.text) + len(example.context)
        if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def apply_options(options: RunOptions, spec: ModelSpec, config: Any) -> None:
    """The options that change `spec`. `config` is the backbone's."""
    if options.max_length:
        if options.max_length > (limit := length_limit(config)):
            raise InputError(f"--max-length is {options.max_length}; this model takes {limit}.")
        spec.max_length = options.max_length
    if options.model_labels:
        names = [name.strip() for name in options.model_labels.split(",")]
        if len(names) != len(spec.labels):
            raise InputError(
                f"--model-labels gives {len(names)} names for {len(spec.labels)} outputs."
            )
        spec.labels = names
    if spec.mixture is None and (options.strength is not None or options.switch_off):
        raise InputError("--strength and --switch-off need a model with a mixture.")


class Predictor(ABC):
    folder: Path | None = None
    """Where it was loaded from; None for a hub model."""

    def __init__(
        self,
        tokenizer: Any,
        spec: ModelSpec,
        vocab_size: int,
        batch_tokens: int,
        answers: AnswerOptions,
    ) -> None:
        self.tokenizer, self.vocab_size = tokenizer, vocab_size
        self.spec, self.batch_tokens = spec, batch_tokens
        self.task: Task = (
            QuestionAnswering(tokenizer, spec.max_length, answers)
            if spec.task == "qa"
            else Classification(tokenizer, spec)
        )

    @property
    @abstractmethod
    def cores(self) -> int:
        """The CPU cores that it may use; 1 on an accelerator."""

    @abstractmethod
    def _on_all_cores(self, windows: Sequence[Window]) -> np.ndarray: ...

    @abstractmethod
    def _on_one_core_each(self, batches: Iterable[Sequence[Window]]) -> Iterator[np.ndarray]:
        """Faster for many batches, as cores on one batch wait for each other after every step."""

    def set_strength(self, strength: float) -> None:
        self.spec.strength = strength

    @property
    def routed_by_domain(self) -> bool:
        return self.spec.gate is not None and self.spec.gate.gate == "domain"

    def _check_tokens(self, items: Sequence[Item]) -> None:
        """Checked on the rows, as some tokenizers have spare tokens that no real text holds."""
        ids = [window.ids for item in items for window in item.windows]
        if ids and (highest := int(np.concatenate(ids).max(initial=0))) >= self.vocab_size:
            words = self.tokenizer.backend_tokenizer
            raise InputError(
                f"The tokenizer has {words.get_vocab_size():,} tokens and the model has embeddings "
                f"for {self.vocab_size:,}, so it cannot read {words.id_to_token(highest)!r}. Save "
                "the model's own tokenizer with it, or call "
                "model.resize_token_embeddings(len(tokenizer)) and train the new tokens."
            )

    def encode(self, examples: Sequence[Example], domain: str = "") -> list[Item]:
        """`domain` routes experts, for rows without a `domain` column."""
        items = [item for chunk in chunks(examples) for item in self.task.encode(chunk)]
        self._check_tokens(items)
        for item in items if self.routed_by_domain else ():
            name = str(item.example.meta.get("domain", domain))
            if name not in self.spec.domains:
                raise InputError(
                    f"The experts are routed by domain, and {name!r} is none of {self.spec.domains}. "
                    "Name the data as DOMAIN=DATA, or give it a domain column."
                )
            for window in item.windows:
                window.domain = self.spec.domains.index(name)
        return items

    def batches(self, windows: Sequence[Window], tokens: int | None = None) -> list[list[int]]:
        lengths = [len(window.ids) for window in windows]
        return list(by_token_budget(lengths, tokens or self.batch_tokens))

    def _run(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], np.ndarray]]:
        def members(groups: list[list[int]]) -> Iterator[list[Window]]:
            return ([windows[index] for index in group] for group in groups)

        if self.cores > 1:
            groups = self.batches(windows, min(self.batch_tokens, _TOKENS_ON_ONE_CORE))
            if len(groups) >= 3 * self.cores:  # With fewer, cores idle while the last batch runs.
                return zip(groups, self._on_one_core_each(members(groups)), strict=True)
        groups = self.batches(windows)
        return zip(groups, map(self._on_all_cores, members(groups)), strict=True)

    def scores(self, items: Sequence[Item], title: str = "Predicting") -> list[list[np.ndarray]]:
        """The network's scores for each window of each item. Equal windows run once."""
        self._check_tokens(items)
        distinct: dict[tuple[Any, ...], int] = {}
        windows: list[Window] = []
        places = []
        for item in items:
            keys = [
                (window.domain, window.second_at, window.ids.tobytes()) for window in item.windows
            ]
            for key, window in zip(keys, item.windows, strict=True):
                if distinct.setdefault(key, len(windows)) == len(windows):
                    windows.append(window)
            places.append([distinct[key] for key in keys])
        found: dict[int, np.ndarray] = {}
        progress = Progress(title, sum(len(window.ids) for window in windows))
        for group, scores in self._run(windows):
            if not np.isfinite(scores).all():
                raise NotFiniteError("The model's outputs are not finite: its weights are damaged.")
            found.update(zip(group, scores, strict=True))
            progress.advance(sum(len(windows[index].ids) for index in group))
        return [[found[index] for index in own] for own in places]

    def stream(self, examples: Iterable[Example], name: str = "") -> Iterator[Prediction]:
        """Predictions in input order, in flat memory."""
        done = truncated = 0
        for chunk in chunks(examples):
            check_texts(self.spec.texts, chunk, name or "the data")
            items = self.encode(chunk, name)
            title = f"Predicting {name}".strip() + (f" from row {done + 1:,}" if done else "")
            yield from map(self.task.decode, items, self.scores(items, title))
            done, truncated = done + len(items), truncated + sum(item.truncated for item in items)
        if truncated:
            log.warning(
                f"{name or 'data'}: {truncated:,} of {done:,} rows were cut to fit the model."
            )

    def predict(self, data: Data, **options: Any) -> list[Prediction]:
        """Predict for a list of texts, pairs or dicts, one dict, a data frame or a file."""
        if isinstance(data, DataSet):
            return list(self.stream(data.examples, data.name))
        if isinstance(data, list) and not data:
            return []
        (reading,) = split_options(options, ReadOptions)
        rows = RowStream([data] if isinstance(data, dict) else data, reading)
        return list(self.stream(rows, rows.name))
