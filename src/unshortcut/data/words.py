"""What a word is, in any script."""

import re
from functools import lru_cache

import regex

_UNSPACED_SCRIPTS = (
    "\u0e00-\u109f"  # Thai, Lao, Tibetan, Burmese
    "\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\u1b00-\u1b7f"  # Khmer, Tai scripts, Balinese
    "\u2e80-\u312f\u31a0-\u31ff\u3400-\ua4cf"  # Han, kana, their punctuation, Bopomofo, Yi
    "\ua980-\ua9ff\uaa60-\uaadf"  # Javanese, more Burmese, Tai Viet
    "\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff9f\U00020000-\U0003ffff"  # Rare Han, wide and narrow forms
)
UNSPACED = re.compile(f"([{_UNSPACED_SCRIPTS}])")
"""A character of a script without spaces. Each counts as a word."""
SEPARATORS = regex.compile(r"[^\pL\pN\pM_']+")
"""Arrow splits a whole corpus by this pattern too, so it keeps to the syntax that both know."""
_SPACED_LETTER = rf"[^\W{_UNSPACED_SCRIPTS}]"
_INSIDE_A_WORD = rf"(?<={_SPACED_LETTER})(?={_SPACED_LETTER})"
WORD = re.compile(f"[{_UNSPACED_SCRIPTS}]|{_SPACED_LETTER}+")


def plain_words(text: str) -> list[str]:
    """In lower case, and without punctuation."""
    spaced = UNSPACED.sub(r" \1 ", text.lower().replace("’", "'"))
    return [word for piece in SEPARATORS.split(spaced) if (word := piece.strip("'"))]


is_inside_word = re.compile(_INSIDE_A_WORD).match
"""Takes a text and a position."""


@lru_cache(maxsize=256)
def whole_words(*phrases: str, ignore_case: bool = True) -> re.Pattern[str]:
    """Matches any of the phrases where it cuts no word in two. Any spacing fits."""
    body = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in phrases) or "(?!)"
    edge = f"(?!{_INSIDE_A_WORD})"
    return re.compile(f"{edge}({body}){edge}", re.IGNORECASE if ignore_case else re.NOFLAG)
