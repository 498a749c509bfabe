import csv

import numpy as np
import pytest
import tiny
import torch

import unshortcut
from unshortcut.data.example import Answer, Example
from unshortcut.methods.experts import GatedExperts
from unshortcut.models.config import GateConfig
from unshortcut.models.logits import logits_of
from unshortcut.models.saved import ModelSpec
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.qa import QuestionAnswering


def spec(length):
    return ModelSpec(task="qa", labels=[], max_length=length)


def decoded(context, peaks, question="where", words="wordpiece", elsewhere=0.0, **options):
    """Decode logits that peak on the tokens of each text in `peaks`, and are `elsewhere` off the context."""
    task = QuestionAnswering(
        spec(384), tiny.tokenizer(words), AnswerOptions(decode="likeliest", **options)
    )
    (item,) = task.encode([Example("q", question, context)])
    scores = []
    for window in item.windows:
        logits = np.full((len(window.ids) + 3, 2), elsewhere, dtype=np.float32)
        logits[window.context_at :][: len(window.tokens)] = 0
        for text, height in peaks.items():
            start = context.index(text)
            inside = np.flatnonzero(
                (item.offsets[:, 1] > start) & (item.offsets[:, 0] < start + len(text))
            )
            for side, token in enumerate((inside[0], inside[-1])):
                if token in window.tokens:
                    logits[window.context_at + token - window.tokens.start, side] = height
        scores.append(logits)
    return task.decode(item, scores), item


def test_a_very_long_question_gets_an_answer():
    assert decoded("film " * 500 + "oslo", {"oslo": 9}, question="where " * 260)[0].answer == "oslo"


def test_the_last_sentence_of_a_long_passage_is_found(reader):
    context = "The film was fine today. " * 340 + "Anna lives in Oslo."
    said, item = decoded(context, {"Oslo": 9})
    assert (
        said.answer == "Oslo"
        and len(item.windows) > 6
        and item.windows[-1].tokens.stop == len(item.offsets)
    )


def test_special_question_and_padding_tokens_are_never_the_answer():
    assert decoded("anna lives in oslo", {"oslo": 5}, elsewhere=99)[0].answer == "oslo"


def test_three_answers_are_distinct_though_windows_overlap():
    said, item = decoded(
        "film " * 300 + "oslo " + "film " * 110 + "lima " + "film " * 200 + "cairo",
        {"oslo": 9, "lima": 8, "cairo": 7},
        answers=3,
    )
    assert sum(300 in window.tokens for window in item.windows) == 2
    assert [span.answer for span in said.candidates] == ["oslo", "lima", "cairo"]


@pytest.mark.parametrize("words", ["wordpiece", "byte-level", "sentencepiece"])
@pytest.mark.parametrize("answer", ["anna", "in oslo", "today"])
def test_offsets_lose_no_letter_and_gain_no_space(words, answer):
    assert decoded("anna lives in oslo today", {answer: 9}, words=words)[0].answer == answer


def test_no_answer():
    assert decoded("", {})[0].answer == ""
    assert decoded("anna lives", {"anna": 1}, elsewhere=9, no_answer="allow")[0].answer == ""


def test_official_scores_and_formats(cli, tmp_path):
    golds = [["the Eiffel Tower"], ["red", "dark red wine"], [], []]
    rows = [
        {"id": f"q{n}", "question": "?", "context": f"{n} " + " ".join(g), "answers": g}
        for n, g in enumerate(golds)
    ]
    (tmp_path / "said.json").write_text(
        '{"q1": "red wine", "q0": "Eiffel tower!", "q2": "", "q3": "x"}'
    )
    result = unshortcut.evaluate(None, rows, predictions=tmp_path / "said.json").overall
    assert result.metrics == pytest.approx({"f1": 70, "exact_match": 50})
    assert result.answers["kinds"] == {"exact": 50, "near": 25, "contains_gold": 0, "wrong": 25}


@pytest.mark.parametrize("name", ["said.json", "said.csv", "said.jsonl"])
def test_written_predictions_score_as_the_model_does(name, reader, tmp_path):
    rows = [row | {"id": f"={n}"} for n, row in enumerate(tiny.questions(20, seed=1))]
    unshortcut.predict(reader, rows, out=tmp_path / name)
    assert (
        unshortcut.evaluate(None, rows, predictions=tmp_path / name).overall.metrics
        == unshortcut.evaluate(reader, rows).overall.metrics
        == {"f1": 100, "exact_match": 100}
    )
    if name.endswith("csv"):
        assert list(csv.reader((tmp_path / name).read_text().splitlines()))[1][0] == "'=0"


@pytest.mark.parametrize("gate", ["lstm", "mlp"])
def test_the_gate_mixes_distributions_and_ignores_padding(gate):
    network = GatedExperts(
        tiny.network(head="QuestionAnswering"), 2, GateConfig(gate=gate), lambda logits: logits
    ).eval()
    network.experts[1] = tiny.network(head="QuestionAnswering", seed=1)
    inputs = {
        "input_ids": torch.tensor([[0, 9, 2, 8, 7, 2]]),
        "attention_mask": torch.ones(1, 6, dtype=torch.long),
    }
    weights = network.gate(**inputs).exp()[0]
    mixed = sum(
        weight * logits_of(expert, inputs).softmax(1)
        for weight, expert in zip(weights, network.experts, strict=True)
    )
    padded = {name: torch.nn.functional.pad(value, (0, 4)) for name, value in inputs.items()}
    torch.testing.assert_close(network(**padded).softmax(1)[:, :6], mixed)
    network.top_1 = True
    torch.testing.assert_close(
        network(**inputs), logits_of(network.experts[weights.argmax()], inputs)
    )


@pytest.mark.parametrize(("gate", "one"), [("lstm", False), ("mlp", True), ("domain", False)])
def test_untrained_experts_choose_between_windows_as_their_backbone(gate, one, reader, tmp_path):
    rows = tiny.questions(40, seed=3)
    long = [
        row | {"context": " ".join(other["context"] for other in rows[n : n + 8]), "domain": "a"}
        for n, row in enumerate(rows[:30])
    ]
    options = {"method": "experts", "gate": gate, "learning_rate": 1e-12}
    unshortcut.train(reader, {"a": rows[:4], "b": rows[4:8]}, tmp_path / "m", **options)
    ours = unshortcut.load(tmp_path / "m", max_length=32, one_expert=one).predict(long)
    theirs = unshortcut.load(reader, max_length=32).predict(long)
    assert [p.score for p in ours] == pytest.approx([p.score for p in theirs], abs=1e-3)


@pytest.mark.parametrize("gate", ["lstm", "domain"])
def test_experts_learn_each_domains_habit(gate, reader, tmp_path):
    towns = tiny.questions(80)
    people = [
        row | {"question": "it is " + row["question"], "answer": row["context"].split()[0]}
        for row in tiny.questions(80, seed=1)
    ]
    domains = {"towns": towns, "people": people}
    unshortcut.train(
        reader, domains, tmp_path / "m", method="experts", gate=gate, learning_rate=3e-3, epochs=3
    )
    assert all(
        result.metrics["f1"] > 90 for result in unshortcut.evaluate(tmp_path / "m", domains).results
    )


def test_a_qa_export_gives_the_same_answers(reader, tmp_path):
    result = unshortcut.export(reader, tmp_path / "onnx", check=tiny.questions(20, seed=2))
    assert result.logit_difference < 1e-3 and result.check.metrics["f1"] == 100


def test_training_accepts_any_mention_of_the_answer():
    context = "oslo is a film . anna lives in Oslo today , not in oslotrip"
    row = Example("", "where", context, answers=(Answer("oslo", 0),))
    task = QuestionAnswering(spec(64), tiny.tokenizer(), AnswerOptions())
    (item,) = task.training_items(task.encode([row])[0], whole_passage=True)

    def loss(token):
        scores = torch.zeros(1, item.length, 2)
        scores[0, item.windows[0].context_at + token] = 30
        return task.losses(scores, [item]).item()

    assert loss(0) < 1e-3 and loss(8) < 1e-3 and loss(13) > 20


def test_few_shot_qa_repeats_short_sets_unless_epochs_are_given(reader, tmp_path):
    short = tiny.questions(8)
    long = [row | {"context": row["context"] + " then" * 1500} for row in tiny.questions(40, 1)]
    steps = [
        len(unshortcut.train(reader, [short, long], tmp_path / str(n), epochs=n).history.losses)
        for n in (None, 1)
    ]
    assert steps == [6 + 5, 1 + 5]


def test_damping_lets_unreachable_answers_count_less(reader, tmp_path):
    def first_loss(name, rows, damping):
        options = {"epochs": 1, "damping": damping, "no_answer": "never"}
        return unshortcut.train(reader, rows, tmp_path / name, **options).history.losses[0]

    odd = [tiny.questions(1)[0] | {"answer": "lives"}]
    plain = first_loss("plain", odd, 0)
    assert plain > 2
    assert first_loss("damped", odd, 0.6) == pytest.approx((1 - np.exp(-0.6 * plain)) / 0.6)
    mixed = [odd[0] | {"answer": ""}, tiny.questions(1, seed=1)[0]]
    assert first_loss("a", mixed, 0.6) == pytest.approx(first_loss("b", mixed, 0), rel=0.02)


def test_few_shot_qa_adapts_the_top_and_stays_nearer_than_plain_training(reader, tmp_path):
    rows = [row | {"answer": "lives"} for row in tiny.questions(64)]
    rows = [row | {"context": row["context"] + " then" * 600} for row in rows]  # For one pass.
    before = unshortcut.load(reader).predict(rows[:8])
    drift = {}
    for name, options in {"few": {}, "plain": {"epochs": 1, "layers": "top:1"}}.items():
        unshortcut.train(reader, rows, tmp_path / name, learning_rate=3e-2, damping=0, **options)
        model = unshortcut.load(tmp_path / name, answers=20)
        assert model.spec.mixture.layers == "top:1"
        drift[name] = sum(
            old.score - sum(span.score for span in new.candidates if span.answer == old.answer)
            for old, new in zip(before, model.predict(rows[:8]), strict=True)
        )
    assert 0 < drift["few"] < drift["plain"]


def test_a_long_answer_is_found_by_default():
    answer = "anna lives " + "in oslo " * 25 + "today"
    assert decoded(f"film {answer} film", {answer: 9})[0].answer == answer
    assert decoded(f"film {answer} film", {answer: 9}, max_answer_tokens=15)[0].answer != answer


@pytest.mark.parametrize(("lead", "runs_on"), [(1, False), (3, True)])
def test_a_long_span_across_sentences_needs_a_clear_lead(lead, runs_on):
    long = "anna " + "film " * 20 + ". today"
    said, _ = decoded(f"{long} . oslo", {long: 9 + lead / 2, "oslo": 9})
    assert said.answer == (long if runs_on else "oslo")


def scored(folder, *rows):
    """Rows of gold answers and a prediction."""
    data = [{"question": "?", "context": "x", "answers": golds} for golds, _ in rows]
    said = tiny.jsonl(folder / "said.jsonl", [{"answer": answer} for _, answer in rows])
    metrics = unshortcut.evaluate(None, data, predictions=said).overall.metrics
    return pytest.approx((metrics["f1"], metrics["exact_match"]))


@pytest.mark.parametrize(
    ("gold", "said", "f1"),
    [
        ("北京大学", "北京", 2 / 3),
        ("《红楼梦》", "红楼梦。", 1),
        ("2024年iPhone", "２０２４ 年", 0.8),
        ("维生素A", "维生素", 6 / 7),
        ("東京タワー", "「タワー」", 0.75),
        ("ภาษาไทย", "ไทย", 0.6),
        ("ພາສາລາວ", "ລາວ", 0.6),
        ("ភាសា\u200bខ្មែរ។", "ភាសាខ្មែរ", 1),
        ("မြန်မာ။", "မြန်", 0.8),
        ("བོད་ཡིག།", "བོད", 2 / 3),
        ("서울 대학교", "서울", 2 / 3),
        ("“Oslo”", "Oslo", 0),
    ],
)
def test_scripts_without_spaces_score_by_characters(gold, said, f1, tmp_path):
    assert scored(tmp_path, ([gold], said)) == (100 * f1, 100 * (f1 == 1))


def test_an_answer_with_no_words_follows_each_official_script(tmp_path):
    assert scored(tmp_path, (["A"], "")) == (0, 100)
    assert scored(tmp_path, (["A", "vitamin"], "a")) == (0, 100)
    assert scored(tmp_path, (["A"], ""), ([], "")) == (100, 100)
    assert scored(tmp_path, (["A", "vitamin"], "a"), ([], "")) == (50, 50)


@pytest.mark.parametrize(
    ("context", "answers", "starts"),
    [
        ("tell us of oslo", (Answer("oslo", 11), Answer("US", None)), {11}),
        ("北京很大，他住在北京", (Answer("北京", 0),), {0, 8}),
    ],
)
def test_mentions_need_no_spaces_and_leave_out_aliases(context, answers, starts):
    task = QuestionAnswering(spec(64), tiny.tokenizer(), AnswerOptions())
    (item,) = task.encode([Example("", "where", context, answers=answers)])
    (item,) = task.training_items(item, whole_passage=True)
    assert {answer.start for answer in item.example.answers} - {None} == starts
