"""Telling counter-examples from ordinary rows. Trained on alone, they make a model forget."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample
from unshortcut.errors import InputError
from unshortcut.evaluation.intervals import share_of
from unshortcut.evaluation.results import row_scores

_ROWS = 200
_SURE = 0.9
_SURE_AND_WRONG = 10.0
"""A percentage of rows. Ordinary sets lie far below it, and adversarial ones far above."""
# These kinds of `build` edit every row alike and keep its label, so their rows stay ordinary.
_AUGMENTATIONS = frozenset(
    """synonym insert word-swap delete masked-lm paraphrase typo clause cue""".split()
)


def _is_built_against_the_model(data: DataSet) -> bool:
    kinds = (row.generator for row in data.examples if row.generator)
    return sum(not set(kind.split("+")) <= _AUGMENTATIONS for kind in kinds) > len(data) / 2


def check_ordinary(model: TorchModel, sets: Sequence[DataSet]) -> None:
    """Refuse to train a fine-tuned classifier on counter-examples with no ordinary rows beside them."""
    reasons = []
    for data in sets:
        if _is_built_against_the_model(data):
            reasons.append(f"{data.name} holds counter-examples that build made")
            continue
        rows = data.having(sample(data.examples, _ROWS, 0))
        said = model.answer(rows.examples, data.name)
        sure = np.array([(prediction.score or 0) >= _SURE for prediction in said])
        right = row_scores(rows, said)
        errors = share_of(int((sure & (right == 0)).sum()), len(rows))
        if errors.value < _SURE_AND_WRONG and fmean(right) > 0.75:
            return
        if errors.low > _SURE_AND_WRONG:
            reasons.append(f"the model is sure and wrong on {errors.value:.0f}% of {data.name}")
    if reasons:
        raise InputError(
            f"Training on this data alone would cost the model its ordinary answers: {reasons[0]}. "
            "Add --anchor DATA with a few hundred of its old training rows, or pass --no-anchor."
        )
