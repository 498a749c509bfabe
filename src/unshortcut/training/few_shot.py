"""The default recipe for adapting a fine-tuned QA model with a few hundred questions a domain.

Plain training helps the domains whose answers follow a learnable habit, and harms those where many
answers are out of the model's reach: those rows have the largest gradients, and teach only noise.
"""

from collections.abc import Sequence
from dataclasses import replace

from unshortcut.data.example import DataSet
from unshortcut.runtime.model import Model
from unshortcut.tasks.base import Item
from unshortcut.training.settings import TrainSettings

MOST_ROWS = 1000
_DAMPING, _LEARNING_RATE = 0.6, 1e-3
_TOKENS_OF_EACH_SET, _MOST_PASSES = 50_000, 8


def is_few_shot(model: Model, sets: Sequence[DataSet], settings: TrainSettings) -> bool:
    adapts = model.spec.task == "qa" and settings.trains_adapters and not model.spec.new_head
    return adapts and settings.epochs is None and max(map(len, sets)) <= MOST_ROWS


def few_shot_settings(settings: TrainSettings) -> TrainSettings:
    return replace(
        settings,
        epochs=1,
        learning_rate=settings.learning_rate or _LEARNING_RATE,
        damping=_DAMPING if settings.damping is None else settings.damping,
    )


def extra_passes(items: list[Item]) -> list[Item]:
    """A set of short passages is cheap, and gets several passes within the one epoch."""
    passes = round(_TOKENS_OF_EACH_SET / sum(item.size for item in items))
    return items * (min(passes, _MOST_PASSES) - 1)
