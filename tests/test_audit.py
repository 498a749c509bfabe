import random
import subprocess
import sys

import numpy as np
import pytest
import tiny

import unshortcut
from unshortcut.data.reading import read
from unshortcut.shortcuts.base import Shortcut
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import strongest_correlation
from unshortcut.shortcuts.linear import folds_of


def noise(count, shares, seed):
    draw, words = random.Random(seed), [f"w{n}" for n in range(400)]
    return [
        {
            "text": " ".join(draw.choices(words, k=draw.randint(3, 15))),
            "pair": " ".join(draw.choices(words, k=6)),
            "label": draw.choices("ab", shares)[0],
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("shares", [(50, 50), (90, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_random_labels_have_no_shortcut(shares, seed):
    assert unshortcut.audit(noise(3000, shares, seed)).findings == []


@pytest.mark.parametrize(("shares", "label"), [((50, 50), "a"), ((90, 10), "b"), ((90, 10), "a")])
def test_a_token_in_three_percent_of_rows_is_found(shares, label):
    rows = noise(8000, shares, 0)
    for row in [row for row in rows if row["label"] == label][:240]:
        row["text"] += " Zorp"
    assert ("lexical", "zorp", label) in [
        (f.kind, f.feature, f.label) for f in unshortcut.audit(rows).findings
    ]


def test_the_usual_shortcuts_of_pairs_are_found_strongest_first(cli, tmp_path):
    findings = cli("audit", tiny.jsonl(tmp_path / "d.jsonl", tiny.pairs(600)), "--json").json()[
        "findings"
    ]
    found = {(f["kind"], f["feature"], f["label"]) for f in findings}
    assert found >= {
        ("partial_input", "hypothesis", None),
        ("lexical", "not", "contradiction"),
        ("negation", "negation in hypothesis", "contradiction"),
        ("overlap", "high overlap", "entailment"),
    }
    assert ("partial_input", "premise", None) not in found
    assert [f["strength"] for f in findings] == sorted(
        (f["strength"] for f in findings), reverse=True
    )


def test_words_of_unspaced_scripts_are_found():
    rows = [
        {"text": f"这部电影{'很好' if n % 2 else '很差'}看{n}", "label": str(n % 2)}
        for n in range(100)
    ]
    assert {(f.feature, f.label) for f in unshortcut.audit(rows).findings} == {
        ("好", "1"),
        ("差", "0"),
    }


def test_rows_that_share_a_text_share_a_fold():
    rows = [{"text": f"p{n // 3}", "pair": f"h{n}", "label": "ab"[n % 2]} for n in range(90)]
    folds = folds_of(Corpus(read(rows)), 0).reshape(-1, 3)
    assert (folds == folds[:, :1]).all() and len(np.unique(folds)) == 3


def test_duplicates_conflicts_and_leaks_are_counted():
    rows = [{"text": text, "label": label} for text, label in ["ax", "Ax", "bx", "by", "cy"]]
    hygiene = unshortcut.audit(
        rows, test={"t": [{"text": "C", "label": "y"}, {"text": "d", "label": "y"}]}
    ).hygiene
    assert (hygiene.duplicates, hygiene.conflicts, hygiene.conflicting_ids, hygiene.leaks) == (
        2,
        2,
        ["2", "3"],
        {"t": 1},
    )


def test_a_model_that_leans_on_a_cue_is_caught(leaning):
    def by_verdict(texts):
        return ["positive" if set(tiny.GOOD) & set(text.split()) else "negative" for text in texts]

    def cue_failures(model):
        result = unshortcut.audit(tiny.reviews(600, seed=4, cue=0.9), model)
        (found,) = (finding for finding in result.findings if finding.feature == "walnut")
        assert (found.reliance.gap.low > 20) == (model is leaning)
        return next(probe for probe in result.probes if "walnut" in probe.name)

    assert cue_failures(leaning).failures.low > 30 > cue_failures(by_verdict).failures.high
    assert cue_failures(leaning).examples


def test_reliance_is_the_gap_between_agreeing_and_misleading_rows(sentiment):
    finding = next(
        f
        for f in unshortcut.audit(tiny.reviews(1500, seed=4), sentiment).findings
        if f.feature == "superb"
    )
    assert finding.reliance.gap.low > 80
    assert (finding.examples[0].gold, finding.examples[0].predicted) == ("negative", "positive")


def test_qa_shortcuts(reader):
    result = unshortcut.audit(tiny.questions(100), reader)
    assert {f.kind for f in result.findings} == {
        "answer_position",
        "sentence_overlap",
        "answer_length",
    }
    assert {probe.name for probe in result.probes} == {"distractor", "later-answer"}


def test_a_users_own_shortcut():
    class Shouting(Shortcut):
        name = "shouting"

        def measure(self, corpus):
            loud = np.array([row.text.isupper() for row in corpus.data.examples])
            return strongest_correlation(
                corpus, loud, "in capitals", kind=self.name, feature="capitals"
            )

    rows = [
        {"text": f"HELP {n}" if n % 2 else f"help {n}", "label": "ab"[n % 2]} for n in range(60)
    ]
    found = unshortcut.audit(rows, shortcuts=[Shouting()]).findings
    assert ("shouting", "b") in [(f.kind, f.label) for f in found]


@pytest.mark.parametrize(("command", "absent"), [("audit DATA", "torch"), ("--help", "numpy")])
def test_light_commands_import_nothing_heavy(command, absent, tmp_path):
    arguments = command.replace(
        "DATA", str(tiny.jsonl(tmp_path / "d.jsonl", tiny.pairs(60)))
    ).split()
    script = f"import sys; from unshortcut.cli.main import run; sys.exit(run({arguments}) or {absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_oversampled_random_labels_give_no_finding():
    draw = random.Random(0)
    rows = [
        row | {"label": "rare" if draw.random() < 0.05 else "usual"} for row in tiny.reviews(1000)
    ]
    oversampled = rows + 19 * [row for row in rows if row["label"] == "rare"]
    result = unshortcut.audit(oversampled)
    assert result.findings == [] and result.hygiene.duplicates > 500
