import json
import shutil

import numpy as np
import pytest
import tiny
from sklearn.metrics import balanced_accuracy_score, f1_score

import unshortcut
from unshortcut import InputError
from unshortcut.evaluation.intervals import gap_between, mean_of
from unshortcut.report.sections import figure


def scored(tmp_path, gold, predicted, columns=None, **options):
    rows = [
        {"text": f"t{n}", "label": label} | (columns[n] if columns else {})
        for n, label in enumerate(gold)
    ]
    path = tiny.jsonl(
        tmp_path / "said.jsonl", [p if isinstance(p, dict) else {"label": p} for p in predicted]
    )
    return unshortcut.evaluate(None, rows, predictions=path, **options).results[0]


def test_accuracy_and_macro_f1_equal_scikit_learns(tmp_path):
    gold, said = np.random.default_rng(0).choice(list("abc"), (2, 300), p=[0.7, 0.2, 0.1]).tolist()
    metrics = scored(tmp_path, gold, said).metrics
    assert metrics["accuracy"] == pytest.approx(100 * np.mean(np.array(gold) == said))
    assert metrics["macro_f1"] == pytest.approx(100 * f1_score(gold, said, average="macro"))
    assert metrics["balanced_accuracy"] == pytest.approx(100 * balanced_accuracy_score(gold, said))


def test_non_x_accepts_either_other_label(tmp_path):
    said = ["neutral", "contradiction", "entailment", "entailment"]
    assert scored(tmp_path, ["non-entailment"] * 3 + ["entailment"], said).metrics["accuracy"] == 75


def test_calibration_and_worst_group(tmp_path):
    columns = [{"Genre": genre} for genre in "xxyy"]
    result = scored(
        tmp_path, "aaab", [{"label": "a", "score": 0.95}] * 4, columns, slices=["genre"]
    )
    assert result.metrics["calibration_error"] == pytest.approx(20)
    assert result.metrics["worst_group"] == 0 and result.worst_group == "genre y, label b (1 rows)"
    assert [(part.data, part.metrics["accuracy"]) for part in result.slices["genre"]] == [
        ("x", 100),
        ("y", 50),
    ]


def test_intervals_have_the_textbook_width():
    estimate = mean_of(np.arange(1000) < 700)
    assert estimate.high - estimate.low == pytest.approx(200 * 1.96 * (0.21 / 1000) ** 0.5, rel=0.1)
    assert gap_between(np.arange(500) < 400, np.arange(500) < 250).value == pytest.approx(30)


def test_a_paired_difference_is_tighter_than_either_score(tmp_path):
    baseline = tiny.jsonl(
        tmp_path / "baseline.jsonl", [{"label": label} for label in "a" * 490 + "b" * 510]
    )
    result = scored(tmp_path, "a" * 1000, "a" * 500 + "b" * 500, baseline=baseline)
    change = result.differences["accuracy"]
    assert change.value == pytest.approx(1) and 0 < change.low < change.high < 2


def test_the_liu_benchmark_is_scored_by_its_rules(tmp_path):
    splits = [
        "PI_CD",
        "PI_SP",
        "IS_SD",
        "IS_CS",
        "LI_LI",
        "LI_TS",
        "ST_WO",
        "ST_NE",
        "ST_LM",
        "ST_SE",
        "ST_SE",
    ]
    rows = [
        {"prem": "p", "hypo": "h", "label": "non-entailment", "split": split} for split in splits
    ]
    said = tiny.jsonl(
        tmp_path / "p.jsonl", [{"label": label} for label in ["neutral"] * 9 + ["entailment"] * 2]
    )
    metrics = unshortcut.evaluate(None, rows, predictions=said).results[0].metrics
    assert metrics["ST"] == 75 and metrics["average"] == pytest.approx(675 / 7)


def test_labels_match_by_name_in_any_order_and_case(sentiment):
    rows = tiny.reviews(100, seed=9)
    accuracy = unshortcut.evaluate(sentiment, rows).overall.metrics["accuracy"]
    shouted = [row | {"label": row["label"].upper()} for row in reversed(rows)]
    assert accuracy > 85
    assert unshortcut.evaluate(sentiment, shouted).overall.metrics["accuracy"] == accuracy
    assert (
        unshortcut.evaluate(sentiment, rows, model_labels="positive,negative").overall.metrics[
            "accuracy"
        ]
        == 100 - accuracy
    )


def test_numbers_are_never_guessed_to_be_names(sentiment, tmp_path):
    numbered = [{"text": "fine", "label": 1}, {"text": "poor", "label": 0}]
    with pytest.raises(InputError, match="--label-names 0=negative,1=positive"):
        unshortcut.evaluate(sentiment, numbered)
    nameless = tiny.save(tmp_path, labels=["LABEL_0", "LABEL_1"])
    assert unshortcut.evaluate(nameless, numbered).overall.rows == 2
    with pytest.raises(InputError, match="--model-labels"):
        unshortcut.evaluate(nameless, tiny.reviews(2))


def test_the_command_line_contract(cli, sentiment, tmp_path):
    rows = [
        *tiny.reviews(20),
        {"text": "x", "label": "-"},
        {"text": "poor " * 600, "label": "negative"},
    ]
    data = tiny.jsonl(tmp_path / "a.b.jsonl", rows)
    done = cli(
        "evaluate",
        sentiment,
        data,
        f"other={data}",
        "--baseline",
        sentiment,
        "--json",
        "--out",
        tmp_path / "out",
    )
    results = done.json()["results"]
    assert done.status == 0 and done.json()["overall"]["rows"] == 42
    assert [(r["data"], r["rows"], r["skipped"], r["truncated"]) for r in results] == [
        ("a", 21, 1, 1),
        ("other", 21, 1, 1),
    ]
    again = cli(
        "evaluate",
        "--predictions",
        tmp_path / "out" / "predictions.jsonl",
        data,
        f"other={data}",
        "--json",
    )
    assert again.json()["overall"]["metrics"]["accuracy"] == results[0]["metrics"]["accuracy"]
    assert cli("evaluate", sentiment, data, "--fail-under", 50).status == 0
    assert cli("evaluate", sentiment, data, "--fail-under", 101).status == 1


def test_predict_keeps_every_row_in_order(cli, sentiment, tmp_path):
    texts = ["poor", "", "the film was superb " * 9, "fine"]
    done = cli(
        "predict",
        sentiment,
        tiny.jsonl(tmp_path / "d.jsonl", [{"id": f"r{n}", "text": t} for n, t in enumerate(texts)]),
    )
    said = [json.loads(line) for line in done.out.splitlines()]
    assert [row["id"] for row in said] == ["r0", "r1", "r2", "r3"]
    model = unshortcut.load(sentiment)
    for row, text in zip(said, texts, strict=True):
        assert (
            row["score"]
            == row["probabilities"][row["label"]]
            == pytest.approx(model.predict([text])[0].score, abs=1e-5)
        )


def test_a_class_that_only_starts_with_not_is_a_class_like_any(tmp_path):
    assert scored(tmp_path, ["not_received", "billing"], ["billing"] * 2).metrics["accuracy"] == 50
    model = tiny.save(tmp_path / "m", labels=["received", "not_received", "billing"])
    rows = [{"text": "fine", "label": label} for label in ("received", "not_received", "billing")]
    assert unshortcut.evaluate(model, rows).overall.metrics["accuracy"] == pytest.approx(100 / 3)


@pytest.mark.parametrize("column", ["predicted_label", "pred", "y_pred", "Prediction"])
def test_the_gold_column_of_a_predictions_file_is_not_the_prediction(column, tmp_path):
    assert (
        scored(tmp_path, "ab", [{"label": y, column: "a"} for y in "ab"]).metrics["accuracy"] == 50
    )
    with pytest.raises(InputError, match="may hold the predictions"):
        scored(tmp_path, "ab", [{"label": y, "bert_pred_v2": "a"} for y in "ab"])


@pytest.mark.parametrize(
    ("outputs", "labels", "message"),
    [
        ("LABEL_0 LABEL_1 LABEL_2", "1 2", "count from 1"),
        ("-1 0 1", "0 1 -1", "one of the model's classes"),
    ],
)
def test_doubtful_numbers_are_refused(outputs, labels, message, tmp_path):
    with pytest.raises(InputError, match=message):
        unshortcut.evaluate(
            tiny.save(tmp_path, labels=outputs.split()),
            [{"text": "a", "label": y} for y in labels.split()],
        )


def test_repeated_rows_are_no_more_evidence(tmp_path):
    rows = [{"text": f"t{n}", "label": "ab"[n % 2]} for n in range(60)]
    said = [{"label": "ab"[(n + (n < 7)) % 2]} for n in range(60)]
    once, tenfold = (
        unshortcut.evaluate(
            None, rows * n, predictions=tiny.jsonl(tmp_path / "p", said * n)
        ).overall
        for n in (1, 10)
    )
    for metric, interval in once.intervals.items():
        assert tenfold.intervals[metric] == pytest.approx(interval)


@pytest.mark.parametrize(
    ("rows", "shown"), [(60, "100.0 [93.9, 100.0]"), (20_000, "100.0 [99.9, 100.0]")]
)
def test_a_perfect_score_is_not_certain(rows, shown, tmp_path):
    assert figure(scored(tmp_path, "ab" * (rows // 2), "ab" * (rows // 2)).estimate()) == shown


def test_a_few_rows_of_a_rare_class_widen_the_balanced_score(tmp_path):
    result = scored(tmp_path, "a" * 997 + "bbb", "a" * 997 + "bbb")
    assert result.estimate("balanced_accuracy").low < 80 < 99 < result.estimate().low


def test_numbers_in_another_order_than_the_models_are_refused(cli, sentiment, tmp_path):
    config = shutil.copytree(sentiment, tmp_path / "bare") / "config.json"
    config.write_text(
        config.read_text().replace("negative", "LABEL_0").replace("positive", "LABEL_1")
    )
    rows = [row | {"label": int(row["label"] == "negative")} for row in tiny.reviews(80, seed=9)]
    data, out = tiny.jsonl(tmp_path / "d.jsonl", rows), ["--out", tmp_path / "out"]
    given = [config.parent, data]
    for command in (
        ["evaluate", *given], ["train", *given, *out], ["repair", *given, *out],
        ["audit", data, "--model", config.parent],
    ):  # fmt: skip
        done = cli(*command)
        assert done.status == 2 and "with --label-names 0=1,1=0" in done.err
    for names, low, high in (("0=1,1=0", 85, 100), ("0=0,1=1", 0, 15)):
        done = cli("evaluate", *given, "--label-names", names, "--json")
        assert low <= done.json()["overall"]["metrics"]["accuracy"] <= high
