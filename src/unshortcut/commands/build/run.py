"""Making one set, measuring it and writing it."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path
from typing import Any

from unshortcut.backends.table import load
from unshortcut.commands.build.kinds import builder_for, check_options, needs_language_model
from unshortcut.commands.build.options import BuildOptions
from unshortcut.data.example import DataSet
from unshortcut.data.options import ReadOptions
from unshortcut.data.overwriting import check_output_file, holds_examples
from unshortcut.data.reading import Data, read
from unshortcut.data.splitting import balance, sample
from unshortcut.data.writing import check_jsonl_name, write_examples
from unshortcut.errors import InputError
from unshortcut.evaluation.intervals import Estimate, share_of
from unshortcut.generators.context import Context
from unshortcut.generators.contrast import SET_SIZE
from unshortcut.generators.teacher import confirmed
from unshortcut.options import split_options
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.sections import figure


@dataclass
class Built:
    kind: str
    data: DataSet
    coverage: float
    """The percentage of the source's rows that gave a row, before any limit or filter."""
    label_accuracy: Estimate | None = None
    """By the teacher, before any filter."""

    def summary(self) -> dict[str, Any]:
        labels = Counter(label for row in self.data.examples for label in row.gold_labels)
        return {
            "kind": self.kind,
            "rows": len(self.data),
            "coverage": self.coverage,
            "labels": dict(labels),
            "label_accuracy": self.label_accuracy,
        }

    def blocks(self) -> list[Block]:
        labels = "".join(f"; {n:,} {label}" for label, n in self.summary()["labels"].items())
        text = f"{self.kind}: {len(self.data):,} rows{labels}. Coverage: {self.coverage:.1f}% of the source."
        if self.label_accuracy:
            text += f" The teacher agrees with {figure(self.label_accuracy)}%."
        return [Paragraph(text)]


def _made(kind: str, source: DataSet, settings: BuildOptions) -> Built:
    labels = source.labels
    if needs_language_model(kind):  # Too slow to run on rows that a limit would drop.
        source = source.having(sample(source.examples, settings.rows, settings.seed))
    context = Context(
        source,
        labels,
        settings.side,
        settings.seed,
        settings.rate,
        language_model=settings.model,
        device=settings.device,
    )
    rows = builder_for(kind)(context, settings)
    sources = {row.meta.get("source_id", row.id) for row in rows}
    coverage = (
        100.0 if None in sources else 100 * len(sources) / len({row.id for row in source.examples})
    )
    if settings.balanced:
        share = settings.rows and max(1, settings.rows // max(1, len({row.label for row in rows})))
        rows = balance(rows, settings.seed, share, ranked=kind == "lls")
    elif kind == "contrast" and settings.rows:
        sets = list(batched(rows, SET_SIZE, strict=True))
        rows = list(chain(*sample(sets, max(1, settings.rows // SET_SIZE), settings.seed)))
    return Built(kind, source.having(sample(rows, settings.rows, settings.seed), kind), coverage)


def _judged(built: Built, teacher: str, drops: bool) -> Built:
    agreed = confirmed(built.data, load(teacher))
    accuracy = share_of(len(agreed), len(built.data))
    return replace(built, data=agreed if drops else built.data, label_accuracy=accuracy)


def build(
    kind: str, data: Data, out: str | Path | None = None, *, overwrite: bool = False, **options: Any
) -> Built:
    """Make a set of one `kind` from `data`, and write it to `out` as JSON Lines."""
    settings, reading = split_options(options, BuildOptions, ReadOptions)
    check_options(kind, settings)
    if out is not None:
        check_jsonl_name(Path(out))
        check_output_file(
            Path(out), overwrite, [data, settings.model, settings.teacher], holds_examples
        )
    source = read(data, reading)
    result = _made(kind, source, settings)
    if settings.teacher and kind != "relabel" and len(result.data):
        result = _judged(result, settings.teacher, settings.filter)
    if not len(result.data):
        raise InputError(f"{kind} gives no row from {source.name}, so nothing was written.")
    if out is not None:
        write_examples(result.data, Path(out), reading.label_names)
    return result
