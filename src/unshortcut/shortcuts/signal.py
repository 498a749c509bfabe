"""Whether a kind of feature is what the labels are about, so that countering it would do harm."""

from collections.abc import Callable
from itertools import product

import numpy as np

from unshortcut.data.example import Example
from unshortcut.data.splitting import sample
from unshortcut.generators.context import Context
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.linear import bag_of_words

_MOST_ROWS, _FEWEST_ROWS = 8000, 20
_LEAST_KEPT = 0.65
_FLAWLESS, _NEARLY_AS_GOOD = 99.7, 96.0


def is_the_label(
    hidden: Callable[[Example], Example], label: str | None, context: Context
) -> str | None:
    """The reason to leave a kind alone, if a linear model can no longer tell a label once the kind
    is `hidden`. Of a list of labels, only `label` is tried."""
    from sklearn.metrics import roc_auc_score

    data = context.data.against_rest(label or context.labels[0])
    rows = sample(data.examples, _MOST_ROWS, 0)
    given, edited = Corpus(data.having(rows)), Corpus(data.having(map(hidden, rows)))
    edited.groups = given.groups  # The same folds, so that only the edit differs.
    # Rows without the kind would hide that it alone tells two labels apart.
    has = np.array([a.texts != b.texts for a, b in zip(rows, edited.data.examples, strict=True)])
    guesses, losses = (bag_of_words(given), bag_of_words(edited)), []
    for (number, name), among in product(enumerate(given.labels), (has, np.ones_like(has))):
        own = given.gold[among] == number
        if min(own.sum(), (~own).sum()) >= _FEWEST_ROWS:
            before, after = (100 * roc_auc_score(own, guess[among, number]) for guess in guesses)
            # A habit of speech or of a source has exceptions. What defines a label has none.
            defines = before >= _FLAWLESS and after < _NEARLY_AS_GOOD
            if defines or (before > 60 and after - 50 < _LEAST_KEPT * (before - 50)):
                losses.append((before - after, name, before, after))
    if not losses:
        return None
    _, name, before, after = max(losses)
    return (
        f"the labels may be about just this: with it hidden, a linear model's AUC for {name} "
        f"falls from {before:.0f} to {after:.0f}"
    )
