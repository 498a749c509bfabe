"""A study's result, and its tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from unshortcut.evaluation.intervals import Estimate
from unshortcut.evaluation.routing import Routes
from unshortcut.progress import duration
from unshortcut.report.blocks import Block, Heading, Paragraph, Table
from unshortcut.report.sections import INTERVALS, change, figure, route_blocks, title
from unshortcut.studies.curves import charts
from unshortcut.studies.draws import MEAN


@dataclass
class Row:
    variant: str
    seeds: list[int]
    scores: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """By metric, then by column."""
    differences: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    """From the baseline, on the same rows."""
    trainable_parameters: int = 0
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)
    """The training loss of the first seed, at even steps."""
    dev_curve: list[float | None] = field(default_factory=list)
    """Its dev score at the same steps; None before the first one."""
    answer_words: float | None = None
    routes: Routes | None = None


@dataclass
class Study:
    title: str
    baseline: str | None
    rows: list[Row]
    comparisons: dict[str, dict[str, dict[str, Estimate]]] = field(default_factory=dict)
    """The recipe's `compare` pairs: by pair, metric and column."""
    gold_answer_words: float | None = None

    def blocks(self) -> list[Block]:
        if not self.rows[0].scores:
            runs = [[row.variant, ", ".join(map(str, row.seeds))] for row in self.rows]
            return [Paragraph("Dry run: the recipe is sound."), Table(["Variant", "Seeds"], runs)]
        blocks: list[Block] = []
        metrics = list(self.rows[0].scores)
        for metric in metrics if "f1" in metrics else metrics[:1]:
            header = ["Variant", *self.rows[0].scores[metric]]
            rows = [
                [
                    r.variant,
                    *(
                        figure(e) if c == MEAN else f"{e.value:.1f}"
                        for c, e in r.scores[metric].items()
                    ),
                ]
                for r in self.rows
            ]
            blocks += [Heading(title(metric)), Table(header, rows)]
            if changes := [
                [r.variant, *map(change, r.differences[metric].values())]
                for r in self.rows
                if r.differences
            ]:
                blocks += [Heading(f"Against {self.baseline}", 3), Table(header, changes)]
            if pairs := [
                [n, *map(change, c[metric].values())] for n, c in self.comparisons.items()
            ]:
                blocks += [Heading("Against each other", 3), Table(header, pairs)]
        costs = [
            [
                r.variant,
                str(len(r.seeds)),
                f"{r.trainable_parameters:,}",
                duration(r.seconds),
                ", ".join(
                    [f"{k} = {v}" for k, v in r.chosen.items()]
                    + ([f"{r.answer_words:.2f} words an answer"] if r.answer_words else [])
                ),
            ]
            for r in self.rows
        ]
        blocks += [
            Heading("Cost"),
            Table(["Variant", "Seeds", "Trained parameters", "Time", "Notes"], costs),
        ]
        if self.gold_answer_words:
            blocks.append(Paragraph(f"A gold answer has {self.gold_answer_words:.2f} words."))
        for row in self.rows:
            if row.routes:
                blocks += [Heading(f"Routes of {row.variant}"), *route_blocks(row.routes, False)]
        return [
            *blocks,
            *charts("Training loss", {row.variant: row.curve for row in self.rows}),
            *charts("Dev score", {row.variant: row.dev_curve for row in self.rows}),
            INTERVALS,
        ]


def mean_words(answers: Iterable[str | None]) -> float | None:
    lengths = [len(answer.split()) for answer in answers if answer is not None]
    return fmean(lengths) if lengths else None
