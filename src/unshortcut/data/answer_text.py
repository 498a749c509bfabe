"""An answer's words: by SQuAD's official rules, and by characters in scripts without spaces."""

import re
import string
import unicodedata
from collections import Counter

from unshortcut.data.example import Answer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_UNSPACED_SCRIPTS = (
    "\u0e00-\u109f"  # Thai, Lao, Tibetan, Burmese
    "\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\u1b00-\u1b7f"  # Khmer, Tai scripts, Balinese
    "\u2e80-\u312f\u31a0-\u31ff\u3400-\ua4cf"  # Han, kana, their punctuation, Bopomofo, Yi
    "\ua980-\ua9ff\uaa60-\uaadf"  # Javanese, more Burmese, Tai Viet
    "\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff9f\U00020000-\U0003ffff"  # Rare Han, wide and narrow forms
)
UNSPACED = re.compile(f"[{_UNSPACED_SCRIPTS}]")
_CHARACTER_OR_WORD = re.compile(rf"[{_UNSPACED_SCRIPTS}]|[^\s{_UNSPACED_SCRIPTS}]+")
_SPACED_LETTER = re.compile(rf"[^\W{_UNSPACED_SCRIPTS}]")


def answer_words(text: str) -> tuple[str, ...]:
    if not UNSPACED.search(text):
        plain = text.lower().translate(_NO_PUNCTUATION)
        return tuple(re.sub(r"\b(a|an|the)\b", " ", plain).split())
    # Latin words and numbers stay whole. A lone "a" is a name here, as in 维生素A, not an article.
    plain = unicodedata.normalize("NFKC", text).lower().translate(_NO_PUNCTUATION)
    plain = "".join(" " if unicodedata.category(c)[0] in "PC" else c for c in plain)
    return tuple(_CHARACTER_OR_WORD.findall(plain))


def word_f1(predicted: tuple[str, ...], gold: tuple[str, ...]) -> float:
    if not predicted or not gold:
        return float(predicted == gold)
    return 2 * (Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold))


def mentions(text: str, context: str, flags: re.RegexFlag = re.NOFLAG) -> list[Answer]:
    """Each place where `text` stands as whole words. Without spaces, a word may end anywhere."""

    def runs_on(edge: int, beside: int) -> bool:
        is_letter = beside >= 0 and _SPACED_LETTER.match(context, beside)
        return bool(is_letter) and not UNSPACED.match(context, edge)

    spans = (match.span(1) for match in re.finditer(f"(?=({re.escape(text)}))", context, flags))
    return [
        Answer(context[start:end], start)
        for start, end in spans
        if not runs_on(start, start - 1) and not runs_on(end - 1, end)
    ]
