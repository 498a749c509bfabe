"""Objectives over groups: the values of a column, crossed with the labels."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.data.groups import groups_of
from unshortcut.data.splitting import resampled
from unshortcut.models.architectures import head_names
from unshortcut.tasks.base import Item

_DRO_STEP = 0.01


def balanced_items(items: Sequence[Item], data: DataSet, column: str, seed: int) -> list[Item]:
    """As many items, drawn so that every group is as large as any other."""
    keys = list(map(repr, groups_of(data, column)))
    _, numbers, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    drawn = resampled(range(len(items)), 1 / sizes[numbers], random.Random(seed))
    return [replace(items[n], group=keys[n]) for n in drawn]


def train_only_the_head(model: TorchModel) -> None:
    head = head_names(model.network)
    for name, parameter in model.network.named_parameters():
        parameter.requires_grad_(name in head)


def dro_weights(items: Sequence[Item], suffered: dict[str, float]) -> list[float]:
    """Group DRO (Sagawa et al. 2020): a group's weight grows with the loss that it has `suffered`."""
    shares = len(suffered) * softmax(_DRO_STEP * np.array(list(suffered.values())))
    by_group = dict(zip(suffered, shares.tolist(), strict=True))
    return [by_group.get(item.group, 1.0) for item in items]


def after_step(suffered: dict[str, float], losses: Sequence[tuple[str, float]]) -> dict[str, float]:
    """`suffered`, plus each group's mean loss in one batch."""
    means = {
        group: float(np.mean([loss for own, loss in losses if own == group] or [0]))
        for group in suffered
    }
    return {group: total + means[group] for group, total in suffered.items()}
