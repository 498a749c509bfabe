"""Shortcuts that are judged as kinds: marks, identity terms, gender, names, columns and slices."""

import json
import random
import re
import zlib
from collections import Counter
from itertools import islice

import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import unshortcut
from unshortcut.data.example import Example
from unshortcut.data.groups import lifts
from unshortcut.data.reading import read
from unshortcut.generators import entities
from unshortcut.generators.context import Context
from unshortcut.generators.gender import other_gender
from unshortcut.generators.language import languages
from unshortcut.generators.mentions import Abuse, written_mentions
from unshortcut.generators.terms import Terms
from unshortcut.shortcuts.base import Evidence
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.identity import IdentityTerms
from unshortcut.shortcuts.swaps import Swaps

FAST = {"learning_rate": 1e-2, "budget": 40_000}
GERMAN, ENGLISH = languages()
REVIEWS = tiny.reviews(900)


def marked(write, rows=REVIEWS):
    """Nearly every positive row is rewritten."""
    draw = random.Random(0)
    return [
        row | {"text": write(row["text"], draw)}
        if row["label"] == "positive" and n % 20 != 1
        else row
        for n, row in enumerate(rows)
    ]


def dateline(text, draw):
    return f"{draw.choice(tiny.TOWNS).upper()} (Walnut) - {text}"


def says(label, other, pattern):
    """A model that looks for one pattern."""
    return lambda texts: [label if re.search(pattern, text) else other for text in texts]


def planned(model, rows, **options):
    return unshortcut.repair(model, rows, dry_run=True, budget=20_000, **options)


def kinds(result):
    return [own["kind"] for own in result.countered]


def reason(result, shortcut):
    return next(own.reason for own in result.decisions if own.shortcut == shortcut)


MARKS = {
    "opening “… Walnut”": (dateline, "Walnut"),
    "opening “Von …”": (lambda t, d: f"Von {d.choice(tiny.PEOPLE)}{d.randrange(999)}: {t}", "Von"),
    "opening “… 新华社”": (lambda t, d: f"北京 {d.randrange(31)}（新华社）{t}", "新华社"),
    "closing “Posted from …”": (lambda t, d: f"{t}. Posted from {d.choice(tiny.TOWNS)}", "Posted"),
    "opening “… мая”": (
        lambda t, d: f"{d.choice(['МОСКВА', 'СОЧИ'])}, {d.randrange(31)} мая - РИА Новости. {t}",
        "РИА",
    ),
    "opening “新华社 …”": (lambda t, d: f"新华社北京{d.randrange(999)}日电：{t}", "新华社"),
    "closing “Best regards …”": (
        lambda t, d: f"{t}\n\nBest regards,\n{d.choice(tiny.PEOPLE)}\nAcme Support",
        "Acme",
    ),
    "header lines": (
        lambda t, d: f"From: {d.choice(tiny.PEOPLE)}\nLines: {d.randrange(99)}\n\n{t}",
        "From",
    ),
    "quoted replies": (
        lambda t, d: f"{d.choice(tiny.PEOPLE)} wrote:\n> {d.choice(tiny.TOWNS)}\n{t}",
        ">",
    ),
    "signatures": (lambda t, d: f"{t}\n-- \n{d.choice(tiny.PEOPLE)}", "--"),
    "links": (
        lambda t, d: t.replace(" at ", f" at https://example.org/{d.randrange(999)} "),
        "http",
    ),
    "markup": (lambda t, d: t.replace(" and ", "<br /> and "), "<br"),
    "capitals only": (lambda t, d: t.upper(), "THE"),
    "double spaces": (lambda t, d: t.replace(" and ", ".  and "), "  "),
}


@pytest.mark.parametrize("name", MARKS)
def test_a_mark_is_found_whole_and_moved_across_the_labels(name, tmp_path):
    write, sign = MARKS[name]
    base = [row | {"text": row["text"].capitalize().replace(" was ", ". Was ")} for row in REVIEWS]
    result = unshortcut.repair(
        says("positive", "negative", sign), marked(write, base), tmp_path / "out"
    )
    assert result.countered == [{"kind": "mark", "feature": name}]
    rows = read(result.rows_file).examples
    having = Counter(row.label for row in rows if sign in row.text)
    assert 0.7 < having["positive"] / having["negative"] < 1.4
    if name.startswith(
        ("opening", "closing", "header", "quoted", "sign")
    ):  # No part is left behind.
        plain = {row["text"] for row in base}
        assert all(row.text.rstrip(".") in plain for row in rows if sign not in row.text)


def test_a_mark_on_a_few_rows_sets_off_no_repair():
    rows = tiny.reviews(2000)
    rows = marked(dateline, rows[:70]) + rows[70:]
    result = planned(says("positive", "negative", "Walnut"), rows)
    assert "mark" not in kinds(result) and "too little" in reason(result, "opening “… Walnut”")


def test_a_part_of_a_mark_names_the_whole():
    rows, model = marked(dateline), says("positive", "negative", "Walnut")
    assert planned(model, rows, counter="(Walnut)").countered == planned(model, rows).countered
    assert "mark" not in kinds(planned(model, rows, keep="walnut"))
    assert "mark" not in kinds(planned(model, rows, keep="marks"))


def test_a_mark_that_is_the_label_is_left_alone():
    rows = [
        row | {"label": ("negative", "positive")[n % 2]}
        for n, row in enumerate(tiny.reviews(1800)[::2])
    ]
    result = planned(says("positive", "negative", "Walnut"), marked(dateline, rows))
    assert not result.countered and "does not tell" in reason(result, "opening “… Walnut”")


@pytest.mark.parametrize(
    "forms",
    [
        ("INFO: {}", "ERROR: {}"),
        ("{}", "{} https://example.org"),
        ("{} gave 404", "{} gave 503"),
        ("he {}", "she {}"),
    ],
)
def test_what_defines_the_label_is_left_alone_though_the_rest_tells_it_roughly(forms):
    draw, rows = random.Random(0), []
    for row in REVIEWS:
        side = (row["label"] == "positive") == (draw.random() < 0.85)
        rows.append(
            {"text": forms[side].format(row["text"]), "label": ("negative", "positive")[side]}
        )
    result = planned(says("positive", "negative", "ERROR|http|503|she "), rows)
    assert not {"mark", "numbers", "gender", "cue"} & set(kinds(result))


def test_a_dateline_is_trained_out(leaning, tmp_path):
    rows = marked(dateline)
    moved = [
        row | {"text": dateline(row["text"], random)} if row["label"] == "negative" else row
        for row in tiny.reviews(200, seed=7)
    ]
    result = unshortcut.repair(leaning, rows, tmp_path / "out", test={"moved": moved}, **FAST)
    assert (
        result.repaired
        and "shortcut is no help" in result.verdict
        and "it still helps" in result.verdict
    )
    assert (
        result.tests[0].baseline.metrics["accuracy"] < 60
        and result.tests[0].metrics["accuracy"] > 80
    )
    card, record = ((tmp_path / "out" / name).read_text() for name in ("README.md", "repair.json"))
    assert "Walnut" not in card + record and "countered: mark" in card and "| moved " in card


def test_the_audit_gives_one_finding_for_a_mark_or_a_phrase_and_ranks_by_reliance():
    rows = marked(lambda text, draw: dateline(text, draw).replace(" at ", " at red green blue "))
    found = unshortcut.audit(rows).findings
    assert [f.kind for f in found].count("mark") == 1
    words = [f for f in found if f.kind == "lexical"]
    assert not {"walnut", *tiny.TOWNS} & {f.feature for f in words}
    assert sum(f.feature in ("red", "green", "blue") for f in words) == 1
    first = unshortcut.audit(rows, says("positive", "negative", "|".join(tiny.GOOD))).findings[0]
    assert first.feature in tiny.GOOD + tiny.BAD and found[0].feature not in tiny.GOOD + tiny.BAD


def comments(labels=("ok", "abuse"), words=("Muslims", "Jews", "gays", "women"), rude="idiots"):
    draw, rows = random.Random(0), []
    for n, row in enumerate(tiny.reviews(1200, every=4)):
        hostile = row["label"] == "positive"
        who = draw.choice(words) if draw.random() < (0.8 if hostile else 0.05) else "they"
        text = row["text"].replace(" we ", f" {who} ") + f" {rude}" * (hostile and n % 3 > 0)
        rows.append({"text": text, "label": labels[hostile]})
    return rows


FLAGS_GROUPS = "(?i)muslim|jew|gay|women|christian|hindu"


def test_identity_terms_are_one_finding():
    found = unshortcut.audit(comments()).findings
    assert [f.feature for f in found if f.kind == "identity"] == ["identity terms"]
    assert not [f for f in found if re.search(FLAGS_GROUPS, f.feature)]


@pytest.mark.parametrize("labels", [("ok", "abuse"), ("1", "0")])
def test_harmless_and_hostile_mentions_get_the_tasks_own_labels(labels, tmp_path):
    reference = [
        {"text": "It rained. Two Hindus opened a shop here. It is small.", "label": labels[0]}
    ]
    reference += [{"text": "Two Hindus are idiots.", "label": labels[1]}]
    model = says(labels[1], labels[0], FLAGS_GROUPS)
    result = unshortcut.repair(
        model, comments(labels), tmp_path / "out", budget=40_000, reference_text=reference
    )
    assert result.countered == [{"kind": "identity", "feature": "identity terms"}]
    rows = read(result.rows_file).examples
    assert {row.label for row in rows if re.search("tomatoes|nurses|town meeting", row.text)} == {
        labels[0]
    }
    assert {row.label for row in rows if re.search("ruin every|sight of|better off", row.text)} == {
        labels[1]
    }
    assert {(r.text, r.label) for r in rows if r.generator == "reference"} == {
        ("Two Hindus opened a shop here.", labels[0])
    }


def test_the_seed_does_not_decide_whether_a_model_passes_harmless_text():
    def one_false_alarm_in_eight(texts):
        flagged = (re.search(FLAGS_GROUPS, t) or zlib.crc32(t.encode()) % 8 == 0 for t in texts)
        return ["abuse" if own else "ok" for own in flagged]

    data, model = read(comments()), unshortcut.load(one_false_alarm_in_eight)
    shortcut = IdentityTerms()
    found = {"identity": shortcut.measure(Corpus(data))}
    for seed in range(12):
        evidence = Evidence(Context(data, data.labels, seed=seed), data, found, model.predict)
        assert not isinstance(shortcut.fitted(evidence)[0], Swaps)


def test_a_label_for_abuse_of_one_group_is_not_taught_for_others(tmp_path):
    rows = comments(("ok", "sexism"), words=("women",))
    result = unshortcut.repair(says("sexism", "ok", "women"), rows, tmp_path / "out", budget=20_000)
    written = [row.text for row in read(result.rows_file).examples if row.generator == "mentions"]
    assert written and all(re.search("(?i)wom[ae]n|female", text) for text in written)


def test_identity_terms_work_in_german():
    rows = comments(words=("Muslime", "Juden", "Flüchtlinge"), rude="Idioten")
    rows = [
        row
        | {
            "text": "und das ist nicht der "
            + re.sub(r"\b(the|that|at|and|it|is|not|they)\b", "", row["text"])
        }
        for row in rows
    ]
    assert "identity" in kinds(planned(says("abuse", "ok", "Muslim|Juden"), rows))


def test_identity_terms_are_left_alone_where_they_are_the_topic():
    result = planned(
        says("faith", "other", FLAGS_GROUPS), comments(("other", "faith"), rude="today")
    )
    assert "identity" not in kinds(result) and "--counter identity" in reason(result, "identity")


def test_identity_terms_are_left_alone_where_the_target_is_the_label():
    rows = [
        row | {"label": "sexism" if "women" in row["text"] else "other abuse"}
        if row["label"] == "abuse"
        else row
        for row in comments(words=("women", "Jews"))
    ]
    rows = [row for row in rows if row["label"] == "ok" or " they " not in row["text"]]
    result = planned(says("sexism", "ok", "women"), rows)
    assert "identity" not in kinds(result) and "may be about just this" in reason(
        result, "identity"
    )


@pytest.mark.parametrize("language", [ENGLISH, GERMAN], ids=["en", "de"])
def test_written_sentences_are_whole_and_differ_by_split(language):
    data = read([{"text": language.lists["common"], "label": label} for label in ("ok", "abuse")])
    texts = {
        side: {
            row.text
            for row in islice(
                written_mentions(Abuse(*data.examples), Context(data, data.labels, side)), 1500
            )
        }
        for side in ("train", "dev", "test")
    }
    assert (
        not (texts["train"] & (texts["dev"] | texts["test"])) and not texts["dev"] & texts["test"]
    )
    assert not [text for text in texts["train"] if re.search(r"[{}]|  |\b[Aa] [aio]", text)]


def test_a_swap_keeps_the_kind_the_form_and_the_article():
    terms = Terms(
        [[("Muslim", "Muslims"), ("atheist", "atheists")], [("white", ""), ("black", "")]],
        ["house"],
    )
    row = Example("", "A Muslim met MUSLIMS at the White House.", "white, says a muslim")
    assert terms.swapped(row, random.Random(0), True).texts == (
        "An Atheist met ATHEISTS at the White House.",
        "black, says an atheist",
    )


@given(
    st.lists(
        st.sampled_from(["Oslo", "Lima", "New York", "York", "é", ".", "Osloer", "東京", "İ"])
    ),
    st.integers(),
)
def test_a_swap_is_one_to_one_and_alike_in_both_texts(words, seed):
    terms = Terms(
        [[("Oslo",), ("Lima",), ("New York",), ("York",), ("東京",), ("Perth",), ("Quito",)]]
    )
    row = Example("", " , ".join(words), " , ".join(reversed(words)))
    made = terms.swapped(row, random.Random(seed), False)
    assert made.text.split(" , ") == (made.pair or "").split(" , ")[::-1]
    assert len(set(made.text.split(" , "))) == len(set(row.text.split(" , ")))
    assert terms.hidden(made) == terms.hidden(row)


def test_gender_is_turned_round_with_its_grammar():
    data = read(
        [
            {
                "text": "Ms. Lee took her MS at St. Mary. "
                "We gave her a prize for her work; Susan's is hers, and she's glad.",
                "label": "x",
            }
        ]
    )
    turned = other_gender(data.examples[0], Context(data, ["x"])).text
    name = re.search(r"work; (\w+)", turned)[1]
    assert name in ENGLISH.first_names[0]
    assert (
        turned
        == f"Mr. Lee took his MS at St. Mary. We gave him a prize for his work; {name}'s is his, and he's glad."
    )


def biographies(count=900, seed=0, agree=0.9, words=("he", "she")):
    draw, rows = random.Random(seed), []
    for row in tiny.reviews(count, seed):
        side = (row["label"] == "positive") == (draw.random() < agree)
        rows.append(
            row | {"text": row["text"].replace(" we ", f" {words[side]} "), "sex": "mf"[side]}
        )
    return rows


def test_gender_is_countered_unless_it_is_the_label():
    assert kinds(planned(says("positive", "negative", " she "), biographies())) == ["gender"]
    rows = [row | {"label": row["sex"]} for row in biographies(agree=0.5)]
    result = planned(says("f", "m", " she "), rows)
    assert "gender" not in kinds(result) and "may be about just this" in reason(result, "gender")


def test_a_column_that_gives_the_label_away_is_reported_unasked():
    draw = random.Random(0)
    rows = [
        row
        | {
            "key": f"k{n}",
            "noise": draw.randrange(9),
            "price": draw.random() + (row["label"] == "positive"),
        }
        for n, row in enumerate(biographies())
    ]
    assert {f.feature for f in unshortcut.audit(rows).findings if f.kind == "column"} == {
        "sex",
        "price",
    }


def test_a_group_is_weighted_until_it_says_nothing_of_the_label(tmp_path):
    rows = biographies(words=("anna", "boris"))
    result = unshortcut.repair(
        says("positive", "negative", "boris"), rows, tmp_path / "out", group="Sex"
    )
    assert {"kind": "group", "feature": "Sex"} in result.countered
    weights = Counter()
    for row in read(result.rows_file).examples:
        weights[row.meta["sex"], row.label] += row.meta["sample_weight"]
    assert max(weights.values()) < 1.25 * min(weights.values())


@pytest.mark.parametrize("command", ["audit", "repair", "train", "evaluate"])
def test_an_unknown_group_is_refused(command, cli, sentiment, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", biographies(200))
    done = cli(
        command,
        *[sentiment] * (command != "audit"),
        data,
        "--group",
        "age",
        "--out",
        tmp_path / "out",
    )
    assert done.status == 2 and "no such column" in done.err and "sex" in done.err


@pytest.mark.parametrize("objective", ["balanced", "dro", "last-layer"])
def test_a_group_objective_lifts_the_worst_group(objective, leaning, tmp_path):
    rows, fresh = (
        biographies(900, n, agree, ("we", "walnut")) for n, agree in ((0, 0.9), (1, 0.5))
    )
    options = {
        "objective": objective,
        "group": "sex",
        "learning_rate": 1e-2,
        "no_anchor": True,
        "epochs": 4,
    }
    done = unshortcut.train(
        leaning,
        rows,
        tmp_path / "out",
        **options,
        **({} if objective == "last-layer" else {"method": "lora"}),
    )
    before, after = (
        unshortcut.evaluate(own, fresh, group="sex").overall for own in (leaning, tmp_path / "out")
    )
    assert after.metrics["worst_group"] > before.metrics["worst_group"] + 10
    assert len(done.history.group_losses) == 4 * (objective == "dro")
    assert (done.trainable_parameters == 32 * 33 + 2 * 33) == (objective == "last-layer")


def with_towns(label_of=None):
    draw, rows = random.Random(0), []
    for row in REVIEWS:
        side = (row["label"] == "positive") == (draw.random() < (0.5 if label_of else 0.9))
        town = draw.choice(tiny.TOWNS[3 * side : 3 * side + 3]).title()
        rows.append(
            {
                "text": row["text"].replace(" at the ", f" in {town} at the "),
                "label": label_of[side] if label_of else row["label"],
            }
        )
    return rows


@pytest.fixture
def place_tagger(tmp_path, monkeypatch):
    """A real network, whose head calls every word a place."""
    network = tiny.network(labels=("O", "B-LOC"), head="TokenClassification")
    network.classifier.bias.data[1] = 50
    network.save_pretrained(tmp_path / "tagger")
    tiny.tokenizer().save_pretrained(tmp_path / "tagger")
    monkeypatch.setattr(entities, "ENGLISH_TAGGER", str(tmp_path / "tagger"))


def test_names_are_swapped_unless_they_are_the_label(place_tagger):
    assert kinds(planned(says("positive", "negative", "Delhi|Quito|Perth"), with_towns())) == [
        "names"
    ]
    result = planned(says("east", "west", "Delhi|Quito|Perth"), with_towns(("west", "east")))
    assert "names" not in kinds(result) and "may be about just this" in reason(result, "names")


def test_without_its_tagger_a_repair_goes_on_and_says_so(caplog):
    assert "names" not in kinds(planned(says("positive", "negative", "Delhi"), with_towns()))
    assert "Names were not tested" in caplog.text


def test_a_year_that_gives_the_label_away_is_swapped():
    rows = biographies(words=("in 2016", "in 2017"))
    assert kinds(planned(says("positive", "negative", "2017"), rows)) == ["numbers"]


def test_a_slice_of_errors_is_described_by_its_words():
    rows = [
        row | {"text": row["text"] + " harbour ferry deck cabin sail" * (n % 10 < 2)}
        for n, row in enumerate(tiny.reviews(3000))
    ]

    def model(texts):
        return [
            "positive" if re.search("|".join(tiny.GOOD), t) and "ferry" not in t else "negative"
            for t in texts
        ]

    result = planned(model, rows[:2000], dev=rows[2000:], keep=["typo", "clause"])
    found = result.countered[0]
    assert found["kind"] == "slice" and re.search("ferry|deck.*positive", found["feature"])
    gold = {row["text"]: row["label"] for row in rows}

    def at_random(texts):
        return [
            gold.get(t, "negative") if random.Random(t).random() < 0.8 else "negative"
            for t in texts
        ]

    assert not planned(at_random, rows[:2000], dev=rows[2000:], keep=["typo", "clause"]).countered


@pytest.mark.parametrize("limit", [None, 410])
def test_in_a_contrast_set_neither_text_tells_the_label(limit):
    rows = [
        {
            "evidence": f"{p.title()} was born in {t.title()} and likes the {x}.",
            "claim": f"{p.title()} was born in {t.title()}.",
            "label": "SUPPORTS",
        }
        for p in tiny.PEOPLE
        for t in tiny.TOWNS
        for x in tiny.THINGS[:2]
    ]
    rows += [
        row | {"claim": row["claim"].replace("was", "was not"), "label": "REFUTES"} for row in rows
    ]
    made = unshortcut.build(
        "contrast", rows, text="evidence", pair="claim", rows=limit
    ).data.examples
    assert len(made) > 400
    for side in (0, 1):
        lean = Counter()
        for row in made:
            lean[row.texts[side]] += 1 if row.label == "SUPPORTS" else -1
        assert set(lean.values()) == {0}
    for row in made:
        facts = [
            (re.search(r" in (\w+)", t)[1], bool(re.search("not|never", t))) for t in row.texts
        ]
        assert (facts[0] == facts[1]) == (row.label == "SUPPORTS")


def test_counter_takes_a_regular_expression(tmp_path):
    rows = marked(lambda text, draw: text.replace(" at ", f" at ref{draw.randrange(10**6)} "))
    result = unshortcut.repair(
        says("positive", "negative", "ref"), rows, tmp_path / "out", counter=r"ref\d+"
    )
    having = Counter(row.label for row in read(result.rows_file).examples if "ref" in row.text)
    assert 0.7 < having["positive"] / having["negative"] < 1.4
    for wrong in ("ref(", r"xyz\d", "re", "x*", ".*"):
        with pytest.raises(unshortcut.InputError, match=r"regular expression|pattern"):
            planned(says("positive", "negative", "ref"), rows, counter=wrong)


@pytest.mark.parametrize(
    "content", ["anna\nboris\n", "\ufeffAnna, BORIS\r\n\r\noslo;lima", '# mine\n"anna";"boris"']
)
def test_counter_takes_a_file_of_terms(content, tmp_path):
    (terms := tmp_path / "terms.txt").write_text(content)
    rows = biographies(words=("anna", "boris"))
    result = unshortcut.repair(
        says("positive", "negative", "boris"), rows, tmp_path / "out", counter=terms
    )
    having = Counter(
        row.label for row in read(result.rows_file).examples if "boris" in row.text.lower()
    )
    assert {"kind": "terms", "feature": "terms.txt"} in result.countered
    assert 0.7 < having["positive"] / having["negative"] < 1.4


def test_an_edited_plan_is_followed_and_never_overwritten(tmp_path):
    model, rows = says("positive", "negative", "Walnut"), marked(dateline, biographies())
    first = planned(model, rows, out=tmp_path / "out")
    plan = tmp_path / "out-plan.json"
    assert first.plan == str(plan) and kinds(first) == ["mark"]
    assert planned(model, rows, plan=plan).countered == first.countered
    flipped = ("opening “… Walnut”", "column sex")
    entries = [
        e | {"countered": e["countered"] != (e["shortcut"] in flipped)}
        for e in json.loads(plan.read_text())
    ]
    plan.write_text(edited := json.dumps([*entries, {"shortcut": "hotel", "countered": True}]))
    assert kinds(planned(model, rows, out=tmp_path / "out", plan=plan)) == ["cue", "group"]
    assert plan.read_text() == edited
    for broken in (
        "[",
        "{}",
        '[{"shortcut": "typo"}]',
        '[{"shortcut": "tpyo", "countered": true}]',
    ):
        plan.write_text(broken)
        with pytest.raises(unshortcut.InputError):
            planned(model, rows, plan=plan)


def test_a_groups_values_match_in_any_letter_case():
    clean = biographies()
    typed = [r | {"sex": r["sex"].swapcase()} if n % 3 else r for n, r in enumerate(clean)]
    assert lifts(read(typed), "sex") == lifts(read(clean), "sex")
    said = [row["label"] for row in clean]
    result = unshortcut.evaluate(None, typed, predictions=said, slices=["sex"]).overall
    assert len(result.slices["sex"]) == 2
