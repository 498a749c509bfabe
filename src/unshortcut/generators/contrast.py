"""Contrast sets for pairs: one edit, made in the first text, the second, both or neither.

Every text then stands once with each label, so neither text alone says anything.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from unshortcut.data.example import Example
from unshortcut.data.labels import label_key
from unshortcut.data.splitting import sample
from unshortcut.data.words import plain_words, whole_words
from unshortcut.generators.context import Context
from unshortcut.generators.edits import Edit, applied
from unshortcut.generators.terms import in_english
from unshortcut.generators.words import FUNCTION_WORDS, is_negation

_WORD = re.compile(r"\w+")
_AUXILIARY = re.compile(r"\b(?:is|was|are|were|has(?= been)|can|will)\b(?= +(\w+))")
_HOLDS = ("entailment", "paraphrase", "supports", "supported", "support")
_FAILS = ("contradiction", "refutes", "refuted", "refute")
_MOST_ROWS, _LONGEST = 20_000, 400
_STEM = 4
SET_SIZE = 4
"""Rows in one contrast set. Only together do they make each text say nothing of the label."""

Place = tuple[str, str, str]
"""The word before, the shape of the word itself, and the word after."""


def contrast_labels(context: Context) -> tuple[str, str] | None:
    """The label of a second text that follows from the first, and of one that does not."""
    keys = {label_key(label): label for label in context.labels}
    holds = next((keys[key] for key in _HOLDS if key in keys), None)
    if holds is None or context.data.has_label_lists:
        return None
    others = [label for label in context.labels if label != holds]
    # With a third label, another name or number may be merely unsupported, and not refuted.
    return holds, others[0] if len(others) == 1 else f"non-{holds}"


def contrast_fault(context: Context) -> str | None:
    unnamed = "no label is named entailment, supports or paraphrase (name it with --label-names)"
    return None if contrast_labels(context) else unnamed


def _shape(word: str) -> str:
    return f"{len(word)} digits" if word.isdigit() else "name" if word[0].isupper() else "word"


def _places(text: str) -> Iterator[tuple[str, Place]]:
    """Content words, but not the name that the text opens with, which is what it is about."""
    words = [*_WORD.findall(text), ""]
    opening = max(1, len(list(takewhile(lambda word: word[:1].isupper(), words))))
    for before, word, after in list(zip(words, words[1:], words[2:], strict=False))[opening - 1 :]:
        lower = word.lower()
        if lower not in FUNCTION_WORDS and not is_negation(lower) and (word[1:] or word.isdigit()):
            neighbours = ("a" if w == "an" else w.lower() for w in (before, after))
            yield word, (next(neighbours), _shape(word), next(neighbours))


def _substitutes(context: Context) -> dict[Place, list[str]]:
    """The words that the data itself has in each place, so that an edit keeps the grammar."""
    if "substitutes" not in context.loaded:
        seen = defaultdict(list)
        for row in sample(context.data.examples, _MOST_ROWS, 0):
            for word, place in _places(row.context):
                seen[place].append(word)
        context.loaded["substitutes"] = seen
    found: dict[Place, list[str]] = context.loaded["substitutes"]
    return found


def _replaced(text: str, old: str, new: str) -> str:
    edits = [Edit(*match.span(), new) for match in whole_words(old).finditer(text)]
    return applied(text, [in_english(text, edit) for edit in edits])


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in plain_words(text)}


def _another_word(row: Example, context: Context) -> tuple[str, str] | None:
    """Both texts, with one word that they share changed."""
    shared, stems = set(_WORD.findall(row.text)), _stems(" ".join(row.texts))
    options = []
    for word, place in _places(row.context):
        if word in shared and (seen := _substitutes(context).get(place)):
            drawn = (context.random.choice(seen) for _ in range(8))
            if new := next((own for own in drawn if own.lower()[:_STEM] not in stems), None):
                options.append((word, new))
    if not options:
        return None
    # Later words are more often what is claimed, and earlier ones its subject.
    old, new = context.random.choices(options, range(1, len(options) + 1))[0]
    return _replaced(row.text, old, new), _replaced(row.context, old, new)


def _negated(row: Example, context: Context) -> tuple[str, str] | None:
    """Both texts, with a verb that they share negated."""
    if not context.english or any(map(is_negation, plain_words(" ".join(row.texts)))):
        return None
    ours = _AUXILIARY.search(row.context)
    if not ours:
        return None

    def goes_on_alike(match: re.Match[str]) -> bool:
        return match[1] == ours[1] or {match[1], ours[1]} <= {"a", "an"}

    if not (alike := list(filter(goes_on_alike, _AUXILIARY.finditer(row.text)))):
        return None
    words = ["not", "not", "never"] if ours[0] in ("was", "were", "has") else ["not"]
    first, second = (
        applied(m.string, [Edit(m.end(), m.end(), f" {context.random.choice(words)}")])
        for m in (alike[0], ours)
    )
    return first, second


def _mended(row: Example, context: Context) -> tuple[str, str] | None:
    """For a refuted row that differs from its evidence by one word or number: the
    evidence made to agree with it, and the claim made to agree with the evidence."""
    stems = _stems(row.text)
    new = [
        (word, place) for word, place in _places(row.context) if word.lower()[:_STEM] not in stems
    ]
    if any(map(is_negation, plain_words(" ".join(row.texts)))) or len(new) != 1:
        return None
    (word, (before, shape, after)), claimed = new[0], _stems(row.context)
    rivals = {
        other
        for other, place in _places(row.text)
        if other.lower()[:_STEM] not in claimed
        and place[1] == shape
        and (shape == "4 digits" or other in _substitutes(context).get((before, shape, after), ()))
    }
    if len(rivals) != 1:
        return None
    rival = rivals.pop()
    return _replaced(row.text, rival, word), _replaced(row.context, word, rival)


def _without_negation(text: str) -> str:
    return re.sub(r"\b(is|was|are|were|has|have|will) (?:not|never)\b", r"\1", text, count=1)


def contrast_set(row: Example, context: Context) -> list[Example]:
    labels = contrast_labels(context)
    if labels is None or len(row.text) > _LONGEST:
        return []
    holds, fails = labels
    same, crossed, both = holds, fails, None
    if row.label == holds:
        both = (context.chance(0.4) and _negated(row, context)) or _another_word(row, context)
    elif label_key(row.label or "") in _FAILS and (both := _mended(row, context)):
        same, crossed = row.label or "", holds
    elif (plain := _without_negation(row.context)) != row.context or context.chance(0.3):
        # Any claim follows from itself, so the wording of false claims gets the other label too.
        row = replace(row, text=row.context, meta={**row.meta, "source_key": row.source_key})
        both = (plain, plain) if plain != row.context else _another_word(row, context)
    if not both:
        return []
    return [
        row.derive("contrast", text=text, pair=pair, label=crossed if i != j else same, target=None)
        for i, text in enumerate((row.text, both[0]))
        for j, pair in enumerate((row.context, both[1]))
    ]
