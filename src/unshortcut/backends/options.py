"""How a model is loaded and run. Each command lists only the groups that it obeys."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from unshortcut.models.architectures import LONGEST_INPUT


@dataclass(frozen=True, kw_only=True)
class DeviceOptions:
    device: str = "auto"
    """cpu, cuda, cuda:N or mps."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """auto: 16 bits only where the hardware is fast at it."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    task: str | None = None
    """single-label, multi-label or qa. Default: as the model's files say, or else the data."""
    max_length: Annotated[int, Interval(ge=16, le=LONGEST_INPUT)] | None = None
    """Tokens in one input. Default: the model's saved limit, or else 512; at most 384 for QA."""
    batch_tokens: Annotated[int, Interval(ge=16, le=2**24)] | None = None
    """Tokens in one forward pass; larger training batches accumulate. Lower it to save memory."""
    model_labels: str | None = None
    """Names for the model's outputs in order, as in negative,positive."""


@dataclass(frozen=True, kw_only=True)
class StrengthOptions:
    strength: Annotated[float, Interval(ge=0, le=10)] | None = None
    """Scales a mixture; 0 switches it off. Default: as saved."""
    switch_off: str | None = None
    """A mixture's experts to silence at every site, as in 0,3."""


@dataclass(frozen=True, kw_only=True)
class ExpertOptions(StrengthOptions):
    one_expert: bool = False
    """For gated experts: run only the heaviest."""


@dataclass(frozen=True, kw_only=True)
class FunctionOptions:
    batch_rows: Annotated[int, Interval(ge=1)] = 100
    """For a function or estimator: texts in one call."""
    max_calls: Annotated[int, Interval(ge=1)] = 1000
    """For a function or estimator: the run is refused rather than make more calls than this."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(FunctionOptions, ExpertOptions, ModelOptions, DeviceOptions):
    @property
    def label_list(self) -> list[str]:
        return [name.strip() for name in self.model_labels.split(",")] if self.model_labels else []


def run_options(*groups: object) -> RunOptions:
    """From the groups that a command takes. The others keep their defaults."""
    return RunOptions(**{name: value for group in groups for name, value in vars(group).items()})
