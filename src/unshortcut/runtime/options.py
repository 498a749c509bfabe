"""How a model is loaded and run."""

from dataclasses import dataclass
from typing import Literal

from unshortcut.models.architectures import LONGEST_INPUT
from unshortcut.options import check_options


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    device: str = "auto"
    """cpu, cuda, cuda:N or mps."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto: bfloat16 only where the hardware is fast at it."""
    max_length: int | None = None
    """Tokens in one input. Default: the model's saved limit, or else 512; at most 384 for QA."""
    batch_tokens: int | None = None
    """Tokens in one forward pass; larger training batches accumulate. Lower it to save memory."""
    model_labels: str | None = None
    """Names for the model's outputs in order, as in negative,positive."""
    strength: float | None = None
    """Scales the mixture; 0 switches it off. Default: as saved."""
    switch_off: str | None = None
    """Experts to silence at every site, as in 0,3."""

    def __post_init__(self) -> None:
        check_options(
            self, max_length=(16, LONGEST_INPUT), batch_tokens=(16, 2**24), strength=(0, 10)
        )
