"""What the methods may be told when they attach."""

from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Interval

from unshortcut.models.config import GateConfig, MixtureConfig


@dataclass(frozen=True, kw_only=True)
class LoraOptions:
    rank: Annotated[int, Interval(ge=1, le=4096)] = 16
    """For --method lora: the rank of each update."""


@dataclass(frozen=True)
class MethodOptions:
    mixture: MixtureConfig = field(default_factory=MixtureConfig)
    gate: GateConfig = field(default_factory=GateConfig)
    lora: LoraOptions = field(default_factory=LoraOptions)
