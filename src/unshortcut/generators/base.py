"""What a generator is. It takes rows in batches, so a language model is one like any other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unshortcut.data.example import Example
from unshortcut.generators.context import Context, Relation

Make = Callable[[Sequence[Example], Context], list[list[Example]]]
"""For each of the rows, those that were made from it."""


def row_by_row(rule: Callable[[Example, Context], list[Example]]) -> Make:
    return lambda rows, context: [rule(row, context) for row in rows]


@dataclass(frozen=True)
class Generator:
    make: Make
    relations: tuple[Relation, ...]
    """The data for which its label rule holds."""
    english_only: bool = True
    needs_rows: bool = True
    batch_rows: int = 1
    """Callers stop early, so only a generator that gains by it takes more than one row."""
    label_fault: Callable[[Context], str | None] = lambda context: None
    """Any reason of its own why its labels would be wrong."""

    def obstacle(self, context: Context) -> str | None:
        """Why its labels would be wrong on this data, if they would."""
        if context.relation not in self.relations:
            return (
                f"its labels hold for {' or '.join(self.relations)} data, and this is {context.relation} "
                "data (name the labels entailment or paraphrase with --label-names if they are)"
            )
        if self.english_only and not context.english:
            return "it writes English, and this data is not English"
        return self.label_fault(context)
