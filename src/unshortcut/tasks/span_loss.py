"""A QA model's loss: one softmax over a passage's windows, summed over its gold spans."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unshortcut.tasks.base import Item
from unshortcut.tasks.spans import gold_tokens


def _log_probabilities(item: Item, scores: Sequence[Tensor]) -> Tensor:
    """One softmax over no-answer (row 0) and the context tokens of all windows: [rows, 2]."""
    null = min((logits[:1] for logits in scores), key=lambda first: first.sum().item())
    parts = [s[w.context_at :][: len(w.tokens)] for w, s in zip(item.windows, scores, strict=True)]
    return torch.cat([null, *parts]).log_softmax(0)


def _loss(item: Item, scores: Tensor) -> Tensor:
    log_p = _log_probabilities(item, scores.unbind())
    if item.teacher is not None:
        teacher = [torch.from_numpy(logits).to(scores.device) for logits in item.teacher]
        log_teacher = _log_probabilities(item, teacher)
        return (log_teacher.exp() * (log_teacher - log_p)).sum() / 2
    rows, offset, gold = [], 1, gold_tokens(item)
    for window in item.windows:
        shift = offset - window.tokens.start
        rows += [
            (a + shift, b + shift) for a, b in gold if a in window.tokens and b in window.tokens
        ]
        offset += len(window.tokens)
    starts, ends = torch.tensor(rows or [(0, 0)], device=scores.device).T
    return -(log_p[starts, 0] + log_p[ends, 1]).logsumexp(0) / 2


def span_losses(scores: Tensor, items: Sequence[Item]) -> Tensor:
    own = scores.split([len(item.windows) for item in items])
    return torch.stack([_loss(item, part) for item, part in zip(items, own, strict=True)])
