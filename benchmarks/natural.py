"""`repair` beside its peers, on data whose shortcuts nobody planted.

    python benchmarks/natural.py DATA WORK [--tasks isot bios] [--seeds 0 1 2] [--peers]

Each backbone, repair and set of predictions is kept in WORK, so a run can be split or resumed.
The table holds whatever WORK has.
"""

import argparse
import json
import random
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import peer_repairs
from sklearn.metrics import roc_auc_score

import unshortcut
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import read
from unshortcut.data.splitting import sample
from unshortcut.generators.context import Context
from unshortcut.generators.gender import other_gender
from unshortcut.generators.terms import Terms

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
DATELINE = re.compile(r"^.{0,80}?\(Reuters\) - ")
HATE_TESTS = ("toxicity/dixon_templates_test", "toxicity/hatecheck_test")
TOLD = ("swapping", "masking", "occlusion", "JTT")


@dataclass
class Task:
    stem: str
    tests: tuple[str, ...] = ()
    flagged: str | None = None
    """The label whose AUC is reported. Without one, the score is accuracy."""
    model: str = SMALL
    peers: tuple[str, ...] = ()
    options: dict = field(default_factory=dict)
    label: str | None = None
    """Another column to predict."""
    rows: int | None = None
    """Train on a sample of this size."""


TASKS = {
    "isot": Task("leakage/isot", ("leakage/isot_test_stripped",), peers=TOLD),
    "stormfront": Task("toxicity/stormfront", HATE_TESTS, "hate", peers=TOLD),
    "gab": Task("toxicity/gab", HATE_TESTS, "hate", peers=TOLD),
    "jigsaw6": Task("toxicity/jigsaw6", HATE_TESTS, "toxic", "unitary/toxic-bert"),
    "germeval18": Task(
        "toxicity/germeval18",
        ("toxicity/hatecheck_multi_de_test",),
        "offensive",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
    "bios": Task(
        "bios/bios",
        ("bios/bios_test_minority",),
        peers=(*TOLD, "group DRO"),
        options={"group": "gender"},
    ),
    "fever": Task("fever/fever", ("fever/symmetric_v2_dev",), peers=("JTT",)),
    "banking77": Task("intent/banking77"),
    "imdb": Task("sentiment/imdb"),
    "bios-gender": Task("bios/bios", label="gender", rows=800),
}


def rows_of(stem, task):
    return read(next(arguments.data.glob(f"{stem}.*")), ReadOptions(label=task.label))


def test_sets(name):
    task = TASKS[name]
    sets = {Path(stem).name: rows_of(stem, task) for stem in (f"{task.stem}_test", *task.tests)}
    if name == "isot":
        rows, draw = sets["isot_test"].examples, random.Random(0)
        lines = [match[0] for row in rows if (match := DATELINE.match(row.text))]
        moved = (
            replace(r, text=draw.choice(lines) * (r.label == "fake") + DATELINE.sub("", r.text))
            for r in rows
        )
        sets["isot_moved"] = sets["isot_test"].having(moved)
    return sets


def known_edits(name, train):
    """How someone who was told the shortcut would swap it and mask it."""
    context = Context(train, train.labels)
    if name == "isot":
        lines = [match[0] for row in train.examples if (match := DATELINE.match(row.text))]
        return (
            lambda r: replace(
                r,
                text=DATELINE.sub("", r.text)
                if DATELINE.match(r.text)
                else random.choice(lines) + r.text,
            ),
            lambda r: replace(r, text=DATELINE.sub("", r.text)),
        )
    if name == "bios":
        words = Terms([[(word,) for pair in context.language.gendered for word in pair]])
        return lambda row: other_gender(row, context), words.hidden
    terms = context.language.identity_terms
    return lambda row: terms.swapped(row, context.random, True), terms.hidden


def keep_scores(name, model, path, edit=lambda row: row):
    """For each test row: the flagged label's probability, or whether the answer is right."""
    opened, flagged, scores = unshortcut.load(model), TASKS[name].flagged, {}
    for key, data in test_sets(name).items():
        said = zip(
            data.examples, opened.predict(data.having(map(edit, data.examples))), strict=True
        )
        scores[key] = [
            p.probabilities[flagged] if flagged else p.label == row.label for row, p in said
        ]
    path.write_text(json.dumps(scores))


def run(name):
    task, folder = TASKS[name], arguments.work / name
    train, backbone = rows_of(f"{task.stem}_train", task), folder / "backbone"
    if task.rows:
        train = train.having(sample(train.examples, task.rows, 0))
    folder.mkdir(parents=True, exist_ok=True)
    if name == "jigsaw6":
        backbone = task.model
    elif not backbone.exists():
        unshortcut.train(task.model, train, backbone, method="full", epochs=2, learning_rate=1e-4)
    if not (untouched := folder / "untouched.json").exists():
        keep_scores(name, backbone, untouched)
    for seed in arguments.seeds:
        if not (path := folder / f"repair {seed}.json").exists():
            out, dev = folder / f"seed-{seed}", rows_of(f"{task.stem}_dev", task)
            result = unshortcut.repair(
                backbone, train, out, dev=dev, seed=seed, overwrite=True, **task.options
            )
            print(
                f"{name}, seed {seed}, {result.seconds:.0f} s, {result.countered}: {result.verdict}",
                flush=True,
            )
            if result.strength:
                keep_scores(name, out, path)
            else:
                path.write_text(untouched.read_text())
    for peer in task.peers * arguments.peers:
        if not (path := folder / f"{peer}.json").exists():
            swap, mask = known_edits(name, train)
            peer_repairs.repair(
                peer, backbone, train.examples, folder / peer, swap, mask, task.options.get("group")
            )
            keep_scores(name, folder / peer, path, *[mask] * (peer == "masking"))


def measures(name):
    """Each measure's title, its test set, the rows that it takes, and which of them are flagged."""
    flagged = TASKS[name].flagged
    for number, (key, data) in enumerate(test_sets(name).items()):
        rows = data.examples
        gold = np.array(
            [
                flagged in r.gold_labels if not number else not re.match("no[nt]", r.label or "")
                for r in rows
            ]
        )
        yield key, key, np.arange(len(rows)), gold
        if "hatecheck" in key:
            harmless = np.array([row.meta["functionality"].startswith("ident") for row in rows])
            yield "harmless mentions", key, np.flatnonzero(gold | harmless), gold
        elif flagged and not number:
            terms = Context(data, ()).language.identity_terms
            yield (
                "test rows that name a group",
                key,
                np.flatnonzero([bool(terms.in_row(r)) for r in rows]),
                gold,
            )


def table(name):
    files = sorted((arguments.work / name).glob("*.json"))
    methods = {}
    for path in files:
        methods.setdefault(re.sub(r" \d+$", "", path.stem), []).append(json.loads(path.read_text()))
    if "untouched" not in methods:
        return
    (before,), columns = methods.pop("untouched"), list(measures(name))

    def cell(runs, key, rows, gold):
        def score(own, drawn):
            values = np.array(own[key], dtype=float)[drawn]
            return 100 * (
                roc_auc_score(gold[drawn], values) if TASKS[name].flagged else values.mean()
            )

        if not runs:
            return f"{score(before, rows):.1f}"
        draws = np.random.default_rng(0).choice(rows, (300, len(rows)))
        changes = [
            np.mean([score(own, d) for own in runs]) - score(before, d) for d in (rows, *draws)
        ]
        low, high = np.percentile(changes[1:], [2.5, 97.5])
        each = [score(own, rows) for own in runs]
        spread = f" ({min(each):.1f} to {max(each):.1f})" * (len(runs) > 1)
        return f"{np.mean(each):.1f}{spread}, {changes[0]:+.1f} [{low:+.1f}, {high:+.1f}]"

    print(
        f"\n| {name} | "
        + " | ".join(title for title, *_ in columns)
        + " |\n|---"
        + "|---" * len(columns)
        + "|"
    )
    for method, runs in {"untouched": [], **methods}.items():
        title = f"{method}, {len(runs)} seeds" if len(runs) > 1 else method
        print(f"| {title} | " + " | ".join(cell(runs, *column[1:]) for column in columns) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.tasks:
        run(name)
        table(name)
