"""What `build` may be told."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from unshortcut.training.settings import Count, Seed, Share


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    rows: Count | None = None
    """Write at most this many rows. A grammar writes 10,000 by default."""
    balanced: bool = False
    """Keep as many rows of each label as the rarest has."""
    rate: Annotated[float, Interval(ge=0, le=1)] = 0.05
    """The share of words that a word-level edit touches."""
    side: Literal["train", "dev", "test"] = "train"
    """For split: the part to write (train or dev). For a generator: whose words and clauses to
    use; the three share none."""
    dev_share: Share = 0.1
    """For split: the share of rows in the dev part."""
    word: str | None = None
    """For cue: the word or phrase to spread evenly over the labels."""
    model: str | None = None
    """For hard: a transformer to fine-tune in place of the linear model. For masked-lm and
    paraphrase: the language model."""
    device: str = "auto"
    """For masked-lm and paraphrase: cpu, cuda, cuda:N or mps."""
    teacher: str | None = None
    """A model that measures the accuracy of the labels. It also gives relabel its labels."""
    filter: bool = False
    """Drop the rows whose label the teacher doubts."""
    seed: Seed = 0
    """The same seed writes the same file."""
