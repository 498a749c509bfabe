"""Any head's output as one tensor."""

import torch
from torch import Tensor, nn

MASKED = -1e4
"""A logit that no softmax notices, yet finite in every precision."""


def logits_of(network: nn.Module, inputs: dict[str, Tensor]) -> Tensor:
    """In float32: [batch, outputs], or [batch, tokens, 2] for a start and an end."""
    output = network(**inputs)
    if isinstance(output, Tensor):
        return output
    if hasattr(output, "logits"):
        return output.logits.float()
    spans = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
    return spans.masked_fill(inputs["attention_mask"].unsqueeze(-1) == 0, MASKED)
