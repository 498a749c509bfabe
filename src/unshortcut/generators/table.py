"""The generators by name, where each is valid, and how to run one over a set."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from unshortcut.data.example import Example
from unshortcut.data.splitting import labels_in_turn
from unshortcut.generators import contrast, distractors, eda, grammar, neural, noise, rewrites
from unshortcut.generators.base import Generator, row_by_row
from unshortcut.generators.context import Context, Relation

_MEANING: tuple[Relation, ...] = ("entailment", "paraphrase")
_CLASSIFICATION: tuple[Relation, ...] = ("single", "pair", *_MEANING)
_QUESTIONS: tuple[Relation, ...] = ("question-answer",)
_ALL = (*_CLASSIFICATION, *_QUESTIONS)

GENERATORS = {
    "grammar": Generator(row_by_row(grammar.grammar_pairs), ("entailment",), needs_rows=False),
    "unseen-grammar": Generator(
        row_by_row(grammar.unseen_grammar_pairs), ("entailment",), needs_rows=False
    ),
    "argument-swap": Generator(row_by_row(rewrites.argument_swap), _MEANING),
    "passive": Generator(row_by_row(rewrites.passive), _MEANING),
    "embedding": Generator(row_by_row(rewrites.embedding), ("entailment",)),
    "modifier": Generator(row_by_row(rewrites.modifier), ("entailment",)),
    "coordination": Generator(row_by_row(rewrites.coordination), _MEANING),
    "fronting": Generator(row_by_row(rewrites.fronting), _MEANING),
    "scramble": Generator(row_by_row(rewrites.scramble), _MEANING),
    "low-overlap": Generator(row_by_row(eda.low_overlap), _MEANING),
    "contrast": Generator(
        row_by_row(contrast.contrast_set),
        ("pair", *_MEANING),
        english_only=False,
        label_fault=contrast.contrast_fault,
    ),
    "clause": Generator(row_by_row(noise.irrelevant_clause), ("single", *_MEANING)),
    "typo": Generator(
        row_by_row(noise.typo), _CLASSIFICATION, english_only=False, label_fault=noise.typo_fault
    ),
    "swap": Generator(
        row_by_row(noise.swap_texts), _MEANING, english_only=False, label_fault=noise.swap_fault
    ),
    "shuffle": Generator(row_by_row(noise.shuffle_words), _CLASSIFICATION, english_only=False),
    "synonym": Generator(row_by_row(eda.synonym_replacement), _ALL, english_only=False),
    "insert": Generator(row_by_row(eda.random_insertion), _ALL, english_only=False),
    "word-swap": Generator(row_by_row(eda.random_swap), _ALL, english_only=False),
    "delete": Generator(row_by_row(eda.random_deletion), _ALL, english_only=False),
    "sentence": Generator(
        row_by_row(distractors.irrelevant_sentence), _QUESTIONS, english_only=False
    ),
    "later-answer": Generator(row_by_row(distractors.later_answer), _QUESTIONS, english_only=False),
    "distractor": Generator(row_by_row(distractors.distractor), _QUESTIONS),
    "masked-lm": Generator(neural.masked_substitution, _ALL, english_only=False, batch_rows=16),
    "paraphrase": Generator(neural.paraphrase, _ALL, english_only=False, batch_rows=16),
}


def in_batches(rows: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def generated(name: str, context: Context) -> Iterator[Example]:
    """Rows from one pass over the data, or without end from a grammar. None where it is invalid."""
    generator, rows = GENERATORS[name], context.data.examples
    if generator.obstacle(context) is None:
        if context.shuffled:
            rows = context.random.sample(rows, len(rows))
            # Probes are scored by class, so the few that are drawn must hold a rare one's rows.
            rows = rows if context.side == "train" else labels_in_turn(rows)
        batches = (
            in_batches(rows, generator.batch_rows) if generator.needs_rows else repeat(rows[:1])
        )
        for batch in batches:
            yield from chain.from_iterable(generator.make(batch, context))
