"""One row of either task, and a named list of them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import xxhash

TaskName = Literal["classification", "qa"]
FIRST_UNSPACED_SCRIPT = "\u0e00"  # From Thai on, letters side by side need not be one word.


def text_key(text: str) -> str:
    return " ".join(text.casefold().split())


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
    answers: tuple[Answer, ...] | None = None
    """Empty for a question with no answer; None for an unlabelled one."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """The row's other columns."""
    twin: "Example | None" = None
    """If set, training targets the starting model's prediction on this example."""

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)

    @property
    def context(self) -> str:
        return self.pair or ""

    @property
    def key(self) -> str:
        """Equal for repeats of a row, whatever their case, spacing or order; for QA, by passage."""
        texts = self.texts if self.answers is None else (self.context,)
        return xxhash.xxh3_64_hexdigest("\n".join(sorted(map(text_key, texts))).encode())

    @property
    def source_key(self) -> str:
        """The key of the row that this one was generated from, through any number of steps."""
        return str(self.meta.get("source_key") or self.key)

    def derive(self, generator: str, **changes: Any) -> "Example":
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
    task: TaskName
    examples: list[Example]
    fields: tuple[str, ...] = ("text",)
    """The source's names for the text columns."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows left out, by reason."""
    label_column: str = "label"

    def __len__(self) -> int:
        return len(self.examples)

    def having(self, examples: Iterable[Example], name: str | None = None) -> "DataSet":
        return DataSet(
            name or self.name,
            self.task,
            list(examples),
            self.fields,
            label_column=self.label_column,
        )

    def numbered(self) -> "DataSet":
        """With row numbers for ids, so that a generated row leads back to one source."""
        return self.having(replace(row, id=str(n)) for n, row in enumerate(self.examples))

    @cached_property
    def source_keys(self) -> list[str]:
        return [example.source_key for example in self.examples]

    def distinct(self) -> "DataSet":
        """Without the rows that repeat an earlier one, or come from its source, and have its
        label. An oversampled file then holds only the evidence that it had before."""
        first: dict[Hashable, Example] = {}
        for key, row in zip(self.source_keys, self.examples, strict=True):
            first.setdefault((key, row.label if row.answers is None else text_key(row.text)), row)
        return self if len(first) == len(self) else self.having(first.values())

    @property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples if example.label is not None})
