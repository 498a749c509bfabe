"""Easy Data Augmentation (Wei and Zou 2019), for classification and around QA answers."""

import re

from unshortcut.data.example import Example
from unshortcut.data.labels import label_key
from unshortcut.data.words import plain_words
from unshortcut.generators.context import Context
from unshortcut.generators.edits import Edit, edited, free_words, is_free
from unshortcut.generators.synonyms import synonyms

_LETTERS = re.compile(r"[^\w\s]*([A-Za-z]+)[^\w\s]*")


def some[T](options: list[T], example: Example, context: Context, times: int = 1) -> list[T]:
    """As many options as the rate asks of this text: at least one, unless the rate is 0."""
    wanted = max(1, round(context.rate * len(example.texts[-1].split()))) if context.rate else 0
    return context.random.sample(options, min(wanted * times, len(options)))


def letter_words(example: Example) -> list[re.Match[str]]:
    """Free words of letters alone; group 1 leaves out the punctuation around each."""
    found = (_LETTERS.fullmatch(word.string, *word.span()) for word in free_words(example))
    return [word for word in found if word]


def synonym_replacement(example: Example, context: Context) -> list[Example]:
    words = some([word for word in letter_words(example) if synonyms(word[1])], example, context)
    edits = [Edit(*word.span(1), context.random.choice(synonyms(word[1]))) for word in words]
    return edited(example, "synonym", edits)


def random_insertion(example: Example, context: Context) -> list[Example]:
    sources = [word[1] for word in letter_words(example) if synonyms(word[1])]
    places = some(free_words(example), example, context) if sources else []
    choose = context.random.choice
    edits = [Edit(at.start(), at.start(), choose(synonyms(choose(sources))) + " ") for at in places]
    return edited(example, "insert", edits)


def random_swap(example: Example, context: Context) -> list[Example]:
    words = some(free_words(example), example, context, times=2)
    pairs = list(zip(words[::2], words[1::2], strict=False))
    edits = [Edit(*a.span(), b.group()) for pair in pairs for a, b in (pair, pair[::-1])]
    return edited(example, "word-swap", edits)


def random_deletion(example: Example, context: Context) -> list[Example]:
    words, text = free_words(example), example.texts[-1]
    edits = []
    for word in some(words, example, context)[: len(text.split()) - 1]:
        spaced = text.startswith(" ", word.end()) and is_free(example, word.start(), word.end() + 1)
        edits.append(Edit(word.start(), word.end() + spaced, ""))
    return edited(example, "delete", edits)


def low_overlap(example: Example, context: Context) -> list[Example]:
    """A positive pair, with the words that its texts share put into other words."""
    if label_key(example.label or "") != context.relation:
        return []
    shared = set(plain_words(example.text))
    edits = [
        Edit(*word.span(1), context.random.choice(options))
        for word in letter_words(example)
        # Names stay, and only the commonest sense counts: others would change the meaning.
        if word[1] in shared and (options := synonyms(word[1], senses=1))
    ]
    return edited(example, "low-overlap", edits)
