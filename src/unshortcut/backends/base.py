"""What everything else knows of a backend. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from unshortcut.backends.options import RunOptions
from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import Data, RowStream
from unshortcut.models.saved import ModelSpec
from unshortcut.options import split_options
from unshortcut.progress import log
from unshortcut.tasks.base import Task
from unshortcut.tasks.options import AnswerOptions

# Rows are sorted by length within a chunk: enough to leave little padding, and memory stays flat.
_CHUNK_ROWS, _CHUNK_CHARACTERS = 8192, 4_000_000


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


class Predictor(ABC):
    description: ClassVar[str]
    options: ClassVar[tuple[str, ...]]
    """The fields of `RunOptions` that it obeys."""
    task: Task
    folder: Path | None = None
    """Where it was loaded from, if that was a folder."""
    layer_parameters: int = 0
    """The weights that each token passes through, where they are known."""

    @classmethod
    @abstractmethod
    def open(
        cls, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> Self:
        """Load `model` to predict with. `rows` show the task, where the model does not."""

    @abstractmethod
    def answer(
        self, examples: Sequence[Example], name: str = "", title: str = ""
    ) -> list[Prediction]:
        """Predictions for rows that fit in memory. `name` is their set's, `title` the progress line's."""

    @property
    def spec(self) -> ModelSpec:
        return self.task.spec

    def checked(self, data: DataSet) -> DataSet:
        """The rows as the model's task scores them. Refuses data that does not fit the model."""
        return self.task.checked(data)

    def sizes(self, examples: Sequence[Example]) -> list[int]:
        """The tokens in each row."""
        return [2 + len(" ".join(row.texts).split()) for row in examples]

    def set_strength(self, strength: float) -> None:
        self.spec.strength = strength

    def stream(self, examples: Iterable[Example], name: str = "") -> Iterator[Prediction]:
        """Predictions in input order, in flat memory."""
        done = truncated = 0
        for chunk in chunks(examples):
            title = f"Predicting {name}".strip() + (f" from row {done + 1:,}" if done else "")
            yield from (said := self.answer(chunk, name, title))
            done, truncated = done + len(said), truncated + sum(own.truncated for own in said)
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
