"""Sentences added to a QA context that must not change the answer."""

import re
from itertools import pairwise

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.edits import Edit, edited, is_free
from unshortcut.generators.grammar import inflect
from unshortcut.generators.words import (
    FUNCTION_WORDS,
    Word,
    capitalised,
    sentence_starts,
    tagged,
    uncapitalised,
)

_ASKING = re.compile(
    r"\b(how (?:many|much|long)|what year|who[m]?|whose|when|where|why|what|which|how)\b", re.I
)
_AUXILIARIES = frozenset(
    "is are was were has have had can could will would should may must".split()
)
_DO = {"did": "VBD", "does": "VBZ", "do": "VBP"}
_LINKS = {"when": "in", "where": "in", "why": "because of", "how": "by", "what year": "in"}
_TRIES = 60


def question_kind(question: str) -> str:
    match = _ASKING.search(question)
    return match[1].lower() if match else "other"


def answer_shape(answer: str) -> str:
    if re.search(r"\b(1\d|20)\d\ds?\b", answer):
        return "date"
    if re.search(r"\d|\b(one|two|three|four|five|six|seven|eight|nine|ten)\b", answer, re.I):
        return "number"
    return "name" if answer.removeprefix("the ")[:1].isupper() else "phrase"


def _insert(
    example: Example, context: Context, name: str, sentence: str, at: int | None = None
) -> list[Example]:
    passage = example.context
    if at is None:
        starts = [start for start in sentence_starts(passage) if is_free(example, start, start)]
        at = context.random.choice([*starts, *[len(passage)] * (1 + len(starts) // 2)])
    text = f" {sentence}" if at == len(passage) else f"{sentence} "
    return edited(example, name, [Edit(at, at, text)])


def _foreign_sentence(example: Example, context: Context) -> str | None:
    """A sentence of another passage that holds none of the answers."""
    for _ in range(_TRIES):
        passage = context.random.choice(context.data.examples).context
        start, end = context.random.choice(
            list(pairwise([*sentence_starts(passage), len(passage)]))
        )
        sentence = passage[start:end].strip()
        clashes = any(answer.text.lower() in sentence.lower() for answer in example.answers or ())
        if 0 < len(sentence) <= 300 and sentence not in example.context and not clashes:
            return sentence
    return None


def irrelevant_sentence(example: Example, context: Context) -> list[Example]:
    sentence = _foreign_sentence(example, context)
    return _insert(example, context, "sentence", sentence) if sentence else []


def later_answer(example: Example, context: Context) -> list[Example]:
    """Open the passage with two irrelevant sentences, so that the answer comes later."""
    opening = " ".join(filter(None, (_foreign_sentence(example, context) for _ in range(2))))
    return _insert(example, context, "later-answer", opening, at=0) if opening else []


def _other_word(word: Word, example: Example, context: Context) -> str | None:
    """A word of the same class from another question, which the passage does not mention."""
    if word.text.isdecimal() and len(word.text) < 10:
        return str(int(word.text) + context.random.randint(1, 12))
    for _ in range(_TRIES):
        for other in tagged(context.random.choice(context.data.examples).text)[1:]:
            if (
                other.tag == word.tag
                and other.text.lower() not in (example.context + example.text).lower()
            ):
                return other.text
    return None


def _about_something_else(example: Example, context: Context) -> str | None:
    """The question with its names and numbers, or else a content word or two, replaced."""
    question = example.text.strip()
    asking = _ASKING.search(question)
    words = [
        word
        for word in tagged(question)[1:]
        if word.text.lower() not in FUNCTION_WORDS | {"many", "much", "long"}
        and word.text[0].isalnum()
        and not (asking and word.start == asking.end() + 1)
    ]
    names = [word for word in words if word.tag.startswith(("NNP", "CD"))]
    common = [word for word in words if word.tag in ("NN", "NNS", "JJ", "JJS", "JJR")]
    draw = context.random
    chosen = draw.sample(names, draw.randint(1, len(names))) if names else []
    chosen += draw.sample(common, min(len(common), draw.randint(0, 1) + (not names)))
    for word in sorted(chosen, key=lambda word: -word.start):
        if other := _other_word(word, example, context):
            question = question[: word.start] + other + question[word.end :]
    return question if question != example.text.strip() else None


def _declarative(question: str, answer: str) -> str | None:
    """Undo wh-movement and auxiliary inversion, and put `answer` in the gap."""
    question = question.rstrip("?. ")
    asking = _ASKING.search(question)
    if asking is None:
        return None
    kind, before, rest = asking[1].lower(), question[: asking.start()], question[asking.end() :]
    words = tagged(rest)
    verb_at = next((i for i, w in enumerate(words) if w.tag.startswith(("VB", "MD"))), None)
    if verb_at is None:
        return f"{before}{answer}{rest if kind == 'how many' else ''}"
    if kind == "how many":
        answer = f"{answer} {rest[: words[verb_at].start].strip()}".strip()
    verb, tail = words[verb_at], words[verb_at + 1 :]
    auxiliary = verb.text.lower()
    inverted = (
        (auxiliary in _DO or auxiliary in _AUXILIARIES)
        and tail
        and not tail[0].tag.startswith(("VB", "RB"))
    )
    if not inverted:
        return f"{before}{answer} {rest[verb.start :]}"
    link = _LINKS.get(kind, "")
    if len(before.split()) == 1:  # "In what year did ..."
        before, link = "", before.strip().lower()
    main = next((word for word in tail[1:] if word.tag.startswith("VB")), None)
    if main is None:
        body = rest[tail[0].start :] + ("" if auxiliary in _DO else f" {auxiliary}")
    elif auxiliary in _DO:
        tensed = inflect(main.text, _DO[auxiliary]) if main.tag in ("VB", "VBP") else main.text
        body = rest[tail[0].start : main.start] + tensed + rest[main.end :]
    else:
        body = f"{rest[tail[0].start : main.start]}{auxiliary} {rest[main.start :]}"
    link = "" if body.endswith(f" {link}") else link
    return " ".join(filter(None, [before.strip(), uncapitalised(body), link, answer]))


def _false_answer(example: Example, context: Context) -> str | None:
    """Another question's answer, of the type that this question asks for."""
    wanted = answer_shape(example.answers[0].text) if example.answers else None
    fitting = None
    for _ in range(_TRIES):
        other = context.random.choice(context.data.examples)
        text = other.answers[0].text.rstrip(".") if other.answers else ""
        if (
            0 < len(text.split()) <= 4
            and answer_shape(text) == wanted
            and text not in example.context
        ):
            fitting = text
            if question_kind(other.text) == question_kind(example.text):
                break
    return fitting


def distractor(example: Example, context: Context) -> list[Example]:
    """Add a sentence that echoes the question, but answers it about something else."""
    question, answer = _about_something_else(example, context), _false_answer(example, context)
    sentence = _declarative(question, answer) if question and answer else None
    return _insert(example, context, "distractor", capitalised(sentence) + ".") if sentence else []
