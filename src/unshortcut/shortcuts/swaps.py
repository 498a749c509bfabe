"""Terms of one kind that go with different labels, although one could stand for another."""

from collections.abc import Iterator
from dataclasses import dataclass

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn
from unshortcut.generators.context import Context
from unshortcut.generators.terms import Terms
from unshortcut.shortcuts.base import Leak, Probe


@dataclass
class Swaps(Leak):
    name: str
    described: str
    """One of the terms, as in "name"."""
    terms: Terms
    objection: str | None = None

    remedy = "Each term in the training rows was swapped at random for another of its kind."

    def __post_init__(self) -> None:
        self.title = f"which {self.described} stands in a text"

    def edited(self, row: Example, context: Context) -> Example:
        return self.terms.swapped(row, context.random, context.english, may_stay=True)

    def _swapped(self, context: Context) -> Iterator[Example]:
        for row in labels_in_turn(context.data.examples):
            if (
                made := self.terms.swapped(row, context.random, context.english)
            ).texts != row.texts:
                yield row.derive("term-swap", text=made.text, pair=made.pair)

    def probes(self, context: Context) -> list[Probe]:
        question = f"Does it keep its answer when one {self.described} is swapped for another?"
        described = f"rows with one {self.described} swapped for another"
        return [Probe(self.name, question, self._swapped(context), "same", described=described)]
