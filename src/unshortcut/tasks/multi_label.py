"""Any number of labels for a text or a pair. Each output is a yes-or-no decision of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from heapq import merge
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.data.example import DataSet, Example
from unshortcut.data.labels import is_nameless, label_key, labels_in, renamed
from unshortcut.data.outputs import Output
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.tasks.base import LEAST_SHARE, Item, Logits
from unshortcut.tasks.classification import Classification

if TYPE_CHECKING:
    from unshortcut.tasks.scores import Scores


def _prediction(identifier: str, shares: dict[str, float], **fields: Any) -> Prediction:
    labels = [name for name, share in shares.items() if share > 0.5]
    least_certain = 0.5 + min(abs(share - 0.5) for share in shares.values())
    return Prediction(identifier, least_certain, None, shares, labels=labels, **fields)


class MultiLabel(Classification):
    name, problem_type = "multi-label", "multi_label_classification"

    @staticmethod
    def holds(data: DataSet) -> bool:
        return data.has_label_lists

    @classmethod
    def fits(cls, config: Any) -> bool:
        return config.problem_type in (None, cls.problem_type)

    @classmethod
    def is_suggested(cls, config: Any, rows: Sequence[Example]) -> bool:
        """By a row that has two of the model's own labels, or is marked 0 for all of them."""
        outputs = {label_key(str(name)).removeprefix("label_") for name in config.id2label.values()}
        return any(
            len(outputs & set(map(label_key, row.labels))) > 1
            or outputs <= set(map(label_key, row.label_columns)) - set(map(label_key, row.labels))
            for row in rows
            if row.labels is not None
        )

    @staticmethod
    def scorer() -> type[Scores]:
        from unshortcut.tasks.label_scores import LabelScores

        return LabelScores

    @classmethod
    def from_outputs(
        cls, outputs: Sequence[Output], labels: Sequence[str], renames: dict[str, str]
    ) -> list[Prediction]:
        said = []
        for output in outputs:
            shares = {renamed(k, renames): v for k, v in (output.probabilities or {}).items()}
            if output.value is None and shares:
                said.append(_prediction(output.id, shares))
                continue
            given = labels_in(output.value)
            if len(given) == len(labels) > 1 and set(given) <= {"0", "1"} and "1" not in labels:
                raise InputError(
                    f"A prediction is {output.value!r:.40}, which does not say which label is which. "
                    "Give the labels by name."
                )
            names = [renamed(label, renames) for label in given]
            said.append(Prediction(output.id, probabilities=shares or None, labels=names))
        return said

    def _by_its_column(self, data: DataSet) -> DataSet:
        """A single column of 0 and 1 judges the label that it is named after."""
        names = self.scheme.names
        if (
            data.has_label_lists
            or not set(data.labels) <= {"0", "1"}
            or all(map(is_nameless, names))
        ):
            return data
        name = next((own for own in names if label_key(own) == label_key(data.label_column)), None)
        if name is None:
            raise InputError(
                f"{data.name} is labelled 0 or 1, and the model has the labels {list(names)}. "
                f"Say which one it judges, as in --label-names 0=non-{names[0]},1={names[0]}"
            )
        return replace(
            data,
            examples=[
                row.with_labels([name] * (row.label == "1"), (name,)) for row in data.examples
            ],
        )

    def checked(self, data: DataSet) -> DataSet:
        """With the model's own spelling of each label. A set of `x` and `non-x` scores `x` alone."""
        data = self._by_its_column(super().checked(data))
        names, labels = self.scheme.names, data.labels
        outputs = set(map(label_key, names))
        denials = {
            y for y in labels if label_key(y).startswith("non_") and label_key(y) not in outputs
        }
        if not names:  # A function that returns labels does not list them.
            denials = set()
        else:
            self.scheme.check([y for y in labels if y not in denials], data.name)

        @cache
        def spelt(given: tuple[str, ...]) -> tuple[str, ...]:
            own = (label_key(y)[4:] if y in denials else y for y in given)
            return tuple(
                dict.fromkeys(names[self.scheme.accepted(y)[0]] if names else y for y in own)
            )

        judged = spelt(tuple(labels)) if denials else ()
        rows = [
            row.with_labels(
                spelt(tuple(y for y in row.gold_labels if y not in denials)),
                spelt(row.label_columns) or judged,
            )
            for _, row in merge(data.empty_lists, enumerate(data.examples), key=itemgetter(0))
        ]
        skipped = data.skipped - Counter({"no label": len(data.empty_lists)})
        return replace(data, examples=rows, skipped=skipped, empty_lists=())

    def alternatives(self, logits: Logits) -> Logits:
        """[batch, 2, labels]: no, then yes."""
        if logits.ndim == 3:
            return logits
        both = logits[:, None][:, [0, 0]]
        both[:, 0] = 0  # A softmax over zero and a logit is its sigmoid.
        return both

    def answered_as(self, example: Example, prediction: Prediction) -> Example:
        return example.with_labels(prediction.labels or ())

    def scores_like(self, item: Item, prediction: Prediction) -> list[np.ndarray]:
        shares = self._shares(prediction)
        return [np.log(np.stack([1 - shares, shares]) + LEAST_SHARE, dtype=np.float32)]

    def mark_gold(self, example: Example, accepted: np.ndarray) -> None:
        has = [name in example.gold_labels for name in self.scheme.names]
        accepted[0], accepted[1] = np.logical_not(has), has
        if example.label_columns:  # Either answer is right for a label that nobody judged.
            accepted[:, [name not in example.label_columns for name in self.scheme.names]] = True

    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction:
        no, yes = scores[0].astype(np.float64)
        shares = dict(
            zip(self.scheme.names, np.exp(yes - np.logaddexp(no, yes)).tolist(), strict=True)
        )
        return _prediction(
            item.example.id, shares, truncated=item.truncated, outputs=self.scheme.names
        )
