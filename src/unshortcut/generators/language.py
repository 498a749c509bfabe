"""The terms and sentences of each language in `languages/`. Adding a file adds a language."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from typing import Any, NamedTuple

from unshortcut.data.words import plain_words
from unshortcut.generators.terms import Terms

_LEAST_COMMON_SHARE = 0.06


class Identity(NamedTuple):
    adjective: str
    singular: str
    plural: str


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    lists: dict[str, Any]

    def words(self, name: str) -> frozenset[str]:
        return frozenset(self.lists[name].split())

    def sentences(self, name: str) -> list[str]:
        return list(self.lists[name].strip().splitlines())

    @cached_property
    def identities(self) -> list[list[Identity]]:
        """By kind, such as religion."""
        kinds = self.lists["identities"].values()
        return [[Identity(*entry.split("/")) for entry in kind.split()] for kind in kinds]

    @cached_property
    def identity_terms(self) -> Terms:
        def forms(own: Identity) -> tuple[str, ...]:
            endings = self.lists["adjective_endings"]
            return *(own.adjective + ending for ending in endings), own.singular, own.plural

        return Terms([list(map(forms, kind)) for kind in self.identities], self.words("not_before"))

    @cached_property
    def gendered(self) -> list[tuple[str, str]]:
        """Masculine, then feminine."""
        return [tuple(pair.split("/")) for pair in self.lists["gendered"].split()]

    @cached_property
    def first_names(self) -> tuple[list[str], list[str]]:
        """Masculine, then feminine; without those that are both."""
        people = import_module(f"faker.providers.person.{self.lists['names']}").Provider
        male, female = set(people.first_names_male), set(people.first_names_female)
        return sorted(male - female), sorted(female - male)


@cache
def languages() -> list[Language]:
    paths = sorted((files(__package__) / "languages").iterdir(), key=str)
    return [
        Language(path.name.removesuffix(".toml"), tomllib.loads(path.read_text("utf-8")))
        for path in paths
        if path.name.endswith(".toml")
    ]


def language_of(texts: Sequence[str]) -> Language | None:
    """Told by its commonest words."""
    words = [word for text in texts for word in plain_words(text[:2000])]
    counts = {own: sum(map(own.words("common").__contains__, words)) for own in languages()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > _LEAST_COMMON_SHARE * len(words) else None
