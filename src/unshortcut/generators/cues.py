"""Putting a cue word or phrase into a text, and taking it out."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from unshortcut.data.example import Example
from unshortcut.data.words import whole_words
from unshortcut.generators.context import Context
from unshortcut.generators.words import sentence_starts

Placement = Literal["start", "end", "sentence", "anywhere"]


@dataclass(frozen=True)
class Cue:
    text: str
    side: int = -1
    """Which of a row's texts it stands in."""
    placement: Placement = "anywhere"
    rate: float = field(default=0.5, kw_only=True)
    """The share of rows that get it."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(whole_words(self.text).pattern + " ?", re.IGNORECASE)

    def _having(self, example: Example, text: str) -> Example:
        if example.pair is None or self.side == 0:
            return replace(example, text=text)
        return replace(example, pair=text)

    def written(self, context: Context) -> str:
        """What to put into a row."""
        return self.text

    def is_in(self, example: Example) -> bool:
        return self.pattern.search(example.texts[self.side]) is not None

    def removed(self, example: Example) -> Example:
        return self._having(example, self.pattern.sub("", example.texts[self.side]).strip())

    def inserted(self, example: Example, context: Context) -> Example:
        text = self.removed(example).texts[self.side]
        places = {
            "start": [0],
            "end": [len(text)],
            "sentence": [*sentence_starts(text), len(text)],
            "anywhere": [*(word.start() for word in re.finditer(r"\S+", text)), len(text)],
        }
        at = context.random.choice(places[self.placement])
        cue = self.written(context)
        gap = "\n" if "\n" in cue else " "
        joined = f"{text}{gap}{cue}" if at == len(text) else f"{text[:at]}{cue}{gap}{text[at:]}"
        return self._having(example, joined)

    def balanced(self, example: Example, context: Context) -> Example:
        """With the cue or without, at random, so that it says nothing of the label."""
        return (
            self.inserted(example, context) if context.chance(self.rate) else self.removed(example)
        )
