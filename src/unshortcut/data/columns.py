"""Which column is which."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any

from unshortcut.data.example import UNLABELLED, clean_label
from unshortcut.data.options import ReadOptions
from unshortcut.data.words import UNSPACED
from unshortcut.errors import InputError

_PAIRS = [
    ("premise", "hypothesis"), ("prem", "hypo"), ("sentence1", "sentence2"),
    ("question1", "question2"), ("text1", "text2"), ("texta", "textb"), ("text", "textpair"),
    ("text", "pair"), ("sentencea", "sentenceb"), ("1string", "2string"), ("question", "context"),
    ("question", "passage"), ("question", "sentence"), ("query", "passage"), ("evidence", "claim"),
]  # fmt: skip
_TEXTS = [
    "text", "sentence", "review", "reviewtext", "comment", "commenttext", "content", "body",
    "message", "tweet", "utterance", "document", "description", "question", "query",
]  # fmt: skip
_SURE_LABELS = ["goldlabel", "label", "labels"]
_LIKELY_LABELS = [
    "isduplicate", "sentiment", "class", "category", "target", "quality", "intent", "topic",
]  # fmt: skip
_ANSWERS = ["answers", "answer", "answertext", "answerstext"]
FLAGS: dict[str, bool | None] = {
    **dict.fromkeys(["1", "true"], True),
    **dict.fromkeys(["0", "false"], False),
    **dict.fromkeys([UNLABELLED, "none", "nan", "na", "n/a", "null", "-1"]),
}
"""What a cell of a label's own column may hold. None: the row was not judged for that label."""
_IDS = ["id", "qid", "idx", "uid"]
_SECOND_TEXT = re.compile(
    r"(hypothesis|premise|claim|evidence|answer|response|reply|passage|paragraph|context|question"
    r"|query|prompt|headline|paraphrase)s?(text)?|(text|sentence|sent|question)(\d|[ab]|pair)"
)
_ABOUT_THE_ROW = re.compile(
    r"title|^notes?$|comments|explanation|rationale|reason|label|author|user|name|source|date|time"
    r"|location|address|categor|tags|keywords|template|parse|clean|processed|token"
)


def flag_key(cell: object) -> str:
    return clean_label(cell).lower()


def column_key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass(frozen=True)
class Columns:
    text: str
    pair: str | None
    label: str | None
    answer: str | None
    id: str | None
    has_context: bool = False
    """Whether `pair` is a passage to find answers in."""
    flags: tuple[str, ...] = ()
    """One 0/1 column for each label, in place of `label`."""

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)


def count_known(cells: Iterable[object], options: ReadOptions) -> int:
    """How many cells name a column that we read. Tells a header from a title."""
    named = [options.text, options.pair, options.label, options.answer]
    known = {*_TEXTS, *_SURE_LABELS, *_LIKELY_LABELS, *_ANSWERS, *_IDS, "predicted"}
    known |= {name for pair in _PAIRS for name in pair} | {column_key(n) for n in named if n}
    known |= set(map(column_key, (options.label or "").split(","))) - {""}
    known |= {column_key(n.partition(".")[0]) for n in named if n}
    return len(known & {column_key(cell) for cell in cells})


def find_column(names: Sequence[str], wanted: str, where: str) -> str:
    matches = [name for name in names if column_key(name) == column_key(wanted)]
    if wanted in names:
        return wanted
    if len(matches) != 1:
        raise InputError(f"{where} has no single column {wanted!r}. Its columns: {list(names)}.")
    return matches[0]


def _words(cell: object) -> float:
    if not isinstance(cell, str) or cell.startswith(("[", "{")):
        return 0
    spaced, characters = UNSPACED.subn(" ", cell[:200])
    return sum(word[0].isalpha() for word in spaced.split()) + characters / 2


def _is_a_text(name: str, rows: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a column holds input for a model: by its name, or as varied running text."""
    key, cells = column_key(name), [row.get(name) for row in rows[:100]]
    if _SECOND_TEXT.fullmatch(key):
        return max(map(_words, cells)) >= 2
    if _ABOUT_THE_ROW.search(key):
        return False
    return median_low(map(_words, cells)) >= 4 and len(set(map(str, cells))) > len(cells) / 10


def _flag_columns(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> tuple[str, ...]:
    """A stray word leaves a column among them, so that its row is refused and no label is lost."""
    flags = []
    for name in names:
        cells = [flag_key(row.get(name)) for row in rows]
        stray = [cell for cell in cells if cell not in FLAGS]
        known = sum(FLAGS.get(cell) is not None for cell in cells)
        flags += [name] * (
            known > 2 * len(stray) and not any(re.fullmatch(r"[-\d.,]+", cell) for cell in stray)
        )
    return tuple(flags) if len(flags) > 1 else ()


def names_in(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def find_columns(
    rows: Sequence[Mapping[str, Any]], options: ReadOptions, where: str, labelled: bool
) -> Columns:
    """Choose from a source's first rows. No second text is left out unless --text says so."""
    names = names_in(rows)
    keys = {column_key(name) for name in names}

    def choose(option: str, sure: Sequence[str], likely: Sequence[str] = ()) -> str | None:
        if given := getattr(options, option, None):
            return find_column(names, given, where)
        found = [key for key in sure if key in keys][:1] or [key for key in likely if key in keys]
        matches = [name for name in names if column_key(name) in found]
        if len(matches) > 1 and (labelled or option in ("text", "pair")):
            raise InputError(f"{where}: any of {matches} could be the {option}. Pass --{option}.")
        return matches[0] if matches else None

    listed = (options.label or "").split(",") if options.label not in names else []
    flags = tuple(find_column(names, name.strip(), where) for name in listed if len(listed) > 1)
    label = None if flags else choose("label", _SURE_LABELS, _LIKELY_LABELS)
    answer = choose("answer", _ANSWERS)
    has_class = bool(options.label) or column_key(label) in _SURE_LABELS
    known = list(_PAIRS)
    if not options.text:
        known += [(first, "hypothesis") for first in (*_TEXTS, "context", "passage")]
        if has_class and answer != label and "text" not in keys:
            known.append(("question", "answer"))
        elif answer and not has_class:
            known.append(("question", "text"))  # As Label Studio calls the context.
    pairs = [pair for pair in known if keys.issuperset(pair)][:1]
    text = choose("text", [first for first, _ in pairs] or ["text"], _TEXTS)
    if text is None and isinstance(rows[0].get("data"), str):  # As older doccano calls it.
        text = "data"
    if text is None:
        raise InputError(
            f"{where}: no text column among {list(names)}. Expected text, premise and hypothesis, "
            "sentence1 and sentence2, or question and context; name others with --text and --pair, "
            "and nested ones with dots."
        )
    pair = choose("pair", [second for first, second in pairs if first == column_key(text)])
    asks = pair is not None and column_key(text) == "question"
    is_qa = bool(options.answer) or (
        not has_class and pair is not None and (answer is not None or (asks and label is None))
    )
    if is_qa and pair is None:
        raise InputError(f"{where}: no context column among {list(names)}. Pass --pair.")
    identifier = next((name for key in _IDS for name in names if column_key(name) == key), None)
    if pair is None and not options.text:
        for name in names:
            if name not in (text, label, identifier) and _is_a_text(name, rows):
                raise InputError(
                    f"{where}: {name!r} looks like a second text beside {text!r}. To read both, pass "
                    f"--text {text!r} --pair {name!r}, in the model's order; to read one, --text {text!r}."
                )
    if label is None and not flags:
        flags = _flag_columns(
            rows, [name for name in names if name not in (text, pair, identifier)]
        )
    if is_qa:
        return Columns(text, pair, None, answer, identifier, has_context=True)
    return Columns(text, pair, label, None, identifier, flags=flags)
