"""Terms that can stand for each other, and swapping them alike in all texts of a row."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from unshortcut.data.example import Example
from unshortcut.data.words import WORD, is_inside_word
from unshortcut.generators.edits import Edit, applied

_ARTICLE = re.compile(r"\b([Aa])n? $")
_VOWEL_SOUND = re.compile(r"(?i:(?!eu|uni|uk|one)[aeiou])|[FHLMNRSX][A-Z]")


class Mention(NamedTuple):
    start: int
    end: int
    kind: int
    member: int
    form: int


def in_case_of(written: str, word: str) -> str:
    if len(written) > 1 and written.isupper() and written.isalpha():
        return word.upper()
    return word[:1].upper() + word[1:] if written[:1].isupper() else word


def in_english(text: str, edit: Edit) -> Edit:
    """The edit, reaching back over "a" or "an" to make it fit the new word."""
    if not (article := _ARTICLE.search(text, max(0, edit.start - 3), edit.start)):
        return edit
    fitting = article[1] + "n" * bool(_VOWEL_SOUND.match(edit.text))
    return Edit(article.start(), edit.end, f"{fitting} {edit.text}")


def with_texts(row: Example, change: Callable[[str], str]) -> Example:
    return replace(row, text=change(row.text), pair=row.pair and change(row.pair))


class Terms:
    def __init__(
        self,
        kinds: Sequence[Sequence[tuple[str, ...]]],
        not_before: Collection[str] = (),
        match_case: bool = False,
    ) -> None:
        """Each kind lists its members, and each member its forms, in one order; "" where it lacks one."""
        self.kinds, self._not_before = kinds, not_before
        self._key = str if match_case else str.lower
        self._by_first_word = defaultdict(list)
        for kind, members in enumerate(kinds):
            for member, forms in enumerate(members):
                for form, term in enumerate(map(self._key, forms)):
                    if first := WORD.search(term):
                        self._by_first_word[first[0]].append(
                            (term, first.start(), kind, member, form)
                        )
        for entries in self._by_first_word.values():
            entries.sort(key=lambda entry: -len(entry[0]))

    @property
    def words(self) -> frozenset[str]:
        return frozenset(map(str.lower, self._by_first_word))

    def found(self, text: str) -> Iterator[Mention]:
        end = 0
        for word in WORD.finditer(text):
            for term, offset, *place in self._by_first_word.get(self._key(word[0]), ()):
                start = word.start() - offset
                stop = start + len(term)
                if start < end or self._key(text[start:stop]) != term or is_inside_word(text, stop):
                    continue
                after = WORD.match(text, stop + 1)
                if not (after and after[0].lower() in self._not_before):
                    end = stop
                    yield Mention(start, stop, *place)

    def in_row(self, row: Example) -> list[Mention]:
        return [mention for text in row.texts for mention in self.found(text)]

    def hidden(self, row: Example) -> Example:
        """With one and the same word in place of every term."""
        return with_texts(row, lambda t: applied(t, [Edit(*m[:2], "other") for m in self.found(t)]))

    def swapped(
        self, row: Example, random: Random, english: bool, may_stay: bool = False
    ) -> Example:
        """Each member becomes one other of its kind wherever it stands, and no two become one.

        With `may_stay` it is drawn from its whole kind, so that it says nothing of what stood there.
        """
        forms = defaultdict(set)
        for mention in self.in_row(row):
            forms[mention.kind, mention.member].add(mention.form)
        taken, chosen = set() if may_stay else set(forms), {}
        for (kind, member), needed in forms.items():
            members = self.kinds[kind]
            tried = random.sample(range(len(members)), min(len(members), 20))
            fitting = (n for n in tried if all(members[n][form] for form in needed))
            other = next((n for n in fitting if (kind, n) not in taken), member)
            taken.add((kind, other))
            chosen[kind, member] = members[other]

        def change(text: str) -> str:
            edits = [
                Edit(start, end, in_case_of(text[start:end], chosen[kind, member][form]))
                for start, end, kind, member, form in self.found(text)
            ]
            return applied(text, [in_english(text, edit) for edit in edits] if english else edits)

        return with_texts(row, change)
