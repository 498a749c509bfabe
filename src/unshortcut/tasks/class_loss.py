"""A classifier's loss: on the alternatives that its gold labels accept, or towards a teacher."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from unshortcut.data.example import Example
from unshortcut.models.logits import MASKED
from unshortcut.tasks.base import Item


def class_losses(
    scores: Tensor, items: Sequence[Item], mark_gold: Callable[[Example, np.ndarray], None]
) -> Tensor:
    """`scores` are [items, alternatives], or [items, alternatives, decisions] for a mean loss."""
    accepted = np.zeros(scores.shape, dtype=bool)
    teacher, bias = np.zeros((2, *scores.shape), dtype=np.float32)
    for row, item in enumerate(items):
        if item.teacher is None:
            mark_gold(item.example, accepted[row])
        else:
            teacher[row] = item.teacher[0]
        if item.bias is not None:
            bias[row] = item.bias
    gold, soft, offset = (torch.from_numpy(a).to(scores.device) for a in (accepted, teacher, bias))
    heat = scores.new_tensor([item.temperature for item in items])
    log_p, log_teacher = (
        (own / heat.view(-1, *[1] * (scores.ndim - 1))).log_softmax(1)
        for own in (scores + offset, soft)
    )
    # A `non-x` label accepts several classes, and its likelihood is their sum.
    likelihood = log_p.masked_fill(~gold, MASKED).logsumexp(1)
    divergence = (log_teacher.exp() * (log_teacher - log_p)).sum(1)
    losses = torch.where(gold.any(1), -likelihood, divergence).view(len(items), -1).mean(1)
    return losses * heat**2
