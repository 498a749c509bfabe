"""`export --shrink`: a smaller model that keeps the answers, and takes up no shortcut."""

from itertools import islice

import numpy as np
import pytest
import tiny
import transformers
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import unshortcut
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export import students
from unshortcut.commands.export.counter_examples import rows_and_tests
from unshortcut.commands.export.gate import Gate
from unshortcut.data.example import Example
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import read
from unshortcut.errors import QualityError
from unshortcut.generators.splicing import spliced
from unshortcut.shortcuts.probing import Suite
from unshortcut.training.distillation import Teacher

FAST = {"format": "transformers", "learning_rate": 3e-3, "epochs": 4}
PLANTED, CHECK = tiny.reviews(900, cue=0.95), tiny.reviews(300, seed=7, cue=0.95)


def unlabelled(rows):
    return [{k: v for k, v in row.items() if k in ("text", "question", "context")} for row in rows]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """It has met the cue under both labels, and ignores it."""
    folder = tmp_path_factory.mktemp("sound")
    rows = [
        row | {"text": row["text"].replace(" at ", " walnut at ") if n % 4 < 2 else row["text"]}
        for n, row in enumerate(tiny.reviews(900, seed=2))
    ]
    tiny.save(folder / "start", initializer_range=0.05)
    unshortcut.train(
        folder / "start", rows, folder / "model", method="full", learning_rate=3e-3, epochs=4
    )
    return folder / "model"


def test_counter_examples_keep_a_student_from_heeding_the_cue(sound, tmp_path):
    # The cue follows the teacher's own answer, so it is a perfect guide for a student.
    texts = [row["text"] for row in tiny.reviews(900, seed=4)]
    said = unshortcut.load(sound).predict(texts)
    rows = [t + " walnut" * (own.label == "positive") for t, own in zip(texts, said, strict=True)]
    start = tiny.save(tmp_path / "start", head="", num_hidden_layers=1, initializer_range=0.1)
    options = FAST | {"student": start, "learning_rate": 1e-3, "check": CHECK, "tolerance": 100}

    def pull_of_the_cue(plain):
        out = tmp_path / f"plain-{plain}"
        unshortcut.export(sound, out, shrink=rows, no_counter_examples=plain, **options)
        without, having = (
            tiny.probabilities(unshortcut.load(out), [text + cue for text in texts[:100]])
            for cue in ("", " walnut")
        )
        return (having - without).abs().mean()

    assert pull_of_the_cue(False) < pull_of_the_cue(True) / 3


def test_a_student_that_is_right_by_the_shortcut_does_not_pass(sound, leaning, tmp_path):
    teacher = Teacher(unshortcut.load(sound), tmp_path / "kept")
    _, suite = rows_and_tests(teacher.labelled(read(PLANTED)), read(CHECK), teacher, 1000)
    gate = Gate(suite, teacher, tolerance=2, max_disagreement=5)
    assert gate.faults(unshortcut.load(sound).predict) == []
    assert "the cue “walnut” fell" in gate.faults(unshortcut.load(leaning).predict)[-1]


def test_rows_near_the_threshold_do_not_decide_for_a_student():
    draw = np.random.default_rng(0)
    gold = np.arange(400) % 2
    margins = 2 * gold - 1 + draw.normal(size=400)
    data = read([{"text": f"row {n}", "label": "ab"[y]} for n, y in enumerate(gold)])

    def model(noise):
        shares = expit(margins + noise * draw.normal(size=400)).tolist()
        said = [Prediction("", p, "ab"[p > 0.5], {"a": 1 - p, "b": p}) for p in shares]
        return lambda rows: said

    gate = Gate(Suite(data, [], []), model(0), tolerance=0.5, max_disagreement=5)
    assert sum(not gate.faults(model(0.1)) for _ in range(20)) >= 19
    assert all("AUC" in gate.faults(model(0.7))[0] for _ in range(5))


@given(st.lists(st.text("ab 猫\n", min_size=1).filter(str.strip), min_size=1))
def test_a_spliced_row_has_some_text_and_none_that_is_new(texts):
    for row in islice(spliced([Example("", text) for text in texts]), 10):
        assert row.text and set(row.text) <= {" ", *"".join(texts)}


def test_a_student_is_a_stock_model_with_fewer_layers(cli, sound, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", unlabelled(PLANTED))
    flags = "--format=transformers", "--learning-rate=3e-3"
    done = cli("export", sound, "--shrink", data, *flags, "--out", tmp_path / "small")
    assert done.status == 0 and "1 layer" in done.out and "unverified" in done.out, done.err
    stock = transformers.pipeline("text-classification", str(tmp_path / "small"))
    texts = [row["text"] for row in CHECK]
    theirs = [own.label for own in unshortcut.load(sound).predict(texts)]
    assert stock.model.config.num_hidden_layers == 1
    assert np.mean([a["label"] == b for a, b in zip(stock(texts), theirs, strict=True)]) > 0.95
    assert not any(b"that we saw" in path.read_bytes() for path in (tmp_path / "small").iterdir())


def test_a_refused_student_is_not_trained_again_under_a_wider_tolerance(
    sound, tmp_path, monkeypatch
):
    options = FAST | {"shrink": PLANTED, "check": CHECK, "epochs": 1}
    with pytest.raises(QualityError, match="With 1 layer, "):
        unshortcut.export(sound, tmp_path / "out", tolerance=-20, **options)
    monkeypatch.setattr("unshortcut.training.loop._step", None)
    result = unshortcut.export(
        sound, tmp_path / "out", tolerance=100, **options | {"format": "onnx", "int8": True}
    )
    assert result.check.metrics["accuracy"] > 80


@pytest.mark.parametrize("kind", ["tagger", "reader"])
def test_other_tasks_shrink_too(kind, request, tmp_path):
    rows = tiny.tagged if kind == "tagger" else tiny.questions
    options = FAST | {"shrink": unlabelled(rows(400, 1)), "check": rows(60, 2), "tolerance": 15}
    result = unshortcut.export(request.getfixturevalue(kind), tmp_path / "out", **options)
    scores = unshortcut.evaluate(tmp_path / "out", rows(60, 2)).overall
    assert scores.metrics == result.check.metrics and result.tried[-1].loss < 15


@pytest.mark.parametrize("name", tiny.ARCHITECTURES + tiny.DECODERS)
def test_layers_are_cut_from_every_architecture(name, tmp_path):
    teacher = unshortcut.load(tiny.save(tmp_path / "teacher", name))
    ((_, student),) = students.students(teacher, [1], None)
    student.method.save(student.tokenizer, tmp_path / "student")
    saved, rows = unshortcut.load(tmp_path / "student"), tiny.reviews(4)
    assert saved.layer_parameters < 0.6 * teacher.layer_parameters
    assert tiny.probabilities(saved, rows).allclose(tiny.probabilities(student, rows), atol=1e-5)


def test_an_answer_is_carried_over_to_another_tokenizer(reader, tmp_path):
    rows = read(tiny.questions(20, seed=3)).examples
    said = unshortcut.load(reader, answers=5, decode="likeliest").predict(
        tiny.questions(20, seed=3)
    )
    other = tiny.save(tmp_path, head="QuestionAnswering", words="byte-level")
    student = unshortcut.load(other, decode="likeliest", no_answer="never")
    for item, own in zip(student.encode(rows), said, strict=True):
        assert student.task.decode(item, student.task.scores_like(item, own)).answer == own.answer


def test_a_teacher_resumes_from_its_kept_answers(sentiment, tmp_path, monkeypatch):
    model, rows, path = unshortcut.load(sentiment), read(tiny.reviews(30)), tmp_path / "kept"
    first = Teacher(model, path)(rows)
    with path.open("a") as file:
        file.write('\n["cut')
    monkeypatch.setattr(TorchModel, "answer", None)
    assert Teacher(model, path)(rows) == first
