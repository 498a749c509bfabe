"""What everything else knows of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from tokenizers import Tokenizer

from unshortcut.data.example import DataSet, Example
from unshortcut.data.outputs import Output
from unshortcut.data.predictions import Prediction
from unshortcut.models.saved import ModelSpec
from unshortcut.models.settings import set_output_names
from unshortcut.tasks.options import AnswerOptions

if TYPE_CHECKING:
    from torch import Tensor

    from unshortcut.tasks.scores import Scores

LEAST_SHARE = 1e-9
"""Keeps the logarithm of a probability finite."""
Logits = TypeVar("Logits", np.ndarray, "Tensor")


@dataclass(slots=True)
class Window:
    """One input of the network."""

    ids: np.ndarray
    """Tokens, as int32."""
    types: bytes
    """Each token's type, less the zeros at the end."""
    domain: int = 0
    context_at: int = 0
    """QA: the position of the first context token in `ids`."""
    tokens: range = range(0)
    """QA: which of the passage's tokens the window holds."""


@dataclass(slots=True)
class Item:
    """An encoded example. Classification has one window; QA has as many as its context needs."""

    example: Example
    windows: list[Window]
    truncated: bool = False
    offsets: np.ndarray | None = None
    """QA: the character span of each passage token, [tokens, 2]."""
    weight: float = 1.0
    teacher: list[np.ndarray] | None = None
    """Scores for each window, to imitate in place of the gold target."""
    temperature: float = 1.0
    """Classification: softens both sides, so that the teacher's small probabilities count too."""
    prior: list[np.ndarray] | None = None
    """Scores for each window, to stay near while the gold target is learned."""
    group: str = ""
    """For group DRO."""
    bias: np.ndarray | None = None
    """Classification: added to the logits in training, for a product of experts."""

    @property
    def length(self) -> int:
        return max(len(window.ids) for window in self.windows)

    @property
    def size(self) -> int:
        return sum(len(window.ids) for window in self.windows)


class Task(ABC):
    """The class describes the task. An instance serves one model.

    Nothing but `losses` may import torch, which an exported model does without.
    """

    name: ClassVar[str]
    head: ClassVar[str]
    """The ending of its transformers classes."""
    problem_type: ClassVar[str | None] = None
    pipeline_tag: ClassVar[str]
    batch_size: ClassVar[int]
    adapter_learning_rate: ClassVar[float]
    window: ClassVar[int | None] = None
    """Tokens in one input by default, where a long text is read in several."""
    max_disagreement: ClassVar[float] = 5
    """The percentage of ordinary answers that an unverified repair may change."""
    picks_one_class: ClassVar[bool] = False
    adapts_to_domains: ClassVar[bool] = False
    """Whether a training set is a new domain to learn, often from a few rows."""

    def __init__(self, spec: ModelSpec, tokenizer: Any, options: AnswerOptions) -> None:
        self.spec, self.tokenizer, self.options = spec, tokenizer, options

    @staticmethod
    def holds(data: DataSet) -> bool:
        """Whether the rows have this task's kind of gold answer."""
        return False

    @classmethod
    def has_head(cls, config: Any) -> bool:
        return cls.head in " ".join(config.architectures or [])

    @classmethod
    def fits(cls, config: Any) -> bool:
        """Whether the config of a checkpoint with this head allows the task."""
        return True

    @classmethod
    def is_suggested(cls, config: Any, rows: Sequence[Example]) -> bool:
        """Whether the rows show that the checkpoint is for this task, and for no other that fits."""
        return False

    @classmethod
    def output_names(cls, config: Any, where: str) -> list[str]:
        """A checkpoint's labels."""
        return []

    @classmethod
    def new_output_names(cls, sets: Sequence[DataSet]) -> list[str]:
        """The labels of a new head for these sets."""
        return []

    @staticmethod
    @abstractmethod
    def scorer() -> type[Scores]: ...

    @classmethod
    @abstractmethod
    def from_outputs(
        cls, outputs: Sequence[Output], labels: Sequence[str], renames: dict[str, str]
    ) -> list[Prediction]:
        """Another system's predictions, on data with these `labels`."""

    @abstractmethod
    def checked(self, data: DataSet) -> DataSet:
        """The rows as this task scores them. Refuses data that does not fit the model."""

    def configure(self, config: Any) -> None:
        """Make a config that is about to be saved say how stock transformers should read it."""
        set_output_names(config, self.spec.labels)
        if self.problem_type or not self.fits(config):
            config.problem_type = self.problem_type

    def calibrate(self, predict: Callable[[Iterable[Example]], Iterable[Prediction]]) -> None:
        """Find out by asking the model what its files do not say."""
        return

    def note_training(self, sets: Sequence[DataSet]) -> None:
        """Record in `spec` what the model is about to learn from these sets."""
        return

    def shaped(self, pairs: Sequence[Example]) -> list[Example]:
        """Made-up rows of two texts, with as many as the model takes."""
        one = self.spec.texts == 1
        return [Example(row.id, " ".join(row.texts)) if one else row for row in pairs]

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> list[Item]: ...

    def alternatives(self, logits: Logits) -> Logits:
        """A batch's logits, laid out so that a softmax over axis 1 gives probabilities. Logits
        that are already so come back as they are."""
        return logits

    def training_items(self, item: Item, whole_passage: bool) -> list[Item]:
        """What the loop trains on for one item: nothing, where it has no usable target."""
        return [item]

    @abstractmethod
    def answered_as(self, example: Example, prediction: Prediction) -> Example:
        """The row with a teacher's answer for its gold one."""

    @abstractmethod
    def scores_like(self, item: Item, prediction: Prediction) -> list[np.ndarray]:
        """Scores for each window that have a teacher's probabilities, whatever its tokenizer."""

    @abstractmethod
    def losses(self, scores: Tensor, items: Sequence[Item]) -> Tensor:
        """One loss for each item, from the `alternatives` of all their windows in order."""

    @abstractmethod
    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction: ...


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A private copy of the fast backend, without any padding or truncation that it stored."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    return backend
