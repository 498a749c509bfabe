"""The shape of a mixture of adapters, and of gated experts."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from unshortcut.errors import InputError


@dataclass(frozen=True, kw_only=True)
class AdapterOptions:
    layers: str = "auto"
    """Layers to adapt: all, top:N, or indices from 0 such as 0,6-11. auto: all, or for few-shot
    QA the top third."""
    width: Annotated[int, Interval(ge=1, le=4096)] = 24
    """For --method smoa and adapter: the bottleneck width of one adapter."""
    experts: Annotated[int, Interval(ge=1, le=256)] | None = None
    """For smoa: adapters at each site. Default: max(3, 2m - 1) for m training sets."""
    top_k: Annotated[int, Interval(ge=1, le=256)] = 2
    """For smoa: adapters that the gate keeps for each token."""
    routing: Literal["token", "sequence"] = "token"
    """For smoa: route each token, or the whole input by its first token."""
    balance: Annotated[float, Interval(ge=0, le=100)] = 0.0
    """For smoa: the weight of the load-balancing loss; 0.01 is usual, and the paper has none."""


@dataclass(frozen=True, kw_only=True)
class MixtureConfig(AdapterOptions):
    train_head: bool = False
    """Train the task head too. A new head is always trained."""

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"auto|all|top:[1-9]\d*|\d{1,3}(-\d{1,3})?(,\d{1,3}(-\d{1,3})?)*", self.layers
        ):
            raise InputError(f"--layers is {self.layers!r}; use all, top:N or a list like 0,6-11.")

    def layer_indices(self, depth: int) -> list[int]:
        if self.layers in ("auto", "all"):
            return list(range(depth))
        if self.layers.startswith("top:"):
            return list(range(depth))[-int(self.layers[4:]) :]
        bounds = [[int(end) for end in part.split("-")] for part in self.layers.split(",")]
        indices = sorted({i for ends in bounds for i in range(ends[0], ends[-1] + 1)})
        if not indices or indices[-1] >= depth:
            raise InputError(f"--layers is {self.layers}, but the model has 0 to {depth - 1}.")
        return indices


def default_experts(training_sets: int) -> int:
    return max(3, 2 * training_sets - 1)


@dataclass(frozen=True, kw_only=True)
class GateConfig:
    gate: Literal["lstm", "mlp", "domain"] = "lstm"
    """For --method experts: mix them by a learned gate, or route by each row's known domain."""
    gate_width: Annotated[int, Interval(ge=1, le=4096)] = 3
    """Hidden size of the gate."""
    temperature: Annotated[float, Interval(ge=1e-4, le=1e4)] = 1.0
    """Divides the gate's logits."""
