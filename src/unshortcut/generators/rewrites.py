"""High-overlap pairs made from the user's own English sentences.

Each generator pairs a sentence with a rewriting of it whose meaning is known to hold or differ.
"""

import re
from itertools import combinations
from typing import NamedTuple

from unshortcut.data.example import Example
from unshortcut.data.words import plain_words
from unshortcut.generators import lexicon
from unshortcut.generators.context import Context
from unshortcut.generators.grammar import inflect
from unshortcut.generators.words import (
    FUNCTION_WORDS,
    Word,
    capitalised,
    is_negation,
    tagged,
    uncapitalised,
)

_MAX_CHARACTERS = 160
_COORDINATORS = {"and", "or", "vs", "versus", "nor", "&"}
# Exchanging the two sides of these may leave the meaning as it was.
_SYMMETRIC = re.compile(
    r"\b(differ\w*|compar\w*|same|similar\w*|between|equal\w*|alike|relat\w+|me[e]?ts?|marri\w+|"
    r"resembl\w+|match\w*|join\w*|border\w*|mean[st]?|bec[oa]mes?|with)\b",
    re.IGNORECASE,
)
# Under these, dropping a modifier need not weaken the claim.
_NOT_UPWARD = frozenset(
    """all every each any few only most if unless whether except less least fewer rarely seldom
    than too former fake alleged so-called possible potential likely supposed""".split()
)
_NOT_PASSIVE = frozenset(
    "be have do become seem get go come cost last weigh lack remain say".split()
)


class Chunk(NamedTuple):
    start: int
    end: int
    kind: str
    first: int
    """The index of its first word."""
    last: int


def _sentence(example: Example, context: Context) -> str | None:
    short = [
        text for text in example.texts if 15 <= len(text) <= _MAX_CHARACTERS and text.isascii()
    ]
    return context.random.choice(short) if short else None


def _chunks(words: list[Word]) -> list[Chunk]:
    """Runs of names or nouns, and single numbers, adjectives and verbs. Never the first word."""
    chunks: list[Chunk] = []
    for index, word in enumerate(words):
        kind = "NNP" if word.tag.startswith("NNP") else word.tag
        lower = word.text.lower()
        if not index or lower in FUNCTION_WORDS or is_negation(lower) or "'" in lower:
            continue
        if not kind.startswith(("NN", "CD", "JJ", "VB")) or not word.text[0].isalnum():
            continue
        kind = "NN" if kind == "NNS" else kind
        if chunks and chunks[-1].last == index - 1 and kind == chunks[-1].kind and kind[:2] == "NN":
            chunks[-1] = chunks[-1]._replace(end=word.end, last=index)
        else:
            chunks.append(Chunk(word.start, word.end, kind, index, index))
    return chunks


def _exchanged(text: str, a: Chunk, b: Chunk) -> str:
    parts = text[: a.start], text[b.start : b.end], text[a.end : b.start], text[a.start : a.end]
    return "".join(parts) + text[b.end :]


def _pair(
    example: Example,
    context: Context,
    name: str,
    text: str,
    pair: str,
    holds: bool,
    mutual: bool = True,
) -> list[Example]:
    if plain_words(text) == plain_words(pair):
        return []
    if mutual and context.chance(0.5):
        text, pair = pair, text
    return [example.derive(name, text=text, pair=pair, label=context.verdict(holds), target=None)]


def scramble(example: Example, context: Context) -> list[Example]:
    """Exchange two words or names of one class that play different roles: the meaning differs."""
    text = _sentence(example, context)
    if text is None:
        return []
    words = tagged(text)

    def roles_differ(a: Chunk, b: Chunk) -> bool:
        between = {word.text.lower() for word in words[a.last + 1 : b.first]}
        near = b.first - a.last <= 4
        listed = near and bool(between & {*_COORDINATORS, ",", "/"})
        symmetric = near and _SYMMETRIC.search(text[max(0, a.start - 25) : b.end])
        equated = between <= {"is", "are", "was", "were", "a", "an", "the"}
        one_word = text[a.start : a.end].rstrip("s") == text[b.start : b.end].rstrip("s")
        return not (listed or symmetric or equated or one_word)

    options = [
        (a, b)
        for a, b in combinations(_chunks(words), 2)
        if a.kind == b.kind and roles_differ(a, b)
    ]
    if not options:
        return []
    a, b = context.random.choices(
        options, [3 if a.kind in ("NNP", "CD") else 1 for a, _ in options]
    )[0]
    return _pair(example, context, "scramble", text, _exchanged(text, a, b), False)


def coordination(example: Example, context: Context) -> list[Example]:
    """Exchange the two sides of "and" or "or": the meaning holds."""
    text = _sentence(example, context)
    if text is None or re.search(r"\b(respectively|then)\b", text):
        return []
    words = tagged(text)

    def conjoined(a: Chunk, b: Chunk) -> bool:
        between = [w.text.lower() for w in words[a.last + 1 : b.first] if w.text not in ".,"]
        if len(between) == 2 and between[1] == words[a.first - 1].text.lower():
            between.pop()  # "the cat and the dog", "in France or in Spain"
        after = words[b.last + 1].tag if b.last + 1 < len(words) else "."
        # A modifier on one side only would end up with the other noun.
        lopsided = a.kind[:2] == "NN" and (
            words[a.first - 1].tag[:2] in ("JJ", "NN", "CD")
            or after[:2] in ("NN", "CD")
            or ("NN" in (a.kind, b.kind) and (a.first, b.first) != (a.last, b.last))
        )
        # In "she left the house and the dog barked", "and" joins clauses, not nouns.
        clauses = (
            after[:2] in ("VB", "MD")
            and "?" not in text
            and any(w.tag[:2] == "VB" for w in words[: a.first])
        )
        return len(between) == 1 and between[0] in _COORDINATORS and not (lopsided or clauses)

    options = [
        (a, b)
        for a, b in combinations(_chunks(words), 2)
        if a.kind[:2] == b.kind[:2] != "VB" and conjoined(a, b)
    ]
    if not options:
        return []
    swapped = _exchanged(text, *context.random.choice(options))
    return _pair(example, context, "coordination", text, swapped, True)


def fronting(example: Example, context: Context) -> list[Example]:
    """Move a closing phrase of place or time, or a closing clause, to the front: the meaning holds."""
    text = _sentence(example, context)
    closing = r"(?:in|during|after|before) (?:the )?[A-Z0-9]\w+(?: [A-Z]\w+)?|(?:if|when|because|while) [^,.?!]{8,}"
    match = text and re.fullmatch(rf"([^,.?!]{{15,}}?),? ({closing})([.?!]?)", text)
    if (
        not text
        or not match
        or re.search(
            r"\b(what|know|ask|wonder|see|tell|as|even|only|than|and|or|but|just)$",
            match[1].lower(),
        )
    ):
        return []
    moved = f"{capitalised(match[2])}, {uncapitalised(match[1])}{match[3]}"
    return _pair(example, context, "fronting", text, moved, True)


def _transitive(text: str) -> tuple[str, str, str, str] | None:
    """Subject, past-tense verb, object and the rest, where a sentence opens with just those."""
    from lemminflect import getLemma

    words = tagged(text)
    letters = {"DT": "d", "PRP$": "d", "JJ": "j", "VBD": "v", "VBN": "v", "IN": "p", ".": "."}
    shape = "".join("n" if w.tag.startswith("NN") else letters.get(w.tag, "x") for w in words)
    match = re.match(r"(d?j*n+)(v)(d?j*n+)(?=\.?$|p)", shape)
    if not match or _SYMMETRIC.search(text) or any(map(is_negation, plain_words(text))):
        return None
    subject, verb, patient = (
        text[words[match.start(g)].start : words[match.end(g) - 1].end] for g in (1, 2, 3)
    )
    lemma, rest = getLemma(verb, "VERB")[0], text[words[match.end() - 1].end :]
    if lemma in _NOT_PASSIVE or rest.startswith(" of "):
        return None
    return uncapitalised(subject), lemma, patient, rest


def argument_swap(example: Example, context: Context) -> list[Example]:
    """Exchange subject and object: the meaning differs."""
    text = _sentence(example, context)
    if text is None or (parts := _transitive(text)) is None:
        return []
    subject, verb, patient, rest = parts
    swapped = capitalised(f"{patient} {inflect(verb, 'VBD')} {subject}{rest}")
    return _pair(example, context, "argument-swap", text, swapped, False)


def passive(example: Example, context: Context) -> list[Example]:
    """The passive holds; the passive that keeps the word order does not."""
    text = _sentence(example, context)
    if text is None or (parts := _transitive(text)) is None:
        return []
    subject, verb, patient, rest = parts
    rows = []
    for name, first, second in (("passive", patient, subject), ("passive-swap", subject, patient)):
        was = "were" if tagged(first)[-1].tag in ("NNS", "NNPS") else "was"
        rewritten = capitalised(f"{first} {was} {inflect(verb, 'VBN')} by {second}{rest}")
        rows += _pair(example, context, name, text, rewritten, name == "passive")
    return rows


def _statement(text: str) -> str | None:
    """A short, plain declarative sentence, without its full stop."""
    if not re.fullmatch(r"[A-Z][\w' -]{12,70}\.", text):
        return None
    tags = [word.tag for word in tagged(text)]
    has_subject = tags[0] in ("DT", "PRP", "PRP$", "EX") or tags[0].startswith("NN")
    return uncapitalised(text[:-1]) if has_subject and {"VBD", "VBZ", "VBP"} & set(tags) else None


def embedding(example: Example, context: Context) -> list[Example]:
    """Put a sentence under an operator that commits to it, or under one that does not."""
    text = example.texts[-1]
    inner = _statement(text)
    if inner is None:
        return []
    holds, kind = context.chance(0.5), context.random.choice(["verb", "adverb", "link"])
    others = (_statement(context.random.choice(context.data.examples).texts[-1]) for _ in range(20))
    other = (
        next((found for found in others if found and found != inner), None)
        if kind == "link"
        else None
    )
    if other:
        link = context.pick(lexicon.VERIDICAL_LINKS if holds else lexicon.CONDITIONALS)
        first, second = (
            (inner, other) if context.chance(0.6) and link != "before" else (other, inner)
        )
        premise = f"{link} {first}, {second}"
    elif kind == "adverb":
        premise = f"{context.pick(lexicon.VERIDICAL_ADVERBS if holds else lexicon.HEDGES)} {inner}"
    else:
        verb = context.pick(lexicon.FACTIVE_VERBS if holds else lexicon.NON_FACTIVE_VERBS)
        premise = f"the {context.pick(lexicon.PEOPLE)} {verb} that {inner}"
    return _pair(
        example, context, "embedding", capitalised(premise) + ".", text, holds, mutual=False
    )


def modifier(example: Example, context: Context) -> list[Example]:
    """Dropping an adjective weakens a positive claim, so it follows; adding one does not."""
    text = _sentence(example, context)
    if (
        text is None
        or "?" in text
        or any(is_negation(w) or w in _NOT_UPWARD for w in plain_words(text))
    ):
        return []
    words = tagged(text)
    options = [
        (word, after)
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if before.text.lower() in ("a", "some", "two", "several") and word.tag == "JJ" and after.tag[:2] == "NN"
        and after.text[0] not in "aeiou" and word.text not in ("little", "good", "great", "other")
    ]  # fmt: skip
    if not options:
        return []
    word, after = context.random.choice(options)
    shorter = text[: word.start] + text[after.start :]
    if context.chance(0.5):
        return _pair(example, context, "modifier", text, shorter, True, mutual=False)
    return _pair(example, context, "modifier", shorter, text, False, mutual=False)
