"""Label names: cleaning the data's, and matching them to a model's outputs."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from unshortcut.data.cells import parse_cell
from unshortcut.data.example import UNLABELLED, clean_label
from unshortcut.errors import InputError

MINUS_ONE = "the label -1 (if it is a class: --label-names=-1=-1)"
_JOINING_HASH = re.compile(r"(?<=\S)#(?=\w)")  # As doccano joins labels; not C# or #news.
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_SYNONYMS = {
    "entail": "entailment", "entails": "entailment", "entailed": "entailment",
    "contradicts": "contradiction", "contradictory": "contradiction",
    "duplicate": "paraphrase", "equivalent": "paraphrase",
    "pos": "positive", "neg": "negative",
}  # fmt: skip


def labels_in(cell: object) -> list[str]:
    """The labels of one row: a plain one, a list, a dict of flags, or several joined by #."""
    value = parse_cell(cell)
    if isinstance(value, dict) and "choices" in value:  # Label Studio's flat exports
        value = value["choices"]
    elif isinstance(value, dict) and all(flag in (0, 1) for flag in value.values()):
        value = [name for name, flag in value.items() if flag] if len(value) > 1 else value
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError(f"{cell!r:.40} is not a class; name a field in it, as in --label a.b")
    if isinstance(value, str):
        items = _JOINING_HASH.split(value)
    return [label for label in map(clean_label, items) if label != UNLABELLED]


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What two spellings of one label share: `Not_Duplicate` and `non-paraphrase` are one."""
    key = re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", label.strip().casefold())
    negated = re.fullmatch(r"no[nt]_(.+)", key)
    stem = negated.group(1) if negated else key
    return ("non_" if negated else "") + _SYNONYMS.get(stem, stem)


def is_nameless(label: str) -> bool:
    return re.fullmatch(r"label_\d+", label_key(label)) is not None


def parse_label_names(names: str | None) -> dict[str, str]:
    """`0=no,1=yes`, or `no,yes` for labels that count from 0."""
    items = [item.rpartition("=") for item in names.split(",")] if names else []
    return {
        label_key(clean_label(old if sign else index)): new.strip()
        for index, (old, sign, new) in enumerate(items)
    }


def renamed(label: str, renames: dict[str, str]) -> str:
    return renames.get(label_key(label), label)


def _may_be_a_class(counts: Counter[str], others: set[str]) -> bool:
    """Whether -1 is too common to be a mark of unlabelled rows, which SNLI puts on under 2%."""
    if not others or not all(map(str.isdigit, others)):
        return False
    rows, sizes = counts["-1"], [counts[label] for label in others]
    if others <= {"0", "1"}:  # -1, 0 and 1 are a usual scale, so fewer rows raise the doubt.
        return rows >= 5 and rows > min(0.03 * sum(sizes), min(sizes) / 2)
    return rows >= 10 and rows > 0.05 * sum(sizes)


def final_names(counts: Counter[str], renames: dict[str, str], where: str) -> dict[str, str]:
    """Map each label as written to its name in the set, or to `UNLABELLED`."""
    named = {label: renamed(label, renames) for label, _ in counts.most_common()}
    others = set(counts) - {"-1", UNLABELLED}
    on_a_scale = others == {"1"} or any(re.fullmatch(r"-\d+", label) for label in others)
    if "-1" in counts and "-1" not in renames and not on_a_scale:
        if _may_be_a_class(counts, others):
            raise InputError(
                f"{where}: -1 labels {counts['-1']:,} of {counts.total():,} rows, so it may be a class "
                "or mark unlabelled rows. Pass --label-names=-1=-1 to keep it (or name the classes: "
                "--label-names=-1=negative,0=neutral,1=positive), or --label-names=-1=- to skip them."
            )
        named["-1"] = UNLABELLED
    spelling: dict[str, str] = {}  # The commonest spelling of a label stands for all.
    return {label: spelling.setdefault(label_key(name), name) for label, name in named.items()}


def _are_scores(labels: Collection[str]) -> bool:
    """Whole numbers, a rating in half steps and a handful of codes such as 1.2 are classes."""
    numbers = [float(y.replace(",", ".")) for y in labels if _NUMBER.fullmatch(y)]
    if len(numbers) <= len(labels) / 2 or all(number.is_integer() for number in numbers):
        return False
    if all((2 * number).is_integer() for number in numbers):
        return len(numbers) > 21  # From 0 to 10.
    return len(numbers) > 5 or any(round(number, 2) != number for number in numbers)


def classes_of(labels: Iterable[str]) -> list[str]:
    """The outputs that a new head needs for these labels."""
    by_key = {label_key(label): label for label in labels}
    if _are_scores(by_key.values()):
        raise InputError(
            f"The labels are continuous scores, not classes: {len(by_key):,} values such as "
            f"{list(by_key.values())[:3]}. Bin them into classes, pass another --label, "
            "or if each is a class, name them with --label-names."
        )
    if {"entailment", "neutral", "contradiction"} <= by_key.keys():
        by_key = {key: label for key, label in by_key.items() if not key.startswith("non_")}
    return sorted(by_key.values(), key=lambda name: (name.isdigit() and len(name), name))


def accepts(gold: str, output: str, outputs: Collection[str]) -> bool:
    """Whether `output` is right for `gold`. `non-x` means any other class, but only to a system
    that has an `x` and no `non-x` of its own."""
    wanted, given = label_key(gold), label_key(output)
    if given in (wanted, f"label_{wanted}"):
        return True
    if wanted.startswith("non_") and wanted not in (keys := set(map(label_key, outputs))):
        return wanted[4:] in keys and given != wanted[4:] and not given.startswith("non_")
    return given == "non_entailment" and wanted in ("neutral", "contradiction")


def check_overlap(said: set[str], labels: set[str], outputs: Collection[str], where: str) -> None:
    """Refuse a system that speaks of other labels than the data's altogether."""
    golds = labels | {label_key(label).removeprefix("non_") for label in labels}
    if labels and said and not any(accepts(gold, own, outputs) for gold in golds for own in said):
        raise InputError(
            f"{where} predicts {sorted(said)[:5]}, and the data has {sorted(labels)[:5]}. "
            "Map one onto the other with --label-names."
        )


class LabelScheme:
    """A model's output names, and which of them each label in the data accepts."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._index = {label_key(name): index for index, name in enumerate(names)}
        if len(self._index) < len(names):
            raise InputError(f"The model's labels {list(names)} repeat. Pass --model-labels.")

    def accepted(self, label: str) -> tuple[int, ...]:
        if label_key(label) in self._index:
            return (self._index[label_key(label)],)
        if found := tuple(n for n, own in enumerate(self.names) if accepts(label, own, self.names)):
            return found
        raise InputError(
            f"The data's label {label!r} is not among the model's {list(self.names)}. "
            + self._remedy(label)
        )

    def check(self, labels: Sequence[str], where: str) -> None:
        """Refuse labels that do not match, before any long work."""
        try:
            for label in labels:
                self.accepted(label)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        numbers = [label for label in labels if f"label_{label}" in self._index]
        if len(numbers) > 1 and "0" not in numbers:
            raise InputError(
                f"{where} has no label 0, so its labels may count from 1, and the model's from 0. "
                f"Say which is which, as in --label-names {numbers[0]}=LABEL_0,..."
            )

    def _remedy(self, label: str) -> str:
        if all(
            is_nameless(name) or (name.isdigit() and not label.isdigit()) for name in self.names
        ):
            return "Name the model's outputs in order, as in --model-labels negative,positive."
        if label.lstrip("-").isdigit():
            mapping = ",".join(f"{index}={name}" for index, name in enumerate(self.names))
            return f"Say what the numbers mean; if they follow the model: --label-names {mapping}"
        return (
            f"Rename it, as in --label-names '{label}={self.names[0]}', "
            "or train for other labels with --new-head."
        )
