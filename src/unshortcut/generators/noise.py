"""Changes that should leave a prediction alone, or change it in a known way."""

import re

from unshortcut.data.example import Example
from unshortcut.data.labels import label_key
from unshortcut.generators import lexicon
from unshortcut.generators.context import Context
from unshortcut.generators.words import capitalised, is_negation

_FIELDS = ("text", "pair")
_JUDGES_FORM = {"acceptable", "unacceptable", "grammatical", "ungrammatical", "correct", "fluent"}


def _with_clause(text: str, clause: str, style: float) -> str:
    body = text.rstrip(". ")
    if style < 0.1:
        return f"{capitalised(clause)}. {text}"
    if style < 0.3 or body.endswith(("?", "!")):
        return f"{text if text.endswith(('.', '?', '!')) else text + '.'} {capitalised(clause)}."
    link = " and " if style < 0.75 else ", and " if style < 0.9 else "; "
    return body + link + clause + text[len(body) :]


def irrelevant_clause(example: Example, context: Context) -> list[Example]:
    """Add something that is true anyway."""
    if context.relation == "entailment":
        fields = ["pair"] if context.chance(0.75) else ["text"]
    else:  # A paraphrase stays one only if both texts gain the same clause.
        fields = list(_FIELDS[: len(example.texts)])
    texts = {name: getattr(example, name) for name in fields}
    for _ in range(context.random.randint(1, 4) if fields == ["text"] else 1):
        clause, style = context.pick(lexicon.TRUE_CLAUSES), context.random.random()
        texts = {name: _with_clause(text, clause, style) for name, text in texts.items()}
    return [example.derive("clause", **texts)]


def _misspelt(word: str, context: Context) -> str:
    at = context.random.randrange(1, len(word) - 1)
    return context.random.choice(
        [
            word[:at] + word[at + 1] + word[at] + word[at + 2 :],
            word[:at] + word[at + 1 :],
            word[:at] + word[at] + word[at:],
            word[:at] + context.random.choice(word) + word[at + 1 :],
        ]
    )


def typo(example: Example, context: Context) -> list[Example]:
    """Swap, drop, double or replace a letter, in one word of about every 30."""
    name = context.random.choice(_FIELDS[: len(example.texts)])
    text = original = getattr(example, name)
    words = [
        w
        for w in re.finditer(r"\b[^\W\d_]{4,20}\b", text)
        if w[0] == w[0].lower() and not is_negation(w[0])
    ]
    chosen = context.random.sample(words, min(len(words), 1 + len(text.split()) // 30))
    for word in sorted(chosen, key=lambda word: -word.start()):
        text = text[: word.start()] + _misspelt(word[0], context) + text[word.end() :]
    return [example.derive("typo", **{name: text})] if text != original else []


def swap_texts(example: Example, context: Context) -> list[Example]:
    """Paraphrase and contradiction are symmetric; nothing else reverses into a contradiction."""
    label = example.label
    if context.relation == "entailment":
        if label_key(label or "") in ("entailment", "neutral"):
            label = "non-contradiction"
        elif label_key(label or "") not in ("contradiction", "non_contradiction"):
            return []
    return [example.derive("swap", text=example.pair, pair=example.text, label=label)]


def shuffle_words(example: Example, context: Context) -> list[Example]:
    """Destroys the meaning: a model that keeps its answer is reading a bag of words."""
    words = example.texts[-1].split()
    shuffled = context.random.sample(words, len(words))
    name = _FIELDS[len(example.texts) - 1]
    return [example.derive("shuffle", **{name: " ".join(shuffled)})] if shuffled != words else []


def typo_fault(context: Context) -> str | None:
    judges_form = _JUDGES_FORM & set(map(label_key, context.labels))
    return "these labels judge the form of the text, which a typo changes" if judges_form else None


def swap_fault(context: Context) -> str | None:
    if context.relation == "entailment" and "contradiction" not in map(label_key, context.labels):
        return "without a contradiction label, a swapped pair's label is unknown"
    return None
