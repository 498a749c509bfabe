"""The default recipe for adapting a fine-tuned QA model with a few hundred questions a domain.

Plain training helps the domains whose answers follow a learnable habit, and harms those where many
answers are out of the model's reach: those rows have the largest gradients, and teach only noise.
"""

from collections.abc import Sequence
from dataclasses import replace

from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.models.architectures import layers_of
from unshortcut.tasks.base import Item
from unshortcut.training.settings import TrainSettings

MOST_ROWS = 1000
_DAMPING, _LEARNING_RATE = 0.6, 1e-3
_TOKENS_OF_EACH_SET, _MOST_PASSES = 50_000, 6


def is_few_shot(model: TorchModel, sets: Sequence[DataSet], settings: TrainSettings) -> bool:
    adapts = (
        model.task.adapts_to_domains and model.method.freezes_backbone and not model.spec.new_head
    )
    return adapts and settings.epochs is None and max(map(len, sets)) <= MOST_ROWS


def few_shot_layers(model: TorchModel) -> str:
    return f"top:{max(1, len(layers_of(model.network)) // 3)}"


def few_shot_settings(settings: TrainSettings) -> TrainSettings:
    return replace(
        settings,
        epochs=1,
        learning_rate=settings.learning_rate or _LEARNING_RATE,
        damping=_DAMPING if settings.damping is None else settings.damping,
    )


def few_shot_items(model: TorchModel, items: list[Item]) -> list[Item]:
    """One set's part of the epoch: a pass that is held near the starting model, and, where short
    passages make them cheap, several that are not."""
    passes = min(round(_TOKENS_OF_EACH_SET / sum(item.size for item in items)), _MOST_PASSES)
    scored = zip(items, model.scores(items, "Anchoring"), strict=True)
    # A model that never abstained must be free to learn it.
    held = [item if item.example.answers == () else replace(item, prior=s) for item, s in scored]
    return held + items * (passes - 1)
