"""Telling the gender of a text's words, and turning it round: pronouns, nouns and first names."""

import re
from functools import cache

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.language import Language
from unshortcut.generators.terms import in_case_of, with_texts
from unshortcut.generators.words import FUNCTION_WORDS

_WORD = re.compile(r"\w+(?:['’](?:d|ll)\b)?")
_NEXT_WORD = re.compile(r" +(\w+)")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Herr|Frau)\.? $")
# After these, a first name is part of a place or an institution.
_NOT_A_PERSON = re.compile(r"(?:\b(?:St\.?|Saint|San|Santa|of|in|at|the)) $")


@cache
def counterparts(language: Language) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """For the masculine words, then the feminine ones."""
    sides: tuple[dict[str, list[str]], dict[str, list[str]]] = {}, {}
    for male, female in language.gendered:
        sides[0].setdefault(male, []).append(female)
        sides[1].setdefault(female, []).append(male)
    return sides


@cache
def _sides_of_names(language: Language) -> dict[str, int]:
    dates = " ".join(language.lists["calendar"]).split()
    sides = enumerate(language.first_names)
    return {name: side for side, names in sides for name in names if name not in dates}


def lean(row: Example, language: Language) -> int:
    """Feminine words less masculine ones."""
    male, female = counterparts(language)
    words = _WORD.findall(" ".join(row.texts).lower())
    return sum((word in female) - (word in male) for word in words)


def other_gender(row: Example, context: Context) -> Example:
    language = context.language
    if language is None:
        return row
    (male, female), sides = counterparts(language), _sides_of_names(language)
    names: dict[str, str] = {}

    def turned(match: re.Match[str]) -> str:
        word, text = match[0], match.string

        if options := male.get(key := word.lower().replace("’", "'")) or female.get(key):
            if word in ("MS", "MR", "ms"):  # A degree, a scan and a unit.
                return word
            after = _NEXT_WORD.match(text, match.end())
            before_a_noun = after and after[1].lower() not in FUNCTION_WORDS - {"very"}
            return in_case_of(word, options[0 if before_a_noun else -1])
        is_surname = _TITLE.search(text, max(0, match.start() - 6), match.start()) and not re.match(
            " [A-Z]", text[match.end() : match.end() + 2]
        )
        is_place = _NOT_A_PERSON.search(text, max(0, match.start() - 7), match.start())
        if word in sides and not (is_surname or is_place):
            return names.setdefault(
                word, context.random.choice(language.first_names[1 - sides[word]])
            )
        return word

    return with_texts(row, lambda text: _WORD.sub(turned, text))
