"""Labelling tools' exports, and lists and dicts inside cells."""

import csv
import json

import pytest
import tiny

import unshortcut
from unshortcut import InputError
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import RowStream, read


def labels(data):
    return [example.label for example in data.examples]


def labelled(*cells):
    return [{"text": f"row {n}", "label": cell} for n, cell in enumerate(cells)]


@pytest.mark.parametrize("cell", [["ham"], '["ham"]', "['ham']", "('ham',)", {"ham": 1, "spam": 0}])
def test_a_list_of_one_is_that_label(cell):
    data = read(labelled(cell, [], "[]", "spam", "spam"))
    assert labels(data) == ["ham", "spam", "spam"] and data.skipped == {"no label": 2}


@pytest.mark.parametrize(
    "cell", ["a#b", "C##Go", ["a", "b"], '["a", "b"]', "['a' 'b']", '{"choices": ["a", "b"]}']
)
def test_several_labels_never_become_a_class(cell):
    assert [len(row.labels) for row in read(labelled("a", cell)).examples] == [1, 2]
    assert len(list(RowStream(labelled("a", cell), ReadOptions()))) == 2


def test_a_hash_or_bracket_may_be_part_of_a_label():
    names = ["C#", "#news", "C#/.NET", "rule #2", "[urgent]"]
    assert labels(read(labelled(*names))) == names
    assert labels(read(labelled("FOOD#PRICE"), ReadOptions(label_names="FOOD#PRICE=a"))) == ["a"]


def test_older_doccano_calls_the_text_data():
    assert read([{"id": 1, "data": "hello", "label": ["a"]}]).examples[0].text == "hello"


VERDICTS = ["accept", "reject", "ignore", "accept"]


@pytest.mark.parametrize("marks", [{}, {"_task_hash": 7}])
@pytest.mark.parametrize("gold", [{"label": "a"}, {"accept": ["a"], "options": [{"id": "a"}]}])
def test_prodigy_counts_only_accepted_rows(marks, gold):
    data = read([{"text": "t", "answer": verdict} | gold | marks for verdict in VERDICTS])
    assert labels(data) == ["a", "a"]
    assert data.skipped == {"the answer reject": 1, "the answer ignore": 1}


def test_prodigys_verdict_may_be_the_class_and_every_row_is_predicted(untrained):
    rows = [{"text": "fine", "label": "a", "answer": verdict} for verdict in VERDICTS]
    assert labels(read(rows, ReadOptions(label="answer"))) == ["accept", "reject", "accept"]
    assert len(list(unshortcut.predict(untrained, rows))) == 4


def chose(*choices, control="mood", **flags):
    result = {"from_name": control, "type": "choices", "value": {"choices": list(choices)}}
    return {"result": [result]} | flags


def tasks(*annotations, **data):
    return [
        {"id": n, "data": data or {"post": f"row {n}"}, "annotations": own, "predictions": []}
        for n, own in enumerate(annotations)
    ]


def test_label_studio_choices(tmp_path, untrained):
    rows = tasks(
        [],
        [chose("a")],
        [chose("a", was_cancelled=True)],
        [chose("a", was_cancelled=True), chose("b")],
        [chose("a"), chose("b")],
        [chose("a"), chose("b"), chose("b")],
        [chose("a", ground_truth=True), chose("b"), chose("b")],
    )
    (path := tmp_path / "project.json").write_text(json.dumps(rows))
    for options in ({}, {"text": "data.post", "label": "mood"}):
        data = read(path, ReadOptions(**options))
        assert [(e.text[-1], e.label) for e in data.examples] == list(
            zip("1356", "abba", strict=True)
        )
        assert data.skipped == dict.fromkeys(
            ["no annotation", "a cancelled annotation", "annotators who disagree"], 1
        )
    assert [p.id for p in unshortcut.predict(untrained, path)] == list("0123456")


def test_label_studio_with_two_questions_asks_which():
    rows = tasks([{"result": chose("a")["result"] + chose("x", control="area")["result"]}])
    with pytest.raises(InputError, match=r"\['mood', 'area'\].*--label"):
        read(rows)
    assert labels(read(rows, ReadOptions(label="area"))) == ["x"]


@pytest.mark.parametrize("options", [{}, {"text": "data.question", "pair": "data.text"}])
def test_label_studio_spans(options):
    span = {"type": "labels", "value": {"start": 12, "end": 16, "labels": ["Answer"]}}
    cancelled = {"result": [], "was_cancelled": True}
    rows = tasks([{"result": [span]}], [cancelled], text="Lima, or in Lima", question="Where?")
    data = read(rows, ReadOptions(**options))
    (example,) = data.examples
    assert (example.text, [(a.text, a.start) for a in example.answers]) == (
        "Where?",
        [("Lima", 12)],
    )
    assert data.skipped == {"a cancelled annotation": 1}


@pytest.mark.parametrize(
    "line", ["__label__{} {}", "__label__{}\t{}", "__label__{} , {}", "{1} __label__{0}"]
)
def test_fasttext_lines(line, tmp_path):
    rows = [("a", 'one, "two'), ("b", "three; four")]
    path = tmp_path / "rows.txt"
    path.write_text("nothing yet\n" + "".join(line.format(*row) + "\n" for row in rows))
    data = read(path)
    assert [(e.label, e.text) for e in data.examples] == rows and data.skipped.total() == 1
    path.write_text("__label__a __label__b both\n")
    assert read(path).examples[0].labels == ("a", "b")


def answers_in_csv(folder, cell, start="", context="Bo's hat, not Bo's [1] cap"):
    with (folder / "qa.csv").open("w", newline="") as file:
        header = ["context", "question", "answers", "answer_start"]
        csv.writer(file).writerows([header, [context, "Whose?", cell, start]])
    return [(a.text, a.start) for a in read(folder / "qa.csv").examples[0].answers]


@pytest.mark.parametrize(
    "cells",
    [
        ["""{"text": ["Bo's", "cap"], "answer_start": [14, 23]}"""],
        ["""[{'text': "Bo's", 'answer_start': 14}, {'text': 'cap', 'answer_start': None}]"""],
        [
            """{'text': array(["Bo's", 'cap'], dtype=object), """
            "'answer_start': array([14, 23], dtype=int32)}"
        ],
        ["""["Bo's" 'cap']""", "[14 23]"],
    ],
)
def test_answers_written_into_a_cell(cells, tmp_path):
    assert answers_in_csv(tmp_path, *cells) == [("Bo's", 14), ("cap", 23)]


def test_a_bracketed_answer_is_text_and_a_broken_cell_is_refused(tmp_path):
    assert answers_in_csv(tmp_path, "[1]") == [("[1]", 19)]
    with pytest.raises(InputError, match=r"row 2.*neither whole JSON"):
        answers_in_csv(tmp_path, "{'text': ['cap'], 'answer_st")


def test_nested_fields_are_named_with_dots(tmp_path):
    rows = [{"post": {"Body": "hello"}, "votes": '[{"for": "a"}]', "a.b": "flat"}]
    path = tiny.jsonl(tmp_path / "rows.jsonl", rows)
    for name, text in {"post.body": "hello", "a.b": "flat"}.items():
        (example,) = read(path, ReadOptions(text=name, label="votes.0.for")).examples
        assert (example.text, example.label) == (text, "a")
    with pytest.raises(InputError, match=r"no single column 'post\.title'"):
        read(path, ReadOptions(text="post.title"))
