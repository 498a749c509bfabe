"""An ensemble's majority vote."""

from collections import Counter
from collections.abc import Hashable, Sequence

from unshortcut.data.answer_text import answer_words
from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.evaluation.class_scores import accepts


def vote(test: DataSet, members: Sequence[Sequence[Prediction]]) -> list[Prediction]:
    """Predictions that would score alike vote together. A tie goes to the first member."""
    classes = test.labels

    def ballot(prediction: Prediction) -> Hashable:
        if test.task == "qa":
            return answer_words(prediction.value)
        fitting = (name for name in classes if accepts(name, prediction.value, prediction.outputs))
        return next(fitting, prediction.value)

    def winner(*predictions: Prediction) -> Prediction:
        ballots = list(map(ballot, predictions))
        return predictions[ballots.index(Counter(ballots).most_common(1)[0][0])]

    return list(map(winner, *members))
