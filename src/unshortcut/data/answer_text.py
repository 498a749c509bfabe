"""An answer's words: by SQuAD's official rules, and by characters in scripts without spaces."""

import re
import string
import unicodedata
from collections import Counter

from unshortcut.data.example import Answer
from unshortcut.data.words import UNSPACED, whole_words

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_words(text: str) -> tuple[str, ...]:
    if not UNSPACED.search(text):
        plain = text.lower().translate(_NO_PUNCTUATION)
        return tuple(re.sub(r"\b(a|an|the)\b", " ", plain).split())
    # Latin words and numbers stay whole. A lone "a" is a name here, as in 维生素A, not an article.
    plain = unicodedata.normalize("NFKC", text).lower().translate(_NO_PUNCTUATION)
    plain = "".join(" " if unicodedata.category(c)[0] in "PC" else c for c in plain)
    return tuple(UNSPACED.sub(r" \1 ", plain).split())


def word_f1(predicted: tuple[str, ...], gold: tuple[str, ...]) -> float:
    if not predicted or not gold:
        return float(predicted == gold)
    return 2 * (Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold))


def mentions(text: str, context: str, ignore_case: bool = False) -> list[Answer]:
    """Each place where `text` stands as whole words."""
    found = whole_words(text, ignore_case=ignore_case).finditer(context)
    return [Answer(match[0], match.start()) for match in found]
