"""Words, sentences and parts of speech."""

import re
from dataclasses import dataclass

from unshortcut.data.words import plain_words

NEGATIONS = frozenset(
    "no not never none nothing nobody nowhere neither nor cannot without hardly barely".split()
)
FUNCTION_WORDS = frozenset(
    """a an the this that these those of to in on at by for with from as into about and or but if
    is are was were be been being am do does did have has had will would can could may might must
    should i you he she it we they me him her us them my your his its our their what which who whom
    when where why how there than then so very""".split()
)
_TOKEN = re.compile(r"\w+(?:['’.-]\w+)*|[^\w\s]")
_SENTENCE_BREAK = re.compile(
    r"(?:(?<=\w\w[.!?])|(?<=[.!?][\"”)]))\s+(?=[^a-z\s])|\n+|(?<=[。！？])"
)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    tag: str
    """Penn Treebank."""
    start: int
    end: int


def content_words(text: str) -> set[str]:
    return set(plain_words(text)) - FUNCTION_WORDS


def is_negation(word: str) -> bool:
    return word in NEGATIONS or word.endswith(("n't", "n’t"))


def sentence_starts(text: str) -> list[int]:
    breaks = (match.end() for match in _SENTENCE_BREAK.finditer(text))
    return [0, *(at for at in breaks if 0 < at < len(text))]


def tagged(text: str) -> list[Word]:
    """Tags from TextBlob's bundled lexicon, which needs no download. It ignores context."""
    from textblob.en import parser

    found = list(_TOKEN.finditer(text))
    words: list[Word] = []
    for match, (token, tag) in zip(
        found, parser.find_tags([m.group() for m in found]), strict=True
    ):
        before = words[-1] if words else Word("", ".", 0, 0)
        if token[0].isupper() and before.tag != "." and tag[:2] in ("NN", "JJ", "VB"):
            tag = "NNP"
        elif tag == "NN" and (before.tag in ("MD", "PRP") and before.text.lower() != "it"):
            tag = "VB"
        elif tag in ("VB", "VBP") and before.tag in ("DT", "PRP$", "JJ"):
            tag = "NN"
        words.append(Word(token, tag, *match.span()))
    return words


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    """Lower the first letter, unless the first word is a name."""
    words = tagged(text.split(" ", 1)[0])
    if not words or words[0].tag.startswith("NNP") or re.match(r"I\b|[A-Z]{2}", text):
        return text
    return text[:1].lower() + text[1:]
