"""The kinds of set that `build` makes."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from unshortcut.backends.table import load
from unshortcut.commands.build.options import BuildOptions
from unshortcut.data.example import DataSet, Example
from unshortcut.data.splitting import balance, split
from unshortcut.errors import InputError
from unshortcut.evaluation.results import row_scores
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.generators.stress import STRESS_TESTS
from unshortcut.generators.table import GENERATORS, generated, in_batches
from unshortcut.generators.teacher import relabelled
from unshortcut.options import refuse_unused
from unshortcut.progress import Progress
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.filters import FILTERS
from unshortcut.shortcuts.linear import folds_of

_GRAMMAR_ROWS = 10_000
_EDA = "synonym+insert+word-swap+delete"
Builder = Callable[[Context, BuildOptions], list[Example]]


def _hard_by_transformer(corpus: Corpus, options: BuildOptions) -> np.ndarray:
    from unshortcut.commands.train import train  # Imported late, as no other kind needs torch.

    rows = [Example(row.id, row.texts[-1], label=row.label) for row in corpus.data.examples]
    alone, folds = DataSet("alone", rows), folds_of(corpus, options.seed)
    wrong = np.zeros(len(rows), dtype=bool)
    for fold in np.unique(folds):
        seen, held = (
            alone.having(rows[i] for i in np.flatnonzero(side))
            for side in (folds != fold, folds == fold)
        )
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "model"
            train(
                options.model, seen, out, method="full", epochs=1, new_head=True, seed=options.seed
            )
            wrong[folds == fold] = row_scores(held, load(out).predict(held)) == 0
    return np.flatnonzero(wrong)


def _filtered(kind: str, context: Context, options: BuildOptions) -> list[Example]:
    if context.data.has_answers or (kind == "hard" and context.relation == "single"):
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
    made: list[Example] = []
    progress = Progress(kind, len(context.data))
    for sources in in_batches(context.data.examples, max(GENERATORS[n].batch_rows for n in names)):
        descendants = [[source] for source in sources]
        for name in names:
            new = iter(GENERATORS[name].make(list(chain(*descendants)), context))
            descendants = [
                [each for row in rows for each in next(new) or [row]] for rows in descendants
            ]
        for source, rows in zip(sources, descendants, strict=True):
            changed = [row for row in rows if row is not source]
            made += (
                [replace(row, meta=source.derive(kind).meta) for row in changed]
                if names[1:]
                else changed
            )
        progress.advance(len(sources))
    return made


def _stressed(kind: str, context: Context, _: BuildOptions) -> list[Example]:
    if context.relation != "entailment":
        raise InputError(f"{kind} is for entailment data.")
    return [row for source in context.data.examples for row in STRESS_TESTS[kind](source, context)]


def _split(context: Context, options: BuildOptions) -> list[Example]:
    dev, rest = split(context.data, [round(options.dev_share * len(context.data))], options.seed)
    return (rest if options.side == "train" else dev).examples


def _cue(context: Context, options: BuildOptions) -> list[Example]:
    if context.data.has_answers or not (options.word or "").strip():
        raise InputError("cue needs classification data, and --word WORD.")
    cue = Cue((options.word or "").strip())
    return [cue.balanced(row, context).derive("cue") for row in context.data.examples]


def _relabelled(context: Context, options: BuildOptions) -> list[Example]:
    if options.teacher is None:
        raise InputError("relabel needs --teacher MODEL, such as FacebookAI/roberta-large-mnli.")
    return relabelled(context.data, load(options.teacher)).examples


BUILDERS: dict[str, Builder] = {
    **{kind: partial(_filtered, kind) for kind in FILTERS},
    **{kind: partial(_generated, kind) for kind in GENERATORS},
    **{kind: partial(_stressed, kind) for kind in STRESS_TESTS},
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


def needs_language_model(kind: str) -> bool:
    return not {"masked-lm", "paraphrase"}.isdisjoint(kind.split("+"))


def check_options(kind: str, options: BuildOptions) -> None:
    """Refuse an unknown kind, and the options that a known one would ignore."""
    builder_for(kind)
    parts = set((_EDA if kind == "eda" else kind).split("+"))
    users = {
        "word": ["cue"],
        "dev_share": ["split"],
        "model": ["hard", "masked-lm", "paraphrase"],
        "device": ["masked-lm", "paraphrase"],
        "rate": [*_EDA.split("+"), "masked-lm"],
    }
    for name, kinds in users.items():
        if parts.isdisjoint(kinds):
            refuse_unused(options, f"the kind {' or '.join(kinds)}", name)
    if parts.isdisjoint([*GENERATORS, *STRESS_TESTS, "cue", "split"]):
        refuse_unused(options, "split or a generator", "side")
    if options.filter and not options.teacher:
        raise InputError("--filter needs --teacher MODEL.")
