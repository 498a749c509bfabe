"""A result as plain blocks, written once and shown in a terminal, in Markdown or in HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from unshortcut.evaluation.intervals import Estimate
from unshortcut.shortcuts.base import Excerpt


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Paragraph:
    text: str
    tone: Literal["plain", "good", "mixed", "bad", "note", "action"] = "plain"


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    heat: list[list[float]] | None = None
    """From -1 to 1 for each cell after the first of its row."""


@dataclass
class Examples:
    fields: tuple[str, ...]
    rows: list[Excerpt]


@dataclass
class Summary:
    """A first screen: a few questions with their answers, beside one example."""

    facts: dict[str, list[str]]
    example: Examples


@dataclass
class Plot:
    """Percentages with their intervals, as bars."""

    title: str
    bars: dict[str, Estimate]


@dataclass
class Card:
    title: str
    blocks: list[Block]


@dataclass
class Command:
    """What to run or open next."""

    lead: str
    line: str


@dataclass
class Chart:
    title: str
    labels: list[str]
    series: Mapping[str, Sequence[float | None]]
    kind: Literal["bars", "lines"] = "bars"


Block = Heading | Paragraph | Table | Examples | Summary | Plot | Card | Command | Chart
