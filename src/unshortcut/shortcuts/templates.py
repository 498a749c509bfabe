"""Whether a test set shares its sentence templates with training rows."""

from collections.abc import Iterable

from unshortcut.data.example import DataSet, Example
from unshortcut.data.words import plain_words
from unshortcut.generators.words import FUNCTION_WORDS

_SHARED = 0.2


def skeleton(example: Example) -> tuple[str | int, ...]:
    """Function words stay; any other word becomes the order of its first appearance."""
    order: dict[str, int] = {}
    words = [word for text in example.texts for word in [*plain_words(text), ""]]
    return tuple(
        w if not w or w in FUNCTION_WORDS else order.setdefault(w, len(order)) for w in words
    )


def sharing_templates(tests: Iterable[DataSet], training: Iterable[Example]) -> list[str]:
    """The names of the tests made by a generator that also trained, or cut to the same patterns."""
    training = list(training)
    skeletons = set(map(skeleton, training))
    generators = {row.generator for row in training} - {None}
    return [
        test.name
        for test in tests
        if sum(row.generator in generators or skeleton(row) in skeletons for row in test.examples)
        > _SHARED * len(test)
    ]
