"""A black box: a scikit-learn estimator, or any function of a list of texts.

Each call may cost money, so no text is asked for twice, and the number of calls is capped.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from unshortcut.backends.base import Predictor
from unshortcut.backends.options import RunOptions
from unshortcut.data.example import DataSet, Example, clean_label
from unshortcut.data.labels import check_overlap
from unshortcut.data.outputs import Output, plain, raw_output
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.progress import Progress
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_without_model


class FunctionModel(Predictor):
    description = "a function or an estimator"
    options = ("task", "model_labels", "batch_rows", "max_calls")

    def __init__(
        self, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> None:
        self._function = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
        classes = [clean_label(c) for c in plain(getattr(model, "classes_", [])) if np.isscalar(c)]
        names, outputs = (
            run.label_list or classes,
            classes or list(map(str, range(len(run.label_list)))),
        )
        if len(names) != len(outputs):
            raise InputError(
                f"--model-labels gives {len(names)} names for the classes {classes[:9]}."
            )
        task = run.task or ("multi-label" if getattr(model, "multilabel_", False) else None)
        self.task = task_without_model(task, rows, names, answers)
        self._renames = dict(zip(outputs, names, strict=True))
        self._run, self.calls = run, 0
        self._known: dict[tuple[str, ...], Output] = {}
        self._labels: set[str] = set()

    @classmethod
    def open(
        cls, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> Self:
        return cls(model, run, answers, rows)

    def _ask(self, batch: list[tuple[str, ...]]) -> None:
        self.calls += 1
        try:
            said = plain(self._function([texts if len(texts) > 1 else texts[0] for texts in batch]))
            said = list(said)
        except Exception as error:  # It is the user's code, which may raise anything.
            raise InputError(
                f"The function failed on {len(batch)} texts: {error!r:.300}"
            ) from error
        if said and np.ndim(said[0]) == 2:  # scikit-learn's one array for each label
            said = np.stack([own[:, -1] for own in said], axis=1).tolist()
        if len(said) != len(batch):
            raise InputError(f"The function gave {len(said):,} results for {len(batch):,} texts.")
        for texts, raw in zip(batch, said, strict=True):
            output = raw_output(raw, self.spec.labels, self.task.picks_one_class, "The function")
            if np.isscalar(output.value):
                output = output._replace(
                    value=self._renames.get(clean_label(output.value), output.value)
                )
            self._known[texts] = output

    def _outputs(self, examples: Sequence[Example], title: str) -> list[Output]:
        new = list(dict.fromkeys(row.texts for row in examples if row.texts not in self._known))
        size, most = self._run.batch_rows, self._run.max_calls
        if (needed := self.calls + math.ceil(len(new) / size)) > most:
            raise InputError(
                f"This needs {needed:,} calls or more of up to {size:,} texts, and --max-calls is "
                f"{most:,}. Raise it or --batch-rows, or give fewer rows."
            )
        progress = Progress(title or "Predicting", len(new))
        for start in range(0, len(new), size):
            self._ask(new[start : start + size])
            progress.advance(size)
        return [self._known[row.texts]._replace(id=row.id) for row in examples]

    def answer(
        self, examples: Sequence[Example], name: str = "", title: str = ""
    ) -> list[Prediction]:
        labels = sorted(self._labels | set(self.spec.labels))
        return self.task.from_outputs(self._outputs(examples, title), labels, {})

    def predict(self, data: Any, **options: Any) -> list[Prediction]:
        # A whole set at once, so that one which is over the cap costs no call.
        return (
            self.answer(data.examples)
            if isinstance(data, DataSet)
            else super().predict(data, **options)
        )

    def checked(self, data: DataSet) -> DataSet:
        """A function shows its labels only in what it returns, so its first batch runs here."""
        first = data.examples[: self._run.batch_rows]
        if (shares := self._outputs(first, "")[0].probabilities) and not self.spec.labels:
            self.spec.labels = list(shares)
            self.task = type(self.task)(self.spec, None, self.task.options)
        data = super().checked(data)
        if not (self.spec.labels and shares):
            self._labels |= set(data.labels)
            said = self.answer(first)
            names = {name for own in said for name in own.named_labels}
            check_overlap(names, self._labels, said[0].outputs, "The function")
        return data
