"""What the training loop and the runtime know of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from tokenizers import Tokenizer

from unshortcut.data.example import DataSet, Example
from unshortcut.data.predictions import Prediction

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(slots=True)
class Window:
    """One input of the network."""

    ids: np.ndarray
    """Tokens, as int32."""
    second_at: int
    """The position from which the token type is 1, not 0."""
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
    prior: list[np.ndarray] | None = None
    """Scores for each window, to stay near while the gold target is learned."""
    bias: np.ndarray | None = None
    """Classification: added to the logits in training, for a product of experts."""

    @property
    def length(self) -> int:
        return max(len(window.ids) for window in self.windows)

    @property
    def size(self) -> int:
        return sum(len(window.ids) for window in self.windows)


class Task(Protocol):
    batch_size: int
    adapter_learning_rate: float

    def check(self, data: DataSet) -> None:
        """Refuse data that the model cannot be trained or scored on."""

    def encode(self, examples: Sequence[Example]) -> list[Item]: ...

    def training_items(self, item: Item, whole_passage: bool) -> list[Item]:
        """What the loop trains on for one item: nothing, where it has no usable target."""

    def losses(self, scores: "Tensor", items: Sequence[Item]) -> "Tensor":
        """One loss for each item, from the scores of all their windows in order.

        Only this may import torch, which an exported model does without.
        """

    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction: ...


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A private copy of the fast backend, without any padding or truncation that it stored."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    return backend
