"""`build`: one counter-set, augmented set or probe set."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.augment.context import Context
from unshortcut.augment.cues import Cue
from unshortcut.augment.generators import GENERATORS, generated
from unshortcut.augment.stress import STRESS_TESTS
from unshortcut.data.example import DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.overwriting import check_output_file, holds_examples
from unshortcut.data.reading import Data, read
from unshortcut.data.splitting import balance, sample, split
from unshortcut.data.writing import check_jsonl_name, write_examples
from unshortcut.errors import InputError
from unshortcut.evaluation.intervals import Estimate, share_of
from unshortcut.evaluation.results import row_scores
from unshortcut.options import split_options
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.sections import figure
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.filters import FILTERS
from unshortcut.shortcuts.linear import folds_of
from unshortcut.shortcuts.options import BuildOptions

_GRAMMAR_ROWS = 10_000
_EDA = "synonym+insert+word-swap+delete"
Builder = Callable[[Context, BuildOptions], list[Example]]


@dataclass
class Built:
    kind: str
    data: DataSet
    coverage: float
    """The percentage of the source's rows that gave a row, before any limit or filter."""
    label_accuracy: Estimate | None = None
    """By the teacher, before any filter."""

    def summary(self) -> dict[str, Any]:
        labels = Counter(row.label for row in self.data.examples if row.label)
        return {
            "kind": self.kind,
            "rows": len(self.data),
            "coverage": self.coverage,
            "labels": dict(labels),
            "label_accuracy": self.label_accuracy,
        }

    def blocks(self) -> list[Block]:
        labels = "".join(f"; {n:,} {label}" for label, n in self.summary()["labels"].items())
        judged = (
            f" The teacher agrees with {figure(self.label_accuracy)}%."
            if self.label_accuracy
            else ""
        )
        return [
            Paragraph(
                f"{self.kind}: {len(self.data):,} rows{labels}. Coverage: {self.coverage:.1f}% of the source.{judged}"
            )
        ]


def _hard_by_transformer(corpus: Corpus, options: BuildOptions) -> np.ndarray:
    from unshortcut.runtime.loading import load
    from unshortcut.workflows.train import train

    rows = [Example(row.id, row.texts[-1], label=row.label) for row in corpus.data.examples]
    alone, folds = DataSet("alone", "classification", rows), folds_of(corpus, options.seed)
    wrong = np.zeros(len(rows), dtype=bool)
    for fold in np.unique(folds):
        seen, held = (
            alone.having(rows[i] for i in np.flatnonzero(side))
            for side in (folds != fold, folds == fold)
        )
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "model"
            train(
                options.model or "",
                seen,
                out,
                method="full",
                epochs=1,
                new_head=True,
                seed=options.seed,
            )
            wrong[folds == fold] = row_scores(held, load(out).predict(held)) == 0
    return np.flatnonzero(wrong)


def _filtered(kind: str, context: Context, options: BuildOptions) -> list[Example]:
    if context.relation == "qa" or (kind == "hard" and context.relation == "single"):
        raise InputError(f"{kind} is for classification{' of pairs' * (kind == 'hard')}.")
    corpus = Corpus(context.data.distinct())
    rows = (
        _hard_by_transformer(corpus, options)
        if kind == "hard" and options.model
        else FILTERS[kind](corpus, options.seed)
    )
    return [
        corpus.data.examples[i].derive(kind)
        for i in rows[: options.rows if kind == "lls" and not options.balanced else None]
    ]


def _generated(kind: str, context: Context, options: BuildOptions) -> list[Example]:
    """`a+b` runs b on the rows of a; a row that b cannot edit passes through."""
    names = kind.split("+")
    for name in names:
        if obstacle := GENERATORS[name].obstacle(context):
            raise InputError(f"{name} cannot run on {context.data.name}: {obstacle}.")
    if not GENERATORS[names[0]].needs_rows and len(names) == 1:
        return list(islice(generated(kind, context), options.rows or _GRAMMAR_ROWS))
    made = []
    for source in context.data.examples:
        rows = [source]
        for name in names:
            rows = [new for row in rows for new in GENERATORS[name].make(row, context) or [row]]
        changed = [row for row in rows if row is not source]
        made += (
            changed
            if len(names) == 1
            else [replace(row, meta=source.derive(kind).meta) for row in changed]
        )
    return made


def _stressed(kind: str, context: Context, _: BuildOptions) -> list[Example]:
    if context.relation != "entailment":
        raise InputError(f"{kind} is for entailment data.")
    return [row for source in context.data.examples for row in STRESS_TESTS[kind](source, context)]


def _neural(kind: str, context: Context, options: BuildOptions) -> list[Example]:
    from unshortcut.augment.neural import masked_substitution, paraphrase

    return (paraphrase if kind == "paraphrase" else masked_substitution)(context, options.model)


def _split(context: Context, options: BuildOptions) -> list[Example]:
    dev, rest = split(context.data, [round(options.dev_share * len(context.data))], options.seed)
    return (rest if options.side == "train" else dev).examples


def _cue(context: Context, options: BuildOptions) -> list[Example]:
    if context.relation == "qa" or not (options.word or "").strip():
        raise InputError("cue needs classification data, and --word WORD.")
    cue = Cue((options.word or "").strip())
    return [cue.balanced(row, context).derive("cue") for row in context.data.examples]


def _relabelled(context: Context, options: BuildOptions) -> list[Example]:
    from unshortcut.augment.teacher import relabelled
    from unshortcut.runtime.loading import load

    if options.teacher is None:
        raise InputError("relabel needs --teacher MODEL, such as FacebookAI/roberta-large-mnli.")
    return relabelled(context.data, load(options.teacher)).examples


BUILDERS: dict[str, Builder] = {
    **{kind: partial(_filtered, kind) for kind in FILTERS},
    **{kind: partial(_generated, kind) for kind in GENERATORS},
    **{kind: partial(_stressed, kind) for kind in STRESS_TESTS},
    **{kind: partial(_neural, kind) for kind in ("masked-lm", "paraphrase")},
    "eda": partial(_generated, _EDA),
    "cue": _cue,
    "relabel": _relabelled,
    "split": _split,
    "balance": lambda context, options: balance(context.data.examples, options.seed),
    "sample": lambda context, _: context.data.examples,
}


def builder_for(kind: str) -> Builder:
    if kind not in BUILDERS and not GENERATORS.keys() >= set(kind.split("+")):
        raise InputError(
            f"KIND is {kind!r}. Use one of {', '.join(BUILDERS)}; or join edits with +."
        )
    return BUILDERS.get(kind, partial(_generated, kind))


def build(
    kind: str, data: Data, out: str | Path | None = None, *, overwrite: bool = False, **options: Any
) -> Built:
    """Make a set of one `kind` from `data`, and write it to `out` as JSON Lines."""
    wishes, reading = split_options(options, BuildOptions, ReadOptions)
    builder = builder_for(kind)
    if wishes.filter and not wishes.teacher:
        raise InputError("--filter needs --teacher MODEL.")
    if out is not None:
        check_jsonl_name(Path(out))
        check_output_file(
            Path(out), overwrite, [data, wishes.model, wishes.teacher], holds_examples
        )
    source = read(data, reading)
    labels = source.labels
    if kind in ("masked-lm", "paraphrase"):  # Too slow to run on rows that a limit would drop.
        source = source.having(sample(source.examples, wishes.rows, wishes.seed))
    rows = builder(Context(source, labels, wishes.side, wishes.seed, wishes.rate), wishes)
    sources = {row.meta.get("source_id", row.id) for row in rows}
    coverage = (
        100.0 if None in sources else 100 * len(sources) / len({row.id for row in source.examples})
    )
    if wishes.balanced:
        share = wishes.rows and max(1, wishes.rows // max(1, len({row.label for row in rows})))
        rows = balance(rows, wishes.seed, share, ranked=kind == "lls")
    result = Built(kind, source.having(sample(rows, wishes.rows, wishes.seed), kind), coverage)
    if wishes.teacher and kind != "relabel" and rows:
        from unshortcut.augment.teacher import confirmed
        from unshortcut.runtime.loading import load

        agreed = confirmed(result.data, load(wishes.teacher))
        result.label_accuracy = share_of(len(agreed), len(result.data))
        result.data = agreed if wishes.filter else result.data
    if not len(result.data):
        raise InputError(f"{kind} gives no row from {source.name}, so nothing was written.")
    if out is not None:
        write_examples(result.data, Path(out), reading.label_names)
    return result
