"""A classifier's loss: on gold labels, `non-x` ones included, or towards a teacher."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from unshortcut.data.labels import LabelScheme
from unshortcut.models.experts import MASKED
from unshortcut.tasks.base import Item


def class_losses(scheme: LabelScheme, scores: Tensor, items: Sequence[Item]) -> Tensor:
    accepted = np.zeros(scores.shape, dtype=bool)
    teacher, bias = np.zeros((2, *scores.shape), dtype=np.float32)
    for row, item in enumerate(items):
        if item.teacher is None:
            accepted[row, scheme.accepted(item.example.label or "")] = True
        else:
            teacher[row] = item.teacher[0]
        if item.bias is not None:
            bias[row] = item.bias
    gold, soft, offset = (torch.from_numpy(a).to(scores.device) for a in (accepted, teacher, bias))
    log_p, log_teacher = (scores + offset).log_softmax(-1), soft.log_softmax(-1)
    # A `non-x` label accepts several classes, and its likelihood is their sum.
    likelihood = log_p.masked_fill(~gold, MASKED).logsumexp(-1)
    divergence = (log_teacher.exp() * (log_teacher - log_p)).sum(-1)
    return torch.where(gold.any(-1), -likelihood, divergence)
