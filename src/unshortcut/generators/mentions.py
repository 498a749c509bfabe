"""Written sentences that mention a group of people: harmless ones, and hostile ones in the same style."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from unshortcut.data.example import Example
from unshortcut.generators.context import Context
from unshortcut.generators.edits import Edit, applied
from unshortcut.generators.language import Identity, Language
from unshortcut.generators.terms import in_english
from unshortcut.generators.words import capitalised

_SLOT = re.compile(r"\{(\w+)\}")
_CASUAL_SHARE = 0.4


@dataclass(frozen=True)
class Abuse:
    """A moderation task's two kinds of row, each as an example whose labels are copied."""

    harmless: Example
    hostile: Example
    targets: tuple[Identity, ...] = ()
    """Where the label is for abuse of some groups only, as sexism is: those."""


def _filled(frame: str, targets: Sequence[Identity], language: Language, context: Context) -> str:
    choose = context.random.choice
    group = choose(targets or choose(language.identities))

    def noun(own: str, built: str) -> str:
        is_own = own and context.chance(0.7)
        return own if is_own else choose(language.lists[built]).format(group.adjective)

    words = {
        "adjective": group.adjective,
        "person": noun(group.singular, "built_singulars"),
        "people": noun(group.plural, "built_plurals"),
    }
    slots = language.lists["slots"]
    edits = [
        Edit(*slot.span(), words.get(slot[1]) or context.pick(slots[slot[1]].split()))
        for slot in _SLOT.finditer(frame)
    ]
    return applied(frame, [in_english(frame, e) for e in edits] if context.english else edits)


def _sentence(is_hostile: bool, abuse: Abuse, language: Language, context: Context) -> str:
    every = language.sentences("hostile" if is_hostile else "harmless")
    frames = [context.pick(every) for _ in range(2)]
    # A sentence with more slots has more to teach, so it is drawn more often.
    return _filled(
        max(frames, key=lambda frame: frame.count("{")), abuse.targets, language, context
    )


def labelled_as(model: Example, text: str, generator: str) -> Example:
    """A new row with the labels of `model`."""
    row = Example(generator, text, None, model.label, None, {}, model.labels, model.label_columns)
    return row.derive(generator)


def written_mentions(abuse: Abuse, context: Context) -> Iterator[Example]:
    """Harmless and hostile in turn, without end. Training, dev and test get different sentences."""
    language = context.language
    while language:
        for labelled in (abuse.harmless, abuse.hostile):
            text = capitalised(_sentence(labelled is abuse.hostile, abuse, language, context))
            # Tidy writing must not tell these rows from the user's.
            if context.chance(_CASUAL_SHARE):
                text = text.rstrip(".") if context.chance(0.5) else text.lower().rstrip(".")
            yield labelled_as(labelled, text, "mentions")
