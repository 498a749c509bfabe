"""The generators by name, where each is valid, and how to run one over a set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

from unshortcut.augment import distractors, eda, grammar, noise, rewrites
from unshortcut.augment.context import Context, Relation
from unshortcut.data.example import Example
from unshortcut.data.labels import label_key
from unshortcut.data.splitting import labels_in_turn

Make = Callable[[Example, Context], list[Example]]
_MEANING: tuple[Relation, ...] = ("entailment", "paraphrase")
_CLASSIFICATION: tuple[Relation, ...] = ("single", "pair", *_MEANING)
_ALL: tuple[Relation, ...] = (*_CLASSIFICATION, "qa")
_JUDGES_FORM = {"acceptable", "unacceptable", "grammatical", "ungrammatical", "correct", "fluent"}


@dataclass(frozen=True)
class Generator:
    make: Make
    relations: tuple[Relation, ...]
    """The tasks for which its label rule holds."""
    english_only: bool = True
    needs_rows: bool = True

    def obstacle(self, context: Context) -> str | None:
        """Why its labels would be wrong on this data, if they would."""
        keys = set(map(label_key, context.labels))
        if context.relation not in self.relations:
            return (
                f"its labels hold for {' or '.join(self.relations)} data, and this is {context.relation} "
                "data (name the labels entailment or paraphrase with --label-names if they are)"
            )
        if self.english_only and not context.english:
            return "it writes English, and this data is not English"
        if self.make is noise.typo and keys & _JUDGES_FORM:
            return "these labels judge the form of the text, which a typo changes"
        if (
            self.make is noise.swap_texts
            and context.relation == "entailment"
            and "contradiction" not in keys
        ):
            return "without a contradiction label, a swapped pair's label is unknown"
        return None


GENERATORS = {
    "grammar": Generator(grammar.grammar_pairs, ("entailment",), needs_rows=False),
    "unseen-grammar": Generator(grammar.unseen_grammar_pairs, ("entailment",), needs_rows=False),
    "argument-swap": Generator(rewrites.argument_swap, _MEANING),
    "passive": Generator(rewrites.passive, _MEANING),
    "embedding": Generator(rewrites.embedding, ("entailment",)),
    "modifier": Generator(rewrites.modifier, ("entailment",)),
    "coordination": Generator(rewrites.coordination, _MEANING),
    "fronting": Generator(rewrites.fronting, _MEANING),
    "scramble": Generator(rewrites.scramble, _MEANING),
    "low-overlap": Generator(eda.low_overlap, _MEANING),
    "clause": Generator(noise.irrelevant_clause, ("single", *_MEANING)),
    "typo": Generator(noise.typo, _CLASSIFICATION, english_only=False),
    "swap": Generator(noise.swap_texts, _MEANING, english_only=False),
    "shuffle": Generator(noise.shuffle_words, _CLASSIFICATION, english_only=False),
    "synonym": Generator(eda.synonym_replacement, _ALL, english_only=False),
    "insert": Generator(eda.random_insertion, _ALL, english_only=False),
    "word-swap": Generator(eda.random_swap, _ALL, english_only=False),
    "delete": Generator(eda.random_deletion, _ALL, english_only=False),
    "sentence": Generator(distractors.irrelevant_sentence, ("qa",), english_only=False),
    "later-answer": Generator(distractors.later_answer, ("qa",), english_only=False),
    "distractor": Generator(distractors.distractor, ("qa",)),
}


def generated(name: str, context: Context) -> Iterator[Example]:
    """Rows from one pass over the data, or without end from a grammar. None where it is invalid."""
    generator, rows = GENERATORS[name], context.data.examples
    if generator.obstacle(context) is None:
        if context.shuffled:
            rows = context.random.sample(rows, len(rows))
            # Probes are scored by class, so the few that are drawn must hold a rare one's rows.
            rows = rows if context.side == "train" else labels_in_turn(rows)
        for row in rows if generator.needs_rows else repeat(rows[0]):
            yield from generator.make(row, context)
