"""What `export` may be told."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from unshortcut.training.settings import Count, Rate

SHRINKING = ("student", "layers", "budget", "epochs", "learning_rate", "no_counter_examples")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    format: Literal["onnx", "openvino", "transformers"] = "onnx"
    """A graph for ONNX Runtime or OpenVINO; or a plain transformers model, with any LoRA adapter merged in."""
    int8: bool = False
    """Quantise the weights. Needs --check."""
    drift: Annotated[float, Interval(gt=0, le=1)] = 0.004
    """How far --prune may move the predicted probabilities, as a mean KL divergence."""
    tolerance: Annotated[float, Interval(ge=-100, le=100)] = 0.5
    """Points of any metric that the export may lose on --check; beyond them it is refused (status 1)."""
    student: str | None = None
    """For --shrink: a small pretrained model to train, in place of the model's lowest layers."""
    layers: tuple[Count, ...] = ()
    """For --shrink: a number of layers to try. Repeat it for more. Default: a third, half, two thirds."""
    budget: Annotated[int, Interval(ge=1000, le=10**9)] = 600_000
    """For --shrink: tokens to train on, at most. A third are counter-examples."""
    epochs: Count = 2
    """For --shrink: passes over those."""
    learning_rate: Rate = 1e-4
    """For --shrink: the peak rate."""
    no_counter_examples: bool = False
    """For --shrink: make none. The student must still pass the shortcut tests."""
