"""Debiasing objectives. Each only sets items' weights, offsets or targets; the loop is the same."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from unshortcut.backends.torch import TorchModel
from unshortcut.data.labels import LabelScheme
from unshortcut.errors import InputError
from unshortcut.tasks.base import Item


def apply_objective(
    objective: str,
    model: TorchModel,
    items: Sequence[Item],
    labels: Sequence[str],
    biased: np.ndarray,
) -> None:
    """`biased` is a shortcut-only model's out-of-fold distribution over `labels`, for each item."""
    gold = biased[np.arange(len(items)), [labels.index(item.example.label or "") for item in items]]
    if objective == "product":
        scheme = LabelScheme(model.spec.labels)
        shares = np.full((len(items), len(model.spec.labels)), 1e-6)
        for column, label in enumerate(labels):
            outputs = list(scheme.accepted(label))
            shares[:, outputs] += biased[:, [column]] / len(outputs)
        for item, row in zip(items, np.log(shares), strict=True):
            item.bias = row
    elif objective == "confidence":
        if model.spec.new_head:
            raise InputError("--objective confidence distils from MODEL, so give a fine-tuned one.")
        for item, scores, share in zip(items, model.scores(items, "Teaching"), gold, strict=True):
            item.teacher = [log_softmax(scores[0]) * (1 - share)]
    else:
        for item, share in zip(items, gold.tolist(), strict=True):
            item.weight *= (1 - share) ** (2 if objective == "focal" else 1)
