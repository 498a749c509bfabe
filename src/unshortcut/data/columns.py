"""Which column is which."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unshortcut.data.example import TaskName
from unshortcut.data.options import ReadOptions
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
_ANSWERS = ["answers", "answer", "answertext"]
_IDS = ["id", "qid", "idx", "uid"]


def column_key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass(frozen=True)
class Columns:
    text: str
    pair: str | None
    label: str | None
    answer: str | None
    id: str | None
    task: TaskName

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)


def count_known(cells: Iterable[object], options: ReadOptions) -> int:
    """How many cells name a column that we read. Tells a header from a title."""
    named = [options.text, options.pair, options.label, options.answer]
    known = {*_TEXTS, *_SURE_LABELS, *_LIKELY_LABELS, *_ANSWERS, *_IDS, "predicted"}
    known |= {name for pair in _PAIRS for name in pair} | {column_key(n) for n in named if n}
    return len(known & {column_key(cell) for cell in cells})


def find_column(names: Sequence[str], wanted: str, where: str) -> str:
    matches = [name for name in names if column_key(name) == column_key(wanted)]
    if wanted in names:
        return wanted
    if len(matches) != 1:
        raise InputError(f"{where} has no single column {wanted!r}. Its columns: {list(names)}.")
    return matches[0]


def find_columns(names: Sequence[str], options: ReadOptions, where: str, labelled: bool) -> Columns:
    keys = {column_key(name) for name in names}

    def choose(option: str, sure: Sequence[str], likely: Sequence[str] = ()) -> str | None:
        if given := getattr(options, option, None):
            return find_column(names, given, where)
        found = [key for key in sure if key in keys][:1] or [key for key in likely if key in keys]
        matches = [name for name in names if column_key(name) in found]
        if len(matches) > 1 and (labelled or option in ("text", "pair")):
            raise InputError(f"{where}: any of {matches} could be the {option}. Pass --{option}.")
        return matches[0] if matches else None

    pairs = [pair for pair in _PAIRS if keys.issuperset(pair)][:1]
    text = choose("text", [first for first, _ in pairs] or ["text"], _TEXTS)
    if text is None:
        raise InputError(
            f"{where}: no text column among {list(names)}. Expected text, premise and hypothesis, "
            "sentence1 and sentence2, or question and context; name others with --text and --pair."
        )
    pair = choose("pair", [second for first, second in pairs if first == column_key(text)])
    label = choose("label", _SURE_LABELS, _LIKELY_LABELS)
    answer = choose("answer", _ANSWERS)
    has_class = label is not None and (column_key(label) in _SURE_LABELS or bool(options.label))
    asks = pair is not None and column_key(text) == "question"
    is_qa = bool(options.answer) or (
        not has_class and pair is not None and (answer is not None or (asks and label is None))
    )
    if is_qa and pair is None:
        raise InputError(f"{where}: no context column among {list(names)}. Pass --pair.")
    identifier = next((name for key in _IDS for name in names if column_key(name) == key), None)
    if is_qa:
        return Columns(text, pair, None, answer, identifier, "qa")
    return Columns(text, pair, label, None, identifier, "classification")
