"""What `export` may be told."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    format: Literal["onnx", "transformers"] = "onnx"
    """An ONNX graph; or a plain transformers model, with any LoRA adapter merged in."""
    int8: bool = False
    """Quantise the weights. Needs --check."""
    drift: Annotated[float, Interval(gt=0, le=1)] = 0.004
    """How far --prune may move the predicted probabilities, as a mean KL divergence."""
    tolerance: Annotated[float, Interval(ge=-100, le=100)] = 0.5
    """Points of any metric that the export may lose on --check; beyond them it is refused (status 1)."""
