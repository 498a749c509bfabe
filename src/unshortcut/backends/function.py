"""A black box: a scikit-learn estimator, or any function of a list of texts.

Each call may cost money, so no text is asked for twice, and the number of calls is capped.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from unshortcut.backends.base import Predictor
from unshortcut.backends.options import RunOptions
from unshortcut.data.example import DataSet, Example
from unshortcut.data.labels import check_overlap, clean_label
from unshortcut.data.predictions import Output, Prediction, output_of
from unshortcut.errors import InputError
from unshortcut.progress import Progress
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_without_model


def _plain(value: Any) -> Any:
    """Arrays, tensors and frames as Python's own lists and numbers."""
    if hasattr(value, "columns"):
        return value.to_dicts() if hasattr(value, "to_dicts") else value.to_dict("records")
    return value.tolist() if hasattr(value, "tolist") else value


def _are_numbers(values: Any) -> bool:
    return len(values) > 0 and all(isinstance(_plain(own), int | float) for own in values)


class FunctionModel(Predictor):
    description = "a function or an estimator"
    options = ("task", "model_labels", "batch_rows", "max_calls")

    def __init__(
        self, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> None:
        self._function = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
        classes = _plain(getattr(model, "classes_", []))
        names = run.label_list or [clean_label(own) for own in classes if np.isscalar(own)]
        self.task = task_without_model(run.task, rows, names, answers)
        self._run, self.calls = run, 0
        self._known: dict[tuple[str, ...], Output] = {}
        self._labels: set[str] = set()

    @classmethod
    def open(
        cls, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> Self:
        return cls(model, run, answers, rows)

    def _shares(self, values: list[Any], names: Sequence[str]) -> dict[str, float]:
        shares = [float(value) for value in values]
        if len(names) != len(shares):
            raise InputError(
                f"The function gives {len(shares)} probabilities for the labels {list(names)}."
            )
        if not all(0 <= share <= 1 for share in shares):
            raise InputError(f"The function gives {shares[:4]}. Return probabilities, not logits.")
        if self.task.picks_one_class and len(shares) > 1 and abs(sum(shares) - 1) > 0.05:
            raise InputError(
                f"The function's probabilities add up to {sum(shares):.2f}. Give one for each class, "
                "or if they are independent, pass --task multi-label."
            )
        return dict(zip(names, shares, strict=True))

    def _output(self, raw: Any) -> Output:
        raw, names = _plain(raw), self.spec.labels
        if isinstance(raw, list | tuple) and raw and isinstance(raw[0], dict):  # As a pipeline's.
            raw = {own["label"]: own["score"] for own in raw} if len(raw) > 1 else raw[0]
        if isinstance(raw, dict):
            if not _are_numbers(raw.values()) or "label" in raw:
                return output_of(raw, "The function's result")
            return Output(
                "", None, None, self._shares(list(raw.values()), list(map(clean_label, raw)))
            )
        if self.task.picks_one_class:
            raw = raw[0] if isinstance(raw, list) and len(raw) == 1 else raw
            raw = [1 - raw, raw] if isinstance(raw, float) else raw
        if isinstance(raw, list | tuple) and _are_numbers(raw):
            return Output(
                "",
                None,
                None,
                self._shares(list(raw), names or [f"LABEL_{n}" for n in range(len(raw))]),
            )
        is_index = isinstance(raw, int) and self._run.model_labels and 0 <= raw < len(names)
        return Output("", names[raw] if is_index else raw)

    def _ask(self, batch: list[tuple[str, ...]]) -> None:
        self.calls += 1
        try:
            said = _plain(
                self._function([texts if len(texts) > 1 else texts[0] for texts in batch])
            )
            said = list(said)
        except Exception as error:  # It is the user's code, which may raise anything.
            raise InputError(f"The function failed on {len(batch)} texts: {error!r}") from error
        if said and np.ndim(said[0]) == 2:  # scikit-learn's one array for each label
            said = np.stack([own[:, -1] for own in said], axis=1).tolist()
        if len(said) != len(batch):
            raise InputError(f"The function gave {len(said):,} results for {len(batch):,} texts.")
        self._known.update(zip(batch, map(self._output, said), strict=True))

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
        if not self.spec.labels:
            self._labels |= set(data.labels)
            said = self.answer(first)
            names = {name for own in said for name in own.named_labels}
            check_overlap(names, self._labels, said[0].outputs, "The function")
        return data
