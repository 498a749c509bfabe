"""A loaded model: a network, its tokenizer and its task, ready to predict."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.errors import InputError
from unshortcut.models.attach import mixtures
from unshortcut.models.backbone import Origin
from unshortcut.models.experts import scores_of
from unshortcut.models.saved import ModelSpec
from unshortcut.options import split_options
from unshortcut.progress import Progress, log
from unshortcut.runtime.batching import by_token_budget, collate
from unshortcut.runtime.hardware import choose_device, choose_dtype
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.workers import workers
from unshortcut.tasks.base import Item, Task, Window
from unshortcut.tasks.classification import Classification
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.qa import QuestionAnswering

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


class Model:
    def __init__(
        self,
        network: Any,
        tokenizer: Any,
        spec: ModelSpec,
        origin: Origin,
        run: RunOptions,
        answers: AnswerOptions,
    ) -> None:
        self.network, self.tokenizer, self.spec, self.origin = network, tokenizer, spec, origin
        self.device = choose_device("cpu" if spec.method == "onnx" else run.device)
        self.dtype = choose_dtype(run.precision, self.device)
        self.batch_tokens = run.batch_tokens or (2048 if self.device.type == "cpu" else 16384)
        self.task: Task = (
            QuestionAnswering(tokenizer, spec.max_length, answers)
            if spec.task == "qa"
            else Classification(tokenizer, spec.labels, spec.max_length)
        )

    def place(self) -> None:
        """Move to the device. Frozen weights are cast once; trained ones stay in float32."""
        for name, parameter in self.network.named_parameters():
            if not parameter.requires_grad and not name.startswith("gate."):
                parameter.data = parameter.data.to(self.dtype)
        self.network.to(self.device).eval()

    def set_strength(self, strength: float) -> None:
        self.spec.strength = strength
        for mixture in mixtures(self.network).values():
            mixture.strength = strength

    @property
    def trainable_parameters(self) -> int:
        return sum(p.numel() for p in self.network.parameters() if p.requires_grad)

    @property
    def routed_by_domain(self) -> bool:
        return self.spec.gate is not None and self.spec.gate.gate == "domain"

    @property
    def input_names(self) -> list[str]:
        typed = "token_type_ids" in self.tokenizer.model_input_names and (
            getattr(self.network.config, "type_vocab_size", 0) > 1
        )
        optional = {"token_type_ids": typed, "domain": self.routed_by_domain}
        return ["input_ids", "attention_mask", *(name for name, used in optional.items() if used)]

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        batch = collate(windows, self.tokenizer.pad_token_id or 0, self.input_names)
        return {name: value.to(self.device) for name, value in batch.items()}

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return scores_of(self.network, inputs)

    def encode(self, examples: Sequence[Example], domain: str = "") -> list[Item]:
        """`domain` routes experts, for rows without a `domain` column."""
        items = [item for chunk in chunks(examples) for item in self.task.encode(chunk)]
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
        @torch.inference_mode()
        def scored(group: list[int]) -> tuple[list[int], np.ndarray]:
            inputs = self.inputs([windows[index] for index in group])
            return group, self.forward(inputs).cpu().numpy().copy()

        cores = torch.get_num_threads() if self.device.type == "cpu" else 1
        if cores > 1:
            groups = self.batches(windows, min(self.batch_tokens, _TOKENS_ON_ONE_CORE))
            if len(groups) >= 3 * cores:  # With fewer, cores idle while the last batch runs.
                return workers().map(scored, groups)
        return map(scored, self.batches(windows))

    def scores(self, items: Sequence[Item], title: str = "Predicting") -> list[list[np.ndarray]]:
        """The network's scores for each window of each item. Equal windows run once."""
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
                raise InputError("The model's outputs are not finite: its weights are damaged.")
            found.update(zip(group, scores, strict=True))
            progress.advance(sum(len(windows[index].ids) for index in group))
        return [[found[index] for index in own] for own in places]

    def stream(self, examples: Iterable[Example], name: str = "") -> Iterator[Prediction]:
        """Predictions in input order, in flat memory."""
        done = truncated = 0
        for chunk in chunks(examples):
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
