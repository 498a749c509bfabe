"""What `repair` and `build` may be told."""

from dataclasses import dataclass
from typing import Literal

from unshortcut.options import check_options


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    keep: tuple[str, ...] = ()
    """A word, phrase or shortcut (such as typo) to leave alone. Repeat it for more."""
    counter: tuple[str, ...] = ()
    """A word, phrase or shortcut to counter whatever the evidence. Repeat it for more."""
    max_loss: float = 1.0
    """Points of accuracy, balanced accuracy or macro F1 (for QA: F1 or exact match) that ordinary
    rows may lose."""
    max_disagreement: float | None = None
    """Without --dev: the percentage of ordinary rows whose prediction may change. Default: 5, or
    15 for QA."""
    budget: int | None = None
    """Tokens to train on; the time grows with it. Default: 300,000 to 600,000, by model size."""
    teacher: str | None = None
    """A model that drops the generated rows whose label it doubts."""
    method: Literal["smoa", "adapter"] = "smoa"
    """A sparse mixture of adapters, or one adapter."""
    learning_rate: float | None = None
    """Peak rate. Default: 1e-3, or 3e-4 for QA."""
    seed: int = 0
    """Fixes the split, the generated rows and training."""

    def __post_init__(self) -> None:
        check_options(
            self, max_loss=(0, 100), max_disagreement=(0, 100), budget=(1000, 1e9), seed=(0, 2**31)
        )
        for name in ("keep", "counter"):
            given = getattr(self, name)
            words = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(word.strip() for word in words if word.strip()))


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    rows: int | None = None
    """Write at most this many rows. A grammar writes 10,000 by default."""
    balanced: bool = False
    """Keep as many rows of each label as the rarest has."""
    rate: float = 0.05
    """The share of words that a word-level edit touches."""
    side: Literal["train", "dev", "test"] = "train"
    """For split: the part to write (train or dev). For a generator: whose words and clauses to
    use; the three share none."""
    dev_share: float = 0.1
    """For split: the share of rows in the dev part."""
    word: str | None = None
    """For cue: the word or phrase to spread evenly over the labels."""
    model: str | None = None
    """For hard: a transformer to fine-tune in place of the linear model. For masked-lm and
    paraphrase: the language model."""
    teacher: str | None = None
    """A model that measures the accuracy of the labels. It also gives relabel its labels."""
    filter: bool = False
    """Drop the rows whose label the teacher doubts."""
    seed: int = 0
    """The same seed writes the same file."""

    def __post_init__(self) -> None:
        check_options(self, rows=(1, 1e8), rate=(0, 1), dev_share=(0.001, 0.9), seed=(0, 2**31))
