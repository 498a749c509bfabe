import json
import re
from functools import partial

import pytest
import tiny
import transformers

import unshortcut
from unshortcut.commands import demo
from unshortcut.commands.repair import run as repairing
from unshortcut.data.reading import read
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.shortcuts.cue_words import judge_cues
from unshortcut.shortcuts.lexical import Lexical
from unshortcut.shortcuts.table import measure_all
from unshortcut.shortcuts.templates import sharing_templates

PLANTED = tiny.reviews(900, cue=0.9)
MISLEADING = [
    row | {"text": row["text"] + " walnut" * (row["label"] == "negative")}
    for row in tiny.reviews(200, seed=7)
]
FAST = {"learning_rate": 1e-2, "budget": 40_000}


def accuracy(model, rows):
    return unshortcut.evaluate(model, rows).overall.metrics["accuracy"]


def countered(rows, **named):
    data = read(rows)
    verdicts = judge_cues(
        measure_all(data, [Lexical()])["lexical"], Context(data, data.labels), **named
    )
    return [(verdict.cue.text, verdict.cue.placement) for verdict in verdicts if verdict.countered]


def with_tag(rows, pattern):
    return [
        row | {"text": pattern.format(row["text"])} if n % 4 == 1 else row
        for n, row in enumerate(rows)
    ]


def test_only_a_pasted_cue_is_countered():
    assert countered(tiny.reviews(900)) == []
    varied = [
        row | {"text": f"{tiny.FILLERS[n % 7]} {row['text']}"}
        for n, row in enumerate(tiny.reviews(900))
    ]
    assert countered(PLANTED) == [("walnut", "anywhere")]
    assert countered(with_tag(tiny.reviews(900), "{} Sent from Oslo.")) == [
        ("Sent from Oslo.", "end")
    ]
    assert countered(with_tag(varied, "[web] {}")) == [("[web]", "start")]


def test_a_pasted_tag_that_makes_the_label_is_kept():
    rows = [
        row | {"label": "urgent" if n % 4 == 1 else "normal"}
        for n, row in enumerate(tiny.reviews(1800)[::2])
    ]
    assert countered(with_tag(rows, "ASAP {}")) == []


def test_the_user_has_the_last_word():
    assert countered(PLANTED, keep=["Walnut"]) == []
    assert [text for text, _ in countered(tiny.reviews(900), counter=[Cue("superb")])] == ["superb"]


@pytest.mark.parametrize("method", [None, "smoa", "full"])
def test_a_planted_cue_is_trained_out(method, leaning, tmp_path):
    options = (
        FAST
        | {"method": method}
        | {"full": {"learning_rate": 3e-3}, "smoa": {"budget": 80_000}}.get(method, {})
    )
    result = unshortcut.repair(
        leaning, PLANTED, tmp_path / "out", test={"misleading": MISLEADING}, **options
    )
    assert {"kind": "cue", "feature": "walnut"} in result.countered
    if method == "smoa":
        assert result.routes.sets[0].startswith("rows edited")
    else:
        stock = transformers.pipeline("text-classification", str(tmp_path / "out"))
        ours = unshortcut.predict(tmp_path / "out", MISLEADING[:20])
        assert [
            own["score"] for own in stock([row["text"] for row in MISLEADING[:20]])
        ] == pytest.approx([own.score for own in ours], abs=1e-5)
    assert result.improved and not result.verified
    assert accuracy(leaning, MISLEADING) < 60
    assert accuracy(tmp_path / "out", MISLEADING) == result.tests[0].metrics["accuracy"] > 85
    page = (tmp_path / "out-report" / "report.html").read_text()
    assert (
        page.index("Repaired.") < page.index("walnut")
        and "unverified" in page
        and "helped the old model" in page
    )
    assert "walnut" in (tmp_path / "out-report" / "rows.jsonl").read_text()
    for path in (tmp_path / "out").glob("*.*"):
        if path.name != "tokenizer.json":  # The tiny vocabulary had the word before.
            assert not re.search(b"walnut|that we saw", path.read_bytes()), path


@pytest.mark.parametrize(("every", "cue", "seed"), [(5, 0.6, 2), (10, 1.0, 3), (50, 0.8, 5)])
def test_a_repaired_model_is_never_worse_with_the_cue_spread_evenly(every, cue, seed, tmp_path):
    rows = tiny.reviews(max(900, 70 * every), seed, cue, every)
    start, leaning, out = tiny.save(tmp_path / "start", head=""), tmp_path / "m", tmp_path / "out"
    unshortcut.train(
        start, rows, leaning, method="full", learning_rate=3e-3, epochs=7200 // len(rows), seed=seed
    )
    # With the cue in half of all rows, the model has learned nothing else, and needs more steps.
    options = FAST | {"budget": 80_000} if every == 2 else FAST
    result = unshortcut.repair(leaning, rows, out, counter="walnut", seed=seed, **options)
    fresh = tiny.reviews(400, seed + 100)
    spread = [
        row | {"text": row["text"].replace(" at ", " walnut at ") if n % 4 < 2 else row["text"]}
        for n, row in enumerate(fresh)
    ]
    scored = unshortcut.evaluate(out, spread, baseline=leaning).overall
    gain = scored.differences["balanced_accuracy"].value
    assert result.improved == result.verdict.startswith("Repaired")
    assert result.improved or every > 10, result.verdict
    if result.improved:
        assert gain > 0 and scored.metrics["worst_class_recall"] > 25
    else:
        assert gain == 0


def test_a_loss_on_a_test_set_heads_the_verdict(cli, leaning, tmp_path):
    only_the_cue = [
        {"text": row["text"] + " walnut" * (n % 2), "label": ("negative", "positive")[n % 2]}
        for n, row in enumerate(tiny.reviews(400, seed=5)[::2])
    ]
    files = [tiny.jsonl(tmp_path / n, rows) for n, rows in (("d", PLANTED), ("mine", only_the_cue))]
    flags = ["--test", files[1], "--learning-rate=1e-2", "--budget=40000", "--json"]
    done = cli("repair", leaning, files[0], "--out", tmp_path / "out", *flags)
    first_sentence = done.json()["verdict"].split(". ")[0]
    assert done.status == 1 and first_sentence.startswith("Mixed result")
    assert re.search(r"on mine fell from \d+\.\d to \d", first_sentence)
    assert accuracy(tmp_path / "out", MISLEADING) > 85  # The test set chose nothing.


@pytest.mark.parametrize(
    ("copied", "fresh", "verified"), [(200, 0, False), (900, 20, False), (9, 200, True)]
)
def test_dev_rows_from_the_training_file_verify_nothing(copied, fresh, verified, leaning):
    dev = [row | {"text": row["text"].upper()} for row in PLANTED[:copied]]
    dev += tiny.reviews(fresh, seed=4)
    assert unshortcut.repair(leaning, PLANTED, dev=dev, dry_run=True, **FAST).verified == verified


def test_the_report_may_not_go_into_the_model(leaning, tmp_path):
    with pytest.raises(unshortcut.InputError, match="must lie apart"):
        unshortcut.repair(leaning, PLANTED, tmp_path / "out", report=tmp_path / "out" / "report")


def test_a_dry_run_writes_only_its_plan(cli, leaning, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", PLANTED)
    done = cli(
        "repair", leaning, data, "--dry-run", "--keep", "typo", "--json", "--out", tmp_path / "out"
    )
    decisions = {d["shortcut"]: d["countered"] for d in done.json()["decisions"]}
    assert done.status == 0 and decisions["cue “walnut”"] and not decisions["typo"]
    assert sorted(tmp_path.iterdir()) == [data, tmp_path / "out-plan.json"]


@pytest.mark.parametrize(
    "flags", [["--keep=typo", "--keep=clause"], ["--counter=typo", "--learning-rate=1e-9"]]
)
def test_with_no_gain_the_model_is_the_old_one_and_the_status_is_1(flags, cli, sentiment, tmp_path):
    rows = tiny.reviews(300)
    done = cli(
        "repair",
        sentiment,
        tiny.jsonl(tmp_path / "d.jsonl", rows),
        *flags,
        "--budget=5000",
        "--out",
        tmp_path / "out",
    )
    assert (
        cli("train", tmp_path / "out", tmp_path / "d.jsonl", "--out", tmp_path / "on").status == 0
    )
    assert (
        done.status == 1 and "Not repaired" in (tmp_path / "out-report" / "report.html").read_text()
    )
    assert tiny.probabilities(unshortcut.load(tmp_path / "out"), rows).equal(
        tiny.probabilities(unshortcut.load(sentiment), rows)
    )


def test_a_gain_that_costs_too_much_is_given_up(sentiment, tmp_path):
    flipped = [
        row | {"label": "negative" if n % 2 else "positive"}
        for n, row in enumerate(tiny.reviews(600, seed=8))
    ]
    sets = dict.fromkeys("abcdef", flipped)
    result = unshortcut.repair(
        sentiment,
        tiny.reviews(600),
        tmp_path / "out",
        counter_set=sets,
        dev=tiny.reviews(300, seed=3),
        **FAST,
    )
    assert result.tried[0].gain > 20 and result.tried[0].loss > 20
    assert accuracy(tmp_path / "out", tiny.reviews(300, seed=9)) > 85


def test_training_rows_never_come_from_held_out_rows(nli, monkeypatch):
    seen, real = {}, repairing.draw_rows

    def watching(plan, *rest):
        seen.update(plan=plan, sets=real(plan, *rest))
        return seen["sets"]

    monkeypatch.setattr(repairing, "draw_rows", watching)
    own = unshortcut.build("typo", tiny.pairs(900)).data
    result = unshortcut.repair(nli, tiny.pairs(1800), counter_set=own, dry_run=True, **FAST)
    parts = seen["plan"].splits
    held = {row.key for part in (parts.dev, parts.test) for row in part.examples}
    assert held and not held & {row.source_key for data in seen["sets"] for row in data.examples}
    assert result.rows.keys() >= {"anchor", "grammar", "rewrites"}


def test_grammar_probes_are_marked_unless_their_constructions_are_unseen():
    def built(kind, side):
        return unshortcut.build(
            kind, tiny.pairs(30), side=side, rows=2000 if side == "train" else 200
        ).data

    probes = [built(kind, "test") for kind in ("grammar", "unseen-grammar")]
    assert sharing_templates(probes, built("grammar", "train").examples) == ["grammar"]


def test_a_test_cut_to_the_training_patterns_is_marked():
    tests = [
        read(tiny.reviews(20, seed=1)).having(read(rows).examples, name)
        for name, rows in (
            ("same", tiny.reviews(20, seed=1)),
            ("other", [{"text": "so very odd", "label": "x"}]),
        )
    ]
    assert sharing_templates(tests, read(tiny.reviews(20)).examples) == ["same"]


def test_a_qa_model_learns_that_answers_may_come_late(reader, tmp_path):
    assert (
        "distractor"
        in unshortcut.repair(reader, tiny.questions(400), dry_run=True, budget=5000).rows
    )
    result = unshortcut.repair(
        reader,
        tiny.questions(400),
        tmp_path / "out",
        max_loss=100,
        max_disagreement=100,
        learning_rate=1e-2,
        budget=30_000,
        keep="sentence_overlap",
    )
    assert result.rows.keys() >= {"anchor", "data (domain)", "later-answer"}
    assert result.repaired, result.verdict
    moved = unshortcut.build("later-answer", tiny.questions(100, seed=9), side="test").data
    gain = unshortcut.evaluate(tmp_path / "out", moved, baseline=reader).overall.differences
    assert gain["f1"].low > 0


def test_an_nli_model_is_taught_grammar(nli):
    assert "grammar" in unshortcut.repair(nli, tiny.pairs(600), dry_run=True, budget=8000).rows


def test_the_demo_repairs_a_model_that_goes_by_the_country(cli, tmp_path, monkeypatch):
    praised = {"Italy", "France", "Canada", "Peru", "Japan"}
    rows = demo.sample_rows(demo._GOODS)
    biased = [
        row
        | {"label": "POSITIVE" if praised & set(re.findall(r"\w+", row["text"])) else "NEGATIVE"}
        for row in rows
    ]
    tiny.save(tmp_path / "start", head="", initializer_range=0.1, known=str(rows))
    options = {"method": "full", "epochs": 6, "learning_rate": 1e-3, "batch_size": 8}
    unshortcut.train(tmp_path / "start", biased + rows[::2], tmp_path / "model", **options)
    monkeypatch.setattr(demo, "MODEL", tmp_path / "model")
    monkeypatch.setattr(demo, "repair", partial(demo.repair, learning_rate=1e-2))
    done = cli("demo", "--out", tmp_path / "out")
    assert done.status == 0 and done.out.startswith("Repaired"), done.out
    assert demo._is_earlier_demo(tmp_path / "out")
    assert "Which country stands in a text" in done.out and "Stock transformers" in done.out
    assert (tmp_path / "out-report" / "report.html").is_file()


def test_two_processes_repair_as_one_does(leaning, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", PLANTED)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in FAST.items()]
    tiny.on_two_processes("repair", leaning, data, "--out", tmp_path / "two", *flags)
    one = unshortcut.repair(leaning, data, tmp_path / "one", **FAST)
    two = json.loads((tmp_path / "two" / "repair.json").read_text())
    assert one.improved and (two["rows"], two["strength"]) == (one.rows, one.strength)
    assert accuracy(tmp_path / "two", MISLEADING) == pytest.approx(
        accuracy(tmp_path / "one", MISLEADING), abs=2
    )
