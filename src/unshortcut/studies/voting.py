"""An ensemble's majority vote."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.tasks.table import task_of


def vote(test: DataSet, members: Sequence[Sequence[Prediction]]) -> list[Prediction]:
    """Predictions that would score alike vote together. A tie goes to the first member."""
    ballot = partial(task_of(test).scorer().counts_as, labels=test.labels)

    def winner(*predictions: Prediction) -> Prediction:
        ballots = list(map(ballot, predictions))
        return predictions[ballots.index(Counter(ballots).most_common(1)[0][0])]

    return list(map(winner, *members, strict=True))
