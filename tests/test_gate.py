"""--max-drop: a build fails on a real regression, and only then."""

import random
import re

import pytest
import tiny

import unshortcut


def rows_of(count, labels="ab"):
    return [
        {"text": f"row {n}", "label": labels[n % len(labels)], "site": "xyz"[n % 7 % 3]}
        for n in range(count)
    ]


def answers(rows, seed, accuracy):
    draw, labels = random.Random(seed), sorted({row["label"] for row in rows})
    return [
        row["label"]
        if draw.random() < accuracy(row)
        else draw.choice([y for y in labels if y != row["label"]])
        for row in rows
    ]


def failures(rows, seed, old, new, max_drop=1):
    before, after = answers(rows, 2 * seed, old), answers(rows, 2 * seed + 1, new)
    return unshortcut.evaluate(
        None, rows, predictions=after, baseline=before, group="site", max_drop=max_drop
    ).failures


@pytest.mark.parametrize("rows", [rows_of(150), rows_of(400, "aaaaabcde")], ids=["small", "skewed"])
def test_equally_good_models_pass(rows):
    assert (
        sum(bool(failures(rows, seed, *[lambda row: 0.8] * 2, max_drop=0)) for seed in range(40))
        <= 2
    )


def test_a_fall_fails_only_past_the_limit():
    fall = rows_of(1000), 0, lambda row: 0.9, lambda row: 0.8
    assert re.match(r"accuracy on data fell from \d+\.\d to", failures(*fall)[0])
    assert failures(*fall, max_drop=30) == []


def test_a_group_that_collapses_fails_though_the_mean_holds():
    def new(row):
        return 0.5 if (row["site"], row["label"]) == ("y", "b") else 0.92

    (failure,) = failures(rows_of(1400), 0, lambda row: 0.85, new, max_drop=5)
    assert failure.startswith("the worst group of data (site y, label b) fell")


def going_by(*words):
    return lambda texts: ["positive" if set(words) & set(t.split()) else "negative" for t in texts]


def test_an_audit_fails_a_model_that_took_up_a_shortcut():
    rows, sound, leaning = tiny.reviews(600, cue=0.7), going_by(*tiny.GOOD), going_by("walnut")
    worse, better = (
        unshortcut.audit(rows, new, baseline=old, max_drop=2)
        for old, new in ((sound, leaning), (leaning, sound))
    )
    assert (
        worse.failures[0]
        == "the pass rate on rows with and without the cue “walnut” fell from 100.0 to 0.0"
    )
    assert better.failures == []


def test_the_command_exits_with_1_on_a_regression(cli, tmp_path):
    rows = rows_of(300)
    data = tiny.jsonl(tmp_path / "d.jsonl", rows)
    old, new = (
        tiny.jsonl(
            tmp_path / f"{share}.jsonl",
            [{"label": y} for y in answers(rows, 0, lambda _, s=share: s)],
        )
        for share in (0.9, 0.7)
    )
    assert (
        cli("evaluate", data, "--predictions", new, "--baseline", old, "--max-drop", 2).status == 1
    )
    assert (
        cli("evaluate", data, "--predictions", old, "--baseline", new, "--max-drop", 2).status == 0
    )
    assert cli("evaluate", data, "--predictions", old, "--max-drop", 2).status == 2


@pytest.mark.parametrize("rows", [tiny.reviews, tiny.tagged, tiny.questions])
def test_saved_tests_give_the_same_model_the_same_scores(rows, leaning, tagger, reader, tmp_path):
    model = {tiny.reviews: leaning, tiny.tagged: tagger, tiny.questions: reader}[rows]
    data = rows(80) if rows is tiny.questions else rows(500, cue=0.9)
    private = [row | {"author": "a private name"} for row in data]
    first = unshortcut.audit(private, model, out=tmp_path / "first", probe_rows=40)
    again = unshortcut.audit(model=model, rerun=tmp_path / "first", max_drop=0)
    assert [(p.name, p.failures) for p in again.probes] == [
        (p.name, p.failures) for p in first.probes
    ]
    assert again.failures == [] and {check.change.value for check in again.changes} == {0}
    assert "a private name" not in (tmp_path / "first" / "tests.json").read_text()


def test_saved_tests_fail_a_worse_model_without_the_old_one(cli, leaning, tmp_path):
    unshortcut.audit(tiny.reviews(900, cue=0.9), going_by(*tiny.GOOD), out=tmp_path / "old")
    saved = tmp_path / "old" / "tests.json"
    done = cli("audit", "--rerun", saved, "--model", leaning, "--max-drop", 2, "--markdown")
    assert done.status == 1 and done.out.startswith("**Failed: the pass rate on")
    assert "| rows with and without the cue “walnut” |" in done.out
    wrong_file = cli("audit", "--rerun", saved.with_name("audit.json"), "--model", leaning)
    assert wrong_file.status == 2 and "--rerun takes the tests.json" in wrong_file.err


def test_a_model_that_gave_up_fails_though_no_edit_changes_its_answers():
    rows, sound = tiny.reviews(600, cue=0.7), going_by(*tiny.GOOD)
    failed = unshortcut.audit(rows, going_by("superb"), baseline=sound, max_drop=2).failures
    assert any("on your rows as they are fell" in own for own in failed)
