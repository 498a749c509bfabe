"""Moving a classifier's thresholds: the control that a real gain has to beat."""

import numpy as np

_SWEEPS = 40


def matched_choices(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Each row's class by `before` plus one offset for each class, fitted so that each class is
    chosen as often as by `after`. Both hold log probabilities: [rows, classes]."""
    rows, classes = before.shape
    wanted, each = np.bincount(after.argmax(1), minlength=classes), np.arange(classes)
    shifted = before + np.median(after - before, axis=0)
    for _ in range(_SWEEPS):
        chosen = shifted.argmax(1)
        if np.array_equal(np.bincount(chosen, minlength=classes), wanted):
            break
        second, best = np.partition(shifted, -2, axis=1)[:, -2:].T
        rival = np.where(chosen[:, None] == each, second[:, None], best[:, None])
        margins = -np.sort(rival - shifted, axis=0)
        margins = np.vstack([margins[0] + 1, margins, margins[rows - 1] - 1])
        # Half a step, since all classes move at once and each one's rivals move the other way.
        shifted = shifted - (margins[wanted, each] + margins[wanted + 1, each]) / 4
    choices: np.ndarray = shifted.argmax(1)
    return choices
