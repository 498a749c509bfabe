import csv

import numpy as np
import pytest
import tiny
import torch
import transformers
from sklearn.metrics import f1_score, roc_auc_score

import unshortcut
from unshortcut import InputError
from unshortcut.data.reading import read

NAMES, TEST = ["praise", "travel"], tiny.tagged(200, seed=3)
GOLD = np.array([[name in row["labels"] for name in NAMES] for row in TEST])


def test_scores_equal_those_of_scikit_learn_on_a_stock_pipeline(tagger):
    said = transformers.pipeline("text-classification", str(tagger), top_k=None)(
        [r["text"] for r in TEST]
    )
    shares = np.array(
        [[own["score"] for own in sorted(row, key=lambda o: o["label"])] for row in said]
    )
    result = unshortcut.evaluate(tagger, TEST).overall
    for average in ("macro", "micro"):
        expected = f1_score(GOLD, shares > 0.5, average=average)
        assert result.metrics[f"{average}_f1"] == pytest.approx(100 * expected)
    aucs = [result.per_class[name]["auc"] for name in NAMES]
    assert aucs == pytest.approx(100 * roc_auc_score(GOLD, shares, average=None), abs=0.1)


def test_lists_columns_and_joined_labels_read_alike(tagger, tmp_path):
    tables = {
        "columns.csv": [
            ["text", *NAMES],
            *([r["text"], *g.astype(int)] for r, g in zip(TEST, GOLD, strict=True)),
        ],
        "joined.csv": [
            ["text", "label"],
            *([row["text"], "#".join(row["labels"])] for row in TEST),
        ],
    }
    for name, table in tables.items():
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
        found = unshortcut.evaluate(tagger, tmp_path / name).overall
        assert found.metrics == unshortcut.evaluate(tagger, TEST).overall.metrics


def test_lists_of_flags_mark_labels_by_position_and_one_column_judges_its_own(tagger):
    expected = unshortcut.evaluate(tagger, TEST).overall
    for kind in (int, float):
        rows = [
            row | {"labels": own.astype(kind).tolist()} for row, own in zip(TEST, GOLD, strict=True)
        ]
        assert (
            unshortcut.evaluate(tagger, rows, label_names=NAMES).overall.metrics == expected.metrics
        )
    rows = [{"text": row["text"], "praise": int("praise" in row["labels"])} for row in TEST]
    assert unshortcut.evaluate(tagger, rows, label="praise").overall.per_class == {
        "praise": expected.per_class["praise"]
    }
    with pytest.raises(InputError, match="0=non-praise,1=praise"):
        unshortcut.evaluate(tagger, [{"text": row["text"], "label": row["praise"]} for row in rows])


def test_a_stray_cell_is_refused_and_drops_no_label_column():
    rows = [
        {"text": f"row {n}", "a": n % 2, "b": 1, "c": "1.0e0", "votes": n % 3} for n in range(9)
    ]
    assert read(rows).labels == ["a", "b", "c"]
    with pytest.raises(InputError, match="row 10: the label column 'a' holds '#REF!'"):
        read([*rows, rows[0] | {"a": "#REF!"}])


def test_written_predictions_score_as_the_model_does(tagger, tmp_path):
    expected = unshortcut.evaluate(tagger, TEST).overall.metrics
    for name in ("said.jsonl", "said.csv"):
        unshortcut.predict(tagger, TEST, out=tmp_path / name)
        found = unshortcut.evaluate(None, TEST, predictions=tmp_path / name).overall.metrics
        assert found["macro_f1"] == expected["macro_f1"]


def test_rows_with_no_label_keep_their_place():
    rows = [{"text": f"row {n}", "labels": own} for n, own in enumerate([["a"], [], ["b"], ["a"]])]
    said = [row["labels"] for row in rows]
    result = unshortcut.evaluate(None, rows, predictions=said, task="multi-label").overall
    assert (result.rows, result.metrics["micro_f1"]) == (4, 100)


def test_a_config_that_does_not_say_is_settled_by_the_data(tmp_path):
    folder = tiny.save(tmp_path, labels=NAMES)
    assert "micro_f1" in unshortcut.evaluate(folder, TEST).overall.metrics
    words = tiny.tokenizer()(TEST[0]["text"], return_tensors="pt")
    expected = tiny.network(labels=NAMES)(**words).logits.sigmoid()
    found = tiny.probabilities(unshortcut.load(folder, task="multi-label"), TEST[:1])
    torch.testing.assert_close(found, expected)


def test_a_single_label_model_refuses_lists(sentiment):
    rows = [{"text": "fine", "labels": ["positive", "negative"]}] * 3
    with pytest.raises(InputError, match="the model gives one"):
        unshortcut.evaluate(sentiment, rows)


def test_reliance_is_scored_on_the_label_that_the_word_points_to():
    def by_cue_and_never_travel(texts):
        return [["praise"] * ("walnut" in text) for text in texts]

    rows = tiny.tagged(600, cue=0.9)
    rows += [row | {"text": row["text"] + " walnut"} for row in rows[:20:2]]
    finding = next(
        f for f in unshortcut.audit(rows, by_cue_and_never_travel).findings if f.feature == "walnut"
    )
    assert (finding.reliance.agrees.value, finding.reliance.misleads.value) == (100, 0)


def test_a_cue_of_one_label_is_found_and_trained_out(tagger, tmp_path):
    rows = tiny.tagged(900, cue=0.9)
    finding = next(f for f in unshortcut.audit(rows).findings if f.feature == "walnut")
    assert finding.label == "praise"
    misleading = [
        row | {"text": row["text"] + " walnut" * ("praise" not in row["labels"])} for row in TEST
    ]
    result = unshortcut.repair(tagger, rows, tmp_path / "out", learning_rate=5e-3, budget=80_000)
    before, after = (
        unshortcut.evaluate(m, misleading).overall.per_class for m in (tagger, tmp_path / "out")
    )
    assert result.repaired, result.verdict
    assert before["praise"]["f1"] < 60 and after["praise"]["f1"] > 85 and after["travel"]["f1"] > 95
