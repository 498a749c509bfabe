"""Loading any MODEL to predict with."""

from pathlib import Path
from typing import Any

from unshortcut.data.example import Example
from unshortcut.models.saved import read_spec
from unshortcut.options import split_options
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.predictor import Predictor
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.qa import QuestionAnswering

ModelLike = str | Path | Predictor

_HARBOUR = "The harbour was dredged in 1962 by a firm from Rotterdam, and it now has four piers."
_ANSWERABLE = ["When was the harbour dredged?", "How many piers does the harbour have?"]
_UNANSWERABLE = ["Who wrote the opera?", "What do otters eat?", "When did the airport close?"]


def settle_no_answer(model: Predictor) -> None:
    """A stock checkpoint does not record whether it learned to abstain, so it is asked."""
    task = model.task
    if not isinstance(task, QuestionAnswering) or task.options.no_answer != "auto":
        return
    if model.spec.no_answer is None:
        task.no_answer = True
        asked = [Example("", question, _HARBOUR) for question in _ANSWERABLE + _UNANSWERABLE]
        answered = [bool(prediction.answer) for prediction in model.stream(asked)]
        model.spec.no_answer = all(answered[:2]) and sum(answered[2:]) <= 1
    task.no_answer = model.spec.no_answer


def ready(model: ModelLike, run: RunOptions, answers: AnswerOptions) -> Predictor:
    if isinstance(model, Predictor):
        return model
    spec = read_spec(Path(model))
    # Each runtime is imported only where it is used.
    if spec and spec.method == "onnx":
        from unshortcut.runtime.exported import Exported

        opened: Predictor = Exported(Path(model), spec, run, answers)
    else:
        from unshortcut.runtime.opening import open_model

        opened = open_model(model, run, answers)
        opened.network.requires_grad_(False)
        opened.place()
    settle_no_answer(opened)
    return opened


def load(model: str | Path, **options: Any) -> Predictor:
    """Load a model to serve. `options` are the fields of `RunOptions` and `AnswerOptions`."""
    return ready(model, *split_options(options, RunOptions, AnswerOptions))
