"""Synonyms from WordNet, read by NLTK from its own data or from Debian's `wordnet-base`."""

import io
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from unshortcut.errors import InputError, import_extra
from unshortcut.generators.words import FUNCTION_WORDS, is_negation

_SYSTEM_WORDNET = Path("/usr/share/wordnet")
_LEXICOGRAPHER_FILES = 45


@cache
def _wordnet() -> Any:
    nltk = import_extra("nltk", "wordnet")
    from nltk.corpus.reader import WordNetCorpusReader

    class SystemWordNet(WordNetCorpusReader):
        """The package lacks two files that NLTK opens and synonyms do not need."""

        def open(self, file: str) -> Any:
            if file == "lexnames":
                return io.StringIO("".join(f"{i} file{i} 0\n" for i in range(_LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            return None

    if (_SYSTEM_WORDNET / "data.noun").is_file():
        nltk.data.path.append(str(_SYSTEM_WORDNET))
        with warnings.catch_warnings(action="ignore"):
            return SystemWordNet(str(_SYSTEM_WORDNET), None)
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError as error:
        raise InputError(
            "Synonyms need WordNet. Run: python -m nltk.downloader wordnet omw-1.4 "
            "(or, on Debian and Ubuntu: apt install wordnet-base)"
        ) from error
    return nltk.corpus.wordnet


@cache
def synonyms(word: str, senses: int | None = None) -> list[str]:
    """Sorted synonyms in the word's commonest `senses` senses, or in all."""
    word = word.lower()
    if len(word) < 3 or word in FUNCTION_WORDS or is_negation(word):
        return []
    names = {name for sense in _wordnet().synsets(word)[:senses] for name in sense.lemma_names()}
    own = {word, _wordnet().morphy(word)}
    return sorted(name.replace("_", " ") for name in names if name.lower() not in own)
