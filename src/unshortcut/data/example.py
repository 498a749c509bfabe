"""One row of any task, and a named list of them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unicodedata import normalize

import xxhash

NO_LABEL, UNLABELLED = "(none)", "-"


def text_key(text: str) -> str:
    return " ".join(text.casefold().split())


def clean_label(value: object) -> str:
    """The label as written, less stray spaces and a spreadsheet's `.0`."""
    if value is None or value != value:
        return UNLABELLED
    return (
        re.sub(
            r"^\+?(-?\d+)(?:[.,]0+)?(?:[eE]\+?0+)?$", r"\1", normalize("NFKC", str(value)).strip()
        )
        or UNLABELLED
    )


def joined(labels: Iterable[str]) -> str:
    """One name for a set of labels."""
    return "#".join(sorted(labels)) or NO_LABEL


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int | None
    """Offset in the context; None where the text is not there, so it scores but cannot train."""


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    text: str
    """The only text, the first of a pair, or the question."""
    pair: str | None = None
    """The second of a pair, or the context."""
    label: str | None = None
    """With `labels`, their `joined` name, by which rows are grouped and balanced."""
    answers: tuple[Answer, ...] | None = None
    """Empty for a question with no answer; None for an unlabelled one."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """The row's other columns."""
    labels: tuple[str, ...] | None = None
    """Every label of a row that may have any number of them."""
    label_columns: tuple[str, ...] = ()
    """Where `labels` came from 0/1 columns: those that were filled in. Of others nothing is known."""
    weight: float = 1.0
    """In the training loss."""
    target: Example | None = None
    """If set, the row is trained towards the starting model's prediction on this example."""
    origin: str = ""
    """The data set that it came from, once several are pooled."""

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)

    @property
    def context(self) -> str:
        return self.pair or ""

    @property
    def gold_labels(self) -> tuple[str, ...]:
        if self.labels is not None:
            return self.labels
        return () if self.label is None else (self.label,)

    @property
    def key(self) -> str:
        """Equal for repeats of a row, whatever their case, spacing or order; for QA, by passage."""
        texts = self.texts if self.answers is None else (self.context,)
        return xxhash.xxh3_64_hexdigest("\n".join(sorted(map(text_key, texts))).encode())

    @property
    def source_key(self) -> str:
        """The key of the row that this one was generated from, through any number of steps."""
        return str(self.meta.get("source_key") or self.key)

    @property
    def generator(self) -> str | None:
        """The generator that made the row. A user's own column of that name does not count."""
        return str(self.meta.get("generator")) if "source_id" in self.meta else None

    def with_labels(self, labels: Iterable[str], columns: tuple[str, ...] = ()) -> Example:
        distinct = tuple(dict.fromkeys(labels))
        return replace(self, label=joined(distinct), labels=distinct, label_columns=columns)

    def with_label(self, label: str | None) -> Example:
        return replace(self, label=label, labels=None, label_columns=())

    def derive(self, generator: str, **changes: Any) -> Example:
        """A generated row that records its source row and its generator."""
        meta = {
            **self.meta,
            "source_id": self.id,
            "source_key": self.source_key,
            "generator": generator,
        }
        return replace(self, id=f"{self.id}:{generator}", meta=meta, **changes)


@dataclass(frozen=True)
class DataSet:
    name: str
    examples: list[Example]
    fields: tuple[str, ...] = ("text",)
    """The source's names for the text columns."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    label_column: str = "label"
    empty_lists: Sequence[tuple[int, Example]] = ()
    """Skipped rows whose list of labels is empty, each with the index of the example that follows
    it. To a multi-label model they are labelled."""

    def __len__(self) -> int:
        return len(self.examples)

    def having(self, examples: Iterable[Example], name: str | None = None) -> DataSet:
        return DataSet(
            name or self.name, list(examples), self.fields, label_column=self.label_column
        )

    def numbered(self) -> DataSet:
        """With row numbers for ids, so that a generated row leads back to one source."""
        return self.having(replace(row, id=str(n)) for n, row in enumerate(self.examples))

    @cached_property
    def source_keys(self) -> list[str]:
        return [example.source_key for example in self.examples]

    def distinct(self) -> DataSet:
        """Without the rows that repeat an earlier one, or come from its source, and have its
        label. An oversampled file then holds only the evidence that it had before."""
        first: dict[Hashable, Example] = {}
        for key, row in zip(self.source_keys, self.examples, strict=True):
            first.setdefault((key, row.label if row.answers is None else text_key(row.text)), row)
        return self if len(first) == len(self) else self.having(first.values())

    @property
    def labels(self) -> list[str]:
        return sorted({y for row in self.examples for y in row.gold_labels + row.label_columns})

    @property
    def has_answers(self) -> bool:
        return any(row.answers is not None for row in self.examples[:1])

    @property
    def has_label_lists(self) -> bool:
        return any(row.labels is not None for row in self.examples[:1])

    def _unnegated(self, label: str) -> str:
        return label if label in self.labels else label.removeprefix("non-")

    def judged_on(self, label: str | None) -> DataSet:
        """Rows with lists of labels, of which only `x` counts. `label` is `x` or `non-x`."""
        if label is None or not self.has_label_lists:
            return self
        name = self._unnegated(label)
        return self.having(
            row.with_labels([name] * (name in row.gold_labels), (name,)) for row in self.examples
        )

    def against_rest(self, label: str) -> DataSet:
        """Rows with lists of labels as two classes, `x` and `non-x`. `label` is either."""
        if not self.has_label_lists:
            return self
        label = self._unnegated(label)
        names = (f"non-{label}", label)
        return self.having(row.with_label(names[label in row.gold_labels]) for row in self.examples)


def only_label(sets: Iterable[DataSet]) -> str | None:
    """The label of every row, if they all have the same."""
    labels = {row.label for data in sets for row in data.examples}
    return labels.pop() if len(labels) == 1 else None


def telling_rows(sets: Sequence[DataSet]) -> list[Example]:
    """The rows that show the task best: a list of labels says more than a single one."""
    return max(sets, key=lambda data: data.has_label_lists).examples
