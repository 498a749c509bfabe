"""The task's loss for each item, with the two things that temper it."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from unshortcut.tasks.base import Item, Task

_PRIOR_WEIGHT = 0.5


def item_losses(task: Task, scores: Tensor, items: Sequence[Item], damping: float | None) -> Tensor:
    losses = task.losses(scores, items)
    if damping:
        # Generalised cross-entropy. An unanswerable row is exempt: to a model that never
        # abstained, all of them look like noise.
        exempt = [item.teacher is not None or item.example.answers == () for item in items]
        damped = -(-damping * losses).expm1() / damping
        losses = losses.where(losses.new_tensor(exempt).bool(), damped)
    if any(held := [item.prior is not None for item in items]):
        drift = task.losses(scores, [replace(item, teacher=item.prior) for item in items])
        losses = losses + _PRIOR_WEIGHT * losses.new_tensor(held) * drift
    return losses
