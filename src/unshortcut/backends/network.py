"""What the backends that run a network share: tokens, batches, and one batch on each core."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from unshortcut.backends.base import Predictor, chunks
from unshortcut.backends.batching import by_token_budget
from unshortcut.backends.options import RunOptions
from unshortcut.data.example import Example
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError, NotFiniteError
from unshortcut.models.architectures import length_limit
from unshortcut.models.saved import ModelSpec
from unshortcut.progress import Progress
from unshortcut.tasks.base import Item, Task, Window

CPU_BATCH_TOKENS = 2048
_TOKENS_ON_ONE_CORE = 512


def apply_options(options: RunOptions, spec: ModelSpec, config: Any) -> None:
    """The options that change `spec`. `config` is the backbone's."""
    if options.max_length:
        if options.max_length > (limit := length_limit(config)):
            raise InputError(f"--max-length is {options.max_length}; this model takes {limit}.")
        spec.max_length = options.max_length
    if names := options.label_list:
        if len(names) != len(spec.labels):
            raise InputError(
                f"--model-labels gives {len(names)} names for the outputs {spec.labels[:9]}."
            )
        spec.labels = names
    if options.task not in (None, spec.task):
        raise InputError(f"--task is {options.task}, and this model was trained as {spec.task}.")


class NetworkModel(Predictor):
    def __init__(self, tokenizer: Any, task: Task, config: Any, batch_tokens: int) -> None:
        self.tokenizer, self.task, self.batch_tokens = tokenizer, task, batch_tokens
        self._vocab_size = getattr(config, "vocab_size", np.inf)

    @property
    @abstractmethod
    def cores(self) -> int:
        """The CPU cores that it may use; 1 on an accelerator."""

    @abstractmethod
    def _on_all_cores(self, windows: Sequence[Window]) -> np.ndarray: ...

    @abstractmethod
    def _on_one_core_each(self, batches: Iterable[Sequence[Window]]) -> Iterator[np.ndarray]:
        """Faster for many batches, as cores on one batch wait for each other after every step."""

    def _check_tokens(self, items: Sequence[Item]) -> None:
        """Checked on the rows, as some tokenizers have spare tokens that no real text holds."""
        ids = [window.ids for item in items for window in item.windows]
        if ids and (highest := int(np.concatenate(ids).max(initial=0))) >= self._vocab_size:
            fast = getattr(self.tokenizer, "backend_tokenizer", None)
            size = fast.get_vocab_size() if fast else len(self.tokenizer)
            token = fast.id_to_token(highest) if fast else self.tokenizer.decode([highest])
            raise InputError(
                f"The tokenizer has {size:,} tokens and the model has embeddings "
                f"for {self._vocab_size:,}, so it cannot read {token!r}. Save "
                "the model's own tokenizer with it, or call "
                "model.resize_token_embeddings(len(tokenizer)) and train the new tokens."
            )

    def encode(self, examples: Sequence[Example], name: str = "") -> list[Item]:
        """`name` is the domain of rows that have no `domain` column."""
        items = [item for chunk in chunks(examples) for item in self.task.encode(chunk)]
        self._check_tokens(items)
        return items

    def sizes(self, examples: Sequence[Example]) -> list[int]:
        return [item.size for item in self.task.encode(examples)]

    def batches(self, windows: Sequence[Window], tokens: int | None = None) -> list[list[int]]:
        lengths = [len(window.ids) for window in windows]
        return list(by_token_budget(lengths, tokens or self.batch_tokens, self.spec.padding))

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
        distinct: dict[tuple[Any, ...], int] = {}
        windows: list[Window] = []
        places = []
        for item in items:
            keys = [(window.domain, window.types, window.ids.tobytes()) for window in item.windows]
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

    def answer(
        self, examples: Sequence[Example], name: str = "", title: str = ""
    ) -> list[Prediction]:
        items = self.encode(examples, name)
        return list(
            map(
                self.task.decode,
                items,
                self.scores(items, title or f"Predicting {name}"),
                strict=False,
            )
        )
