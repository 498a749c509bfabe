"""What `repair` may be told."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval

from unshortcut.errors import InputError
from unshortcut.training.settings import Rate, Seed

Percentage = Annotated[float, Interval(ge=0, le=100)]


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    keep: tuple[str, ...] = ()
    """A word, phrase or shortcut (such as typo) to leave alone. Repeat it for more."""
    counter: tuple[str, ...] = ()
    """A word, phrase or shortcut to counter whatever the evidence; or a regular expression; or a file
    of terms that can stand for each other. Repeat it for more."""
    group: tuple[str, ...] = ()
    """A column that should not decide the label. Repeat it for more."""
    max_loss: Percentage = 1.0
    """Points of any metric that ordinary rows may lose."""
    max_disagreement: Percentage | None = None
    """Without --dev: the percentage of ordinary rows whose prediction may change. Default: 5, or
    15 for QA."""
    budget: Annotated[int, Interval(ge=1000, le=10**9)] | None = None
    """Tokens to train on; the time grows with it. Default: up to 600,000, by model size and shortcut."""
    teacher: str | None = None
    """A model that drops the generated rows whose label it doubts."""
    method: str | None = None
    """lora (default) or full: a plain transformers model. smoa: a sparse mixture of adapters,
    which routes reads and train can grow. adapter: one adapter."""
    learning_rate: Rate | None = None
    """Peak rate. Default: 1e-3, or 3e-4 for QA, or 3e-5 for --method full."""
    seed: Seed = 0
    """Fixes the split, the generated rows and training."""

    def __post_init__(self) -> None:
        for name in ("keep", "counter", "group"):
            words = (word.strip() for word in getattr(self, name))
            object.__setattr__(self, name, tuple(dict.fromkeys(filter(None, words))))
        if both := set(self.keep) & set(self.counter):
            raise InputError(f"{min(both)!r} is named by both --keep and --counter.")
