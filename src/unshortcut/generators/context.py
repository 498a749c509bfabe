"""What a generator knows of the task, and which material it may draw on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.data.splitting import sample
from unshortcut.generators.language import Language, language_of

Side = Literal["train", "dev", "test"]
Relation = Literal["single", "entailment", "paraphrase", "pair", "question-answer"]
_SLOTS: dict[Side, tuple[int, ...]] = {"train": (0, 1, 2, 3), "dev": (4,), "test": (5,)}


def relation_of(data: DataSet, labels: Sequence[str]) -> Relation:
    keys = {label_key(label).removeprefix("non_") for label in labels}
    if data.has_answers or len(data.fields) == 1:
        return "question-answer" if data.has_answers else "single"
    if data.has_label_lists:  # A rule that gives one label would lose the others.
        return "pair"
    return (
        "entailment" if "entailment" in keys else "paraphrase" if "paraphrase" in keys else "pair"
    )


@dataclass
class Context:
    data: DataSet
    """The rows to generate from."""
    labels: Sequence[str]
    """All labels of the task."""
    side: Side = "train"
    """Training rows, dev probes and test probes each get their own words and clauses."""
    seed: int = 0
    rate: float = 0.05
    """The share of words that a word-level edit touches."""

    shuffled: bool = False
    """Each generator takes the rows in an order of its own, for callers who stop early."""
    language_model: str | None = None
    """For a generator that needs one, in place of its default."""
    device: str = "cpu"
    """Where that model runs."""
    loaded: dict[str, Any] = field(default_factory=dict)
    """What generators have loaded or indexed, such as language models."""

    @cached_property
    def random(self) -> random.Random:
        return random.Random(f"{self.seed} {self.side}")

    @cached_property
    def relation(self) -> Relation:
        return relation_of(self.data, self.labels)

    @cached_property
    def language(self) -> Language | None:
        return language_of(
            [text for row in sample(self.data.examples, 500, 0) for text in row.texts]
        )

    @property
    def english(self) -> bool:
        return self.language is not None and self.language.code == "en"

    @property
    def compares_meaning(self) -> bool:
        return self.relation in ("entailment", "paraphrase")

    def named(self, key: str) -> str:
        """The task's own spelling of a label."""
        spelt = (label for label in self.labels if label_key(label) == label_key(key))
        return next(spelt, key)

    def verdict(self, holds: bool) -> str:
        """The label of a pair whose second text follows from, or restates, the first; or not."""
        return self.named(self.relation if holds else f"non-{self.relation}")

    def pick[T](self, material: Sequence[T]) -> T:
        """A random item from this side's share: four in six train, and dev and test get one each."""
        slots = _SLOTS[self.side]
        return self.random.choice([item for i, item in enumerate(material) if i % 6 in slots])

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
