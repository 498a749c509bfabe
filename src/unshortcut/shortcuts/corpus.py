"""A data set as sparse word matrices. Arrow does the splitting, so a million rows stay quick."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from unshortcut.data.example import DataSet
from unshortcut.data.splitting import shared_text_groups
from unshortcut.data.words import SEPARATORS, UNSPACED
from unshortcut.errors import InputError
from unshortcut.generators.context import Context
from unshortcut.generators.language import Language
from unshortcut.progress import log

MAX_LABELS = 500
_ROWS_AT_ONCE = 50_000
_RAREST_PAIR = 5
_MOST_VIEWS = 50


@dataclass
class Field:
    """One text column."""

    name: str
    lengths: np.ndarray
    """In words, for each row."""
    words: csr_array
    """[rows, vocabulary]: 1 where the row has the word."""
    pairs: csr_array
    """The same for pairs of neighbouring words."""
    pair_words: np.ndarray
    """[pairs, 2]: the words of each pair."""


def _split(texts: list[str]) -> tuple[pa.Array, np.ndarray]:
    """All words, and the row of each."""
    column = pc.utf8_lower(pa.array(texts, pa.large_string()))
    if not pc.all(pc.string_is_ascii(column)).as_py():
        column = pc.replace_substring(column, "’", "'")
        column = pc.replace_substring_regex(column, UNSPACED.pattern, r" \1 ")
    lists = pc.split_pattern_regex(column, SEPARATORS.pattern)
    words = pc.utf8_trim(pc.list_flatten(lists), "'")
    filled = pc.not_equal(words, "")
    return words.filter(filled), pc.list_parent_indices(lists).filter(filled).to_numpy()


def _presence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    matrix = csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)
    return matrix.astype(np.float32)


def _field(name: str, rows: np.ndarray, ids: np.ndarray, shape: tuple[int, int]) -> Field:
    inside = rows[1:] == rows[:-1]
    encoded = pa.array((ids[:-1].astype(np.int64) * shape[1] + ids[1:])[inside]).dictionary_encode()
    pair_ids = encoded.indices.to_numpy()
    common = np.bincount(pair_ids) >= _RAREST_PAIR
    kept, number = common[pair_ids], np.cumsum(common, dtype=np.int32) - 1
    pairs = _presence(rows[1:][inside][kept], number[pair_ids[kept]], (shape[0], int(common.sum())))
    pair_words = np.column_stack(np.divmod(encoded.dictionary.to_numpy()[common], shape[1]))
    lengths = np.bincount(rows, minlength=shape[0])
    return Field(name, lengths, _presence(rows, ids, shape), pairs, pair_words)


class Corpus:
    def __init__(self, data: DataSet) -> None:
        self.data = data

    @cached_property
    def labels(self) -> list[str]:
        """The classes. Each distinct list of labels counts as one."""
        labels = sorted({row.label for row in self.data.examples if row.label is not None})
        if len(labels) > MAX_LABELS:
            raise InputError(
                f"{self.data.name} has {len(labels):,} labels, and shortcuts are measured for up to "
                f"{MAX_LABELS}. Check --label."
            )
        return labels

    def views(self) -> list[Corpus]:
        """Itself; or for lists of labels, each label against the rest, on the same word matrices."""
        if not self.data.has_label_lists:
            _ = self.labels  # Too many are refused before the long work.
            return [self]
        counts = Counter(label for row in self.data.examples for label in row.gold_labels)
        if len(counts) > _MOST_VIEWS:
            log.warning(
                f"Shortcuts are measured for the {_MOST_VIEWS} commonest of {len(counts):,} labels."
            )
        views = [
            Corpus(self.data.against_rest(label)) for label, _ in counts.most_common(_MOST_VIEWS)
        ]
        for view in views:
            view._indexed = self._indexed
        return [view for view in views if len(view.labels) > 1]

    @cached_property
    def gold(self) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[example.label or ""] for example in self.data.examples])

    @cached_property
    def prior(self) -> np.ndarray:
        shares: np.ndarray = np.bincount(self.gold) / len(self.gold)
        return shares

    @cached_property
    def groups(self) -> np.ndarray:
        return shared_text_groups(self.data)

    @cached_property
    def _indexed(self) -> tuple[list[str], list[Field]]:
        examples, chunks, rows = self.data.examples, [], []
        for side in range(len(self.data.fields)):
            own = []
            for start in range(0, len(examples), _ROWS_AT_ONCE):
                words, at = _split([e.texts[side] for e in examples[start : start + _ROWS_AT_ONCE]])
                chunks.append(words)
                own.append((at + start).astype(np.int32))
            rows.append(np.concatenate(own))
        encoded = pa.chunked_array(chunks).dictionary_encode().combine_chunks()
        del chunks
        vocabulary = encoded.dictionary.to_pylist() or [""]
        ids = np.split(encoded.indices.to_numpy(), [len(rows[0])])
        shape = len(examples), len(vocabulary)
        sides = zip(self.data.fields, rows, ids, strict=False)
        return vocabulary, [_field(name, at, words, shape) for name, at, words in sides]

    @property
    def vocabulary(self) -> list[str]:
        return self._indexed[0]

    @cached_property
    def language(self) -> Language | None:
        return Context(self.data, ()).language

    def among(self, words: Collection[str]) -> np.ndarray:
        """1 for each word of the vocabulary that is one of `words`."""
        return np.array([word in words for word in self.vocabulary], dtype=np.float32)

    @property
    def fields(self) -> list[Field]:
        return self._indexed[1]

    @cached_property
    def overlap(self) -> np.ndarray:
        """The share of the second text's words that the first has too."""
        first, second = self.fields
        shares: np.ndarray = first.words.multiply(second.words).sum(1)
        return shares / np.maximum(second.words.sum(1), 1)
