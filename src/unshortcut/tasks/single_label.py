"""One label for a text or a pair. A head with one logit is a binary classifier."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.data.example import UNLABELLED, DataSet, Example, clean_label
from unshortcut.data.labels import MINUS_ONE, accepts, is_nameless, label_key, renamed
from unshortcut.data.outputs import Output
from unshortcut.data.predictions import Prediction
from unshortcut.errors import InputError
from unshortcut.progress import log
from unshortcut.tasks.base import LEAST_SHARE, Item, Logits
from unshortcut.tasks.classification import Classification

if TYPE_CHECKING:
    from unshortcut.tasks.scores import Scores


class SingleLabel(Classification):
    name = "single-label"
    picks_one_class = True

    @classmethod
    def fits(cls, config: Any) -> bool:
        others = ["regression", *["multi_label_classification"] * (config.num_labels > 1)]
        return config.problem_type not in others

    @classmethod
    def output_names(cls, config: Any, where: str) -> list[str]:
        names = super().output_names(config, where)
        if len(names) > 1:
            return names
        return ["LABEL_0", "LABEL_1"] if is_nameless(names[0]) else [f"non-{names[0]}", *names]

    @staticmethod
    def scorer() -> type[Scores]:
        from unshortcut.tasks.class_scores import ClassScores

        return ClassScores

    @classmethod
    def from_outputs(
        cls, outputs: Sequence[Output], labels: Sequence[str], renames: dict[str, str]
    ) -> list[Prediction]:
        if len(labels) == 2:  # A head for `spam` calls the data's other class `non-spam`.
            renames = {label_key(f"non-{a}"): b for a, b in (labels, labels[::-1])} | renames
        said = []
        for output in outputs:
            shares = {renamed(k, renames): v for k, v in (output.probabilities or {}).items()}
            value = (
                max(shares, key=shares.__getitem__)
                if output.value is None and shares
                else output.value
            )
            if isinstance(value, list) and len(value) != 1:
                raise InputError(
                    f"A prediction is {value!r:.40}, and each row of the data has one label."
                )
            label = renamed(clean_label(value[0] if isinstance(value, list) else value), renames)
            said.append(
                Prediction(output.id, shares.get(label, output.score), label, shares or None)
            )
        if blank := sum(prediction.label == UNLABELLED for prediction in said):
            log.warning(f"{blank:,} predictions are empty, and count as wrong.")
        # The system's labels are not listed. Those that it uses stand in, with the data's plain
        # ones, and the NLI classes that the data names only by their complement.
        keys = {label: label_key(label) for label in labels}
        names = {label for label, key in keys.items() if not key.startswith("non_")}
        names |= {
            key[4:] for key in keys.values() if key in ("non_entailment", "non_contradiction")
        }
        known = tuple(sorted(names | {prediction.value for prediction in said}))
        return [replace(prediction, outputs=known) for prediction in said]

    def _against_the_one_class(self, data: DataSet) -> DataSet:
        """A head for `spam` has no name for its other class, which the data may call `ham`."""
        names, labels = self.scheme.names, data.labels
        if len(names) != 2 or names[0] != f"non-{names[1]}" or len(labels) != 2:
            return data
        others = [label for label in labels if label_key(label) != label_key(names[1])]
        if len(others) != 1 or accepts(others[0], names[0], names):
            return data
        rows = [row.with_label(names[0]) if row.label in others else row for row in data.examples]
        return replace(data, examples=rows)

    def checked(self, data: DataSet) -> DataSet:
        data = super().checked(data)
        if data.has_label_lists:
            if several := next((r.labels for r in data.examples if len(r.gold_labels) > 1), None):
                raise InputError(
                    f"{data.name}: a row has the labels {list(several)}, and the model gives one. "
                    "If its outputs are independent, pass --task multi-label; to train it for such "
                    "data, --new-head. If a # is part of a label, rename it with --label-names."
                )
            if any(row.label_columns and not row.labels for row in data.examples):
                raise InputError(
                    f"{data.name}: a row has none of its labels, and the model always gives one. "
                    "If its outputs are independent, pass --task multi-label."
                )
            rows = [row.with_label(row.label) for row in data.examples if row.labels]
            unlabelled = Counter({"no label": len(data) - len(rows)})
            log.warning(f"{data.name}: skipped {unlabelled.total():,} rows with no label.")
            data = replace(data, examples=rows, skipped=data.skipped + unlabelled)
            if not rows:
                raise InputError(f"{data.name} has no row with both a text and a label.")
        if data.skipped[MINUS_ONE] and "-1" in self.scheme.names:
            raise InputError(
                f"-1 is one of the model's classes. To read it so in {data.name}: --label-names=-1=-1"
            )
        data = self._against_the_one_class(data)
        if self.scheme.names:  # A function that returns labels does not list them.
            self.scheme.check(data.labels, data.name)
        return data

    def alternatives(self, logits: Logits) -> Logits:
        if logits.shape[1] > 1:
            return logits
        both = logits[:, [0, 0]]
        both[:, 0] = 0  # A softmax over zero and a logit is its sigmoid.
        return both

    def answered_as(self, example: Example, prediction: Prediction) -> Example:
        return example.with_label(prediction.label)

    def scores_like(self, item: Item, prediction: Prediction) -> list[np.ndarray]:
        return [np.log(self._shares(prediction) + LEAST_SHARE, dtype=np.float32)]

    def mark_gold(self, example: Example, accepted: np.ndarray) -> None:
        accepted[list(self.scheme.accepted(example.label or ""))] = True

    def decode(self, item: Item, scores: Sequence[np.ndarray]) -> Prediction:
        weights = np.exp(scores[0] - scores[0].max(), dtype=np.float64)
        shares = dict(zip(self.scheme.names, (weights / weights.sum()).tolist(), strict=True))
        label = max(shares, key=shares.__getitem__)
        return Prediction(
            item.example.id,
            shares[label],
            label,
            shares,
            truncated=item.truncated,
            outputs=self.scheme.names,
        )
