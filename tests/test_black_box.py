"""Estimators and functions: all that we have of them is their answers."""

import json
import sys
from pathlib import Path

import pytest
import tiny
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import unshortcut
from unshortcut import InputError

PLANTED = tiny.reviews(900, cue=0.9)
MISLEADING = [
    row | {"text": row["text"] + " walnut" * (row["label"] == "negative")}
    for row in tiny.reviews(200, seed=7)
]


def fitted(rows):
    return make_pipeline(CountVectorizer(), LogisticRegression()).fit(
        [row["text"] for row in rows],
        [row["label"] for row in rows],
        logisticregression__sample_weight=[row.get("sample_weight", 1) for row in rows],
    )


def accuracy(model, rows=MISLEADING, **options):
    return unshortcut.evaluate(model, rows, **options).overall.metrics["accuracy"]


def test_an_estimator_and_every_form_of_function_score_alike():
    model = fitted(PLANTED)
    expected = 100 * model.score(*zip(*(row.values() for row in MISLEADING), strict=True))
    named = {"model_labels": "negative,positive"}
    for function, options in [
        (model, {}),
        (lambda texts: model.predict(texts), {}),
        (lambda texts: model.predict_proba(texts), named),
        (lambda texts: model.predict_proba(texts)[:, 1], named),
        (lambda texts: [{"label": label} for label in model.predict(texts)], {}),
    ]:
        assert accuracy(function, **options) == pytest.approx(expected)
    with pytest.raises(InputError, match="not logits"):
        accuracy(lambda texts: model.decision_function(texts), **named)


def test_no_text_is_asked_for_twice_and_calls_are_capped():
    model, calls = fitted(PLANTED), []

    def function(texts):
        calls.append(texts)
        return model.predict(texts)

    probes = unshortcut.audit(PLANTED * 2, function, batch_rows=50).probes
    asked = [text for call in calls for text in call]
    assert len(asked) == len(set(asked)) and max(map(len, calls)) == 50
    assert next(probe for probe in probes if "walnut" in probe.name).failures.low > 20
    calls.clear()
    with pytest.raises(InputError, match="--max-calls is 3"):
        accuracy(function, PLANTED, max_calls=3)
    assert len(calls) <= 3


def test_retraining_on_the_written_rows_drops_the_cue(tmp_path):
    rows = [row | {"source": "web"} for row in PLANTED]
    result = unshortcut.repair(fitted(rows), rows, tmp_path / "out", budget=20_000)
    written = list(map(json.loads, (tmp_path / "out" / "train.jsonl").read_text().splitlines()))
    assert not result.repaired and {"kind": "cue", "feature": "walnut"} in result.countered
    assert [row["label"] for row in written[:900]] == [row["label"] for row in rows]
    assert all(row["source"] == "web" for row in written)
    assert accuracy(fitted(rows)) < 50 and accuracy(fitted(written)) > 85


def test_the_command_line_takes_module_and_function(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "by_word.py").write_text(
        "def say(texts): return ['positive' if 'walnut' in t else 'negative' for t in texts]"
    )
    data = tiny.jsonl(tmp_path / "d.jsonl", MISLEADING)
    for name in ("by_word:say", "./by_word.py:say"):
        assert cli("evaluate", name, data, "--json").json()["overall"]["metrics"]["accuracy"] == 0
    for command, message in [
        (["predict", "by_word:say", data, "--out", "by_word.py", "--overwrite"], "would overwrite"),
        (["evaluate", "by_word:absent", data], "Cannot import"),
        (["evaluate", "by_word:say", data, "--device", "cpu"], "does not apply to a function"),
        (["repair", "by_word:say", data, "--dry-run", "--rank", 4], "can be trained"),
    ]:
        done = cli(*command)
        assert done.status == 2 and message in done.err


def test_numbered_classes_are_named_in_order_and_written_back_as_numbers(tmp_path):
    def numbered(rows):
        return [
            {"text": row["text"], "sentiment": 1 + (row["label"] == "positive")} for row in rows
        ]

    rows = numbered(PLANTED)
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(
        *zip(*map(dict.values, rows), strict=True)
    )
    assert (
        accuracy(model, PLANTED, model_labels=["negative", "positive"])
        == accuracy(model, rows)
        > 90
    )
    result = unshortcut.repair(model, rows, tmp_path / "out", budget=5000)
    written = list(map(json.loads, Path(result.rows_file).read_text().splitlines()))
    assert {row["sentiment"] for row in written} == {1, 2} and len(written) == sum(
        result.rows.values()
    )


def test_other_labels_are_refused_even_where_model_labels_are_given():
    with pytest.raises(InputError, match="predicts"):
        accuracy(lambda texts: ["high"] * len(texts), PLANTED, model_labels="negative,positive")
