"""Noticing that the data numbers its labels in another order than the model does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unshortcut.backends.options import RunOptions
from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.options import ReadOptions
from unshortcut.data.splitting import labels_in_turn, sample
from unshortcut.errors import InputError

if TYPE_CHECKING:
    from unshortcut.backends.base import Predictor

_ROWS, _CANDIDATE_ROWS = 200, 5000
_LEAST_GAIN, _ALPHA = 0.2, 0.01


def _check_set(model: Predictor, data: DataSet) -> None:
    """Numbers match outputs by position, and nothing but the score shows when that is wrong."""
    outputs = [label_key(name).removeprefix("label_") for name in model.spec.labels]
    names = data.labels
    labels = [label_key(name).removeprefix("label_") for name in names]
    if not (
        model.task.picks_one_class
        and outputs
        and all(map(str.isdigit, outputs))
        and set(labels) <= set(outputs)
    ):
        return
    from scipy.optimize import linear_sum_assignment
    from scipy.stats import binomtest

    candidates = data.having(sample(data.examples, _CANDIDATE_ROWS, 0)).distinct()
    rows = labels_in_turn(candidates.examples)[: max(_ROWS, 5 * len(labels))]
    counts = np.zeros((len(labels), len(outputs)))
    for row, said in zip(rows, model.answer(rows, data.name), strict=True):
        if said.value in model.spec.labels:
            counts[names.index(row.label or ""), model.spec.labels.index(said.value)] += 1
    recalls = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    each, best = linear_sum_assignment(recalls, maximize=True)
    assumed = np.array([outputs.index(label) for label in labels])
    moved = each[best != assumed]
    ours, theirs = (recalls[moved, order[moved]].sum() for order in (assumed, best))
    if len(labels) < 2 or theirs - ours < max(_LEAST_GAIN * len(labels), ours):
        return
    right, wrong = (int(counts[moved, order[moved]].sum()) for order in (best, assumed))
    if binomtest(right, right + wrong, alternative="greater").pvalue < _ALPHA:
        fitting, as_is = (
            ",".join(f"{label}={outputs[n]}" for label, n in zip(names, order, strict=True))
            for order in (best, assumed)
        )
        raise InputError(
            f"{data.name} seems to number its labels in another order than the model: on "
            f"{len(rows):,} rows the balanced accuracy is {100 * recalls[each, assumed].mean():.1f}, "
            f"and {100 * recalls[each, best].mean():.1f} with --label-names {fitting}. Pass that, "
            f"or --label-names {as_is} if the numbers are right."
        )


def check_label_order(
    model: Predictor, sets: Sequence[DataSet], reading: ReadOptions, run: RunOptions
) -> None:
    """Where the user has named the labels on either side, their word holds."""
    if not (reading.label_names or run.model_labels or model.spec.new_head):
        for data in sets:
            _check_set(model, data)
