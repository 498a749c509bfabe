import os
import re
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import unshortcut
from unshortcut import InputError
from unshortcut.data.example import Answer, DataSet, Example
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import read
from unshortcut.data.splitting import without_leaks
from unshortcut.generators import eda, lexicon
from unshortcut.generators.context import Context
from unshortcut.generators.cues import Cue
from unshortcut.generators.synonyms import synonyms
from unshortcut.generators.table import GENERATORS, generated
from unshortcut.generators.words import plain_words

QA_EDITS = ["synonym", "insert", "word-swap", "delete", "sentence", "later-answer", "distractor"]
PIECES = ["the", "film", "Anna", "U.S.", "3.14", "Oslo.", "中文", "!", "fine,"]
SPACES = [" ", " ", "\n", "\u00a0", "  ", ""]


@pytest.fixture(autouse=True, scope="module")
def small_thesaurus():
    """So that these tests need no WordNet."""
    table = {"film": ["movie", "motion picture"], "fine": ["good"], "book": ["volume"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(eda, "synonyms", lambda word, senses=None: table.get(word.lower(), []))
        yield


def test_synonyms_come_from_wordnet_or_the_message_says_how():
    try:
        assert (
            "movie" in synonyms("film") and "film" not in synonyms("film") and not synonyms("not")
        )
    except InputError as error:
        assert "python -m nltk.downloader" in str(error)


@st.composite
def questions(draw):
    parts = draw(
        st.lists(
            st.tuples(st.sampled_from(PIECES), st.sampled_from(SPACES)), min_size=1, max_size=14
        )
    )
    context, answers = "".join(word + space for word, space in parts), []
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(context) - 1))
        answers.append(Answer(context[start : draw(st.integers(start + 1, len(context)))], start))
    return Example("q", "Where does Anna see the film?", context, answers=tuple(answers))


@pytest.mark.parametrize("name", QA_EDITS)
@given(row=questions(), rate=st.sampled_from([0.05, 0.5, 1.0]), seed=st.integers(0, 9))
def test_no_edit_breaks_a_span(name, row, rate, seed):
    context = Context(read(tiny.questions(8)), [], seed=seed, rate=rate)
    plain = read(tiny.questions(1, seed=5)).examples[0]
    plain = replace(plain, text="Which film did Anna see in 1990?")

    def make(source, context):
        return GENERATORS[name].make([source], context)[0]

    sure = [(plain, made) for _ in range(5) for made in make(plain, context)]
    assert sure  # An odd row may allow no edit, but a plain one does.
    for source, made in [*sure, *((row, made) for made in make(row, context))]:
        assert made.context != source.context
        assert [made.context[a.start : a.start + len(a.text)] for a in made.answers] == [
            a.text for a in source.answers
        ]


@pytest.mark.parametrize("name", ["synonym", "insert", "word-swap", "delete"])
@given(row=questions())
def test_rate_zero_changes_nothing(name, row):
    assert GENERATORS[name].make([row], Context(DataSet("", [row]), [], rate=0)) == [[]]


def test_untouched_text_stays_byte_identical():
    rows = [{"question": "Q?", "context": "U.S.\u00a0 3.14\n(film)  Oslo", "answer": "Oslo"}]
    (made,) = unshortcut.build("synonym", rows, seed=1).data.examples
    assert made.context in [
        f"U.S.\u00a0 3.14\n({word})  Oslo" for word in ("movie", "motion picture")
    ]


@pytest.mark.parametrize("name", [n for n, own in GENERATORS.items() if own.batch_rows == 1])
def test_odd_texts_crash_no_generator(name):
    texts = ["12345 678", "?!...", "这部电影很好看", "zzz qqq", "film " * 40, "a", ""]
    is_qa = GENERATORS[name].relations == ("question-answer",)
    rows = [
        Example(
            str(n), t, t, None if is_qa else "entailment", (Answer(t[:1], 0),) if is_qa else None
        )
        for n, t in enumerate(texts)
    ]
    context = Context(DataSet("odd", rows, ("a", "b")), tiny.NLI_LABELS)
    for made in (made for own in GENERATORS[name].make(rows, context) for made in own):
        assert made.meta["generator"] and made.label in (
            None,
            "entailment",
            "non-entailment",
            "non-contradiction",
        )


def test_one_seed_gives_one_file_under_any_hash_seed(tmp_path):
    pairs, qa = (
        tiny.jsonl(tmp_path / "p.jsonl", tiny.pairs(60)),
        tiny.jsonl(tmp_path / "q.jsonl", tiny.questions(30)),
    )
    jobs = [
        (kind, str(pairs))
        for kind in ("grammar", "scramble", "clause+typo", "word-swap+delete", "lls")
    ] + [("distractor", str(qa))]
    script = f"import unshortcut\nfor kind, data in {jobs}: print(unshortcut.build(kind, data, rows=50).data)"
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    )
    assert one == other


@pytest.mark.parametrize(
    ("kind", "text", "rewritten", "label"),
    [
        (
            "argument-swap",
            "The dog followed the farmer.",
            "The farmer followed the dog.",
            "non-entailment",
        ),
        (
            "passive",
            "The dog followed the farmer.",
            "The farmer was followed by the dog.",
            "entailment",
        ),
        (
            "scramble",
            "It is the flight from Paris to Rome.",
            "It is the flight from Rome to Paris.",
            "non-entailment",
        ),
        (
            "coordination",
            "She is fond of the apples and the pears.",
            "She is fond of the pears and the apples.",
            "entailment",
        ),
        (
            "fronting",
            "The rain fell on the town in March.",
            "In March, the rain fell on the town.",
            "entailment",
        ),
    ],
)
def test_rewrites_and_their_labels(kind, text, rewritten, label):
    made = unshortcut.build(
        kind, [{"id": "r", "premise": text, "hypothesis": text, "label": "entailment"}]
    ).data.examples[0]
    assert (set(made.texts), made.label) == ({text, rewritten}, label)
    assert (made.meta["source_id"], made.meta["generator"]) == ("r", kind)


def test_the_grammar_is_balanced_and_overlap_tells_nothing():
    rows = unshortcut.build("grammar", tiny.pairs(9), rows=2000).data.examples
    contained = [
        row.label for row in rows if set(plain_words(row.pair)) <= set(plain_words(row.text))
    ]
    assert len(contained) > 1400 and 0.4 < contained.count("entailment") / len(contained) < 0.6


NAME = r"(?:the \w+|[A-Z]\w+)"
CLAUSE = rf"{NAME} \w+(?: {NAME})?"


@pytest.mark.parametrize(
    ("premise", "hypothesis", "entailed"),
    [
        (rf"({NAME}) (\w+ed) ({NAME})", r"\3 \2 \1", False),
        (rf"({NAME}) (?:was|were) (\w+ed) by ({NAME})", r"\3 \2 \1", True),
        (rf"({NAME}) (?:was|were) (\w+ed) by ({NAME})", r"\1 \2 \3", False),
        (rf"({NAME}) (?:who|that) ({NAME}) (\w+ed) \w+", r"\2 \3 \1", True),
        (rf"{NAME} (?:who|that) \w+ed ({NAME}) (\w+ed)", r"\1 \2", False),
        (rf"(?:if|unless|supposing) ({CLAUSE}), {CLAUSE}", r"\1", False),
        (rf"(?:if|unless|supposing) {CLAUSE}, ({CLAUSE})", r"\1", False),
        (rf"(?:because|although|since) ({CLAUSE}), {CLAUSE}", r"\1", True),
        (rf"{NAME} (?:knew|realized|noticed|regretted) that ({CLAUSE})", r"\1", True),
        (rf"{NAME} (?:thought|claimed|hoped|doubted) that ({CLAUSE})", r"\1", False),
        (rf"(?:perhaps|maybe|allegedly),? ({CLAUSE})", r"\1", False),
        (rf"({CLAUSE}), or {CLAUSE}", r"\1", False),
        (rf"({CLAUSE}), but {CLAUSE}", r"\1", True),
    ],
)
def test_the_grammars_labels_follow_from_the_sentences_alone(
    premise, hypothesis, entailed, grammar
):
    def sentence(text):
        return text[0].upper() + text[1:] + "."

    labels = [
        row.label
        for row in grammar
        for text in {row.text[:-1], row.text[0].lower() + row.text[1:-1]}
        if (match := re.fullmatch(premise, text)) and row.pair == sentence(match.expand(hypothesis))
    ]
    assert set(labels) == {"entailment" if entailed else "non-entailment"}


@pytest.fixture(scope="module")
def grammar():
    return unshortcut.build("grammar", tiny.pairs(9), rows=8000).data.examples


def test_probes_and_training_rows_share_no_material():
    def material(side):
        context = Context(read(tiny.pairs(200)), tiny.NLI_LABELS, side)
        text = " ".join(
            " ".join(row.texts) for row in islice(generated("grammar", context), 500)
        ).lower()
        clauses = " ".join(" ".join(row.texts) for row in generated("clause", context)).lower()
        return {w for w in lexicon.NAMES if w.lower() in plain_words(text)} | {
            c for c in lexicon.TRUE_CLAUSES if c.lower() in clauses
        }

    train, dev, test = map(material, ("train", "dev", "test"))
    assert train and dev and test and not (train & dev or train & test or dev & test)


def test_a_generator_runs_only_where_its_rule_holds():
    german = [
        {
            "premise": "Der Hund folgte dem Bauern.",
            "hypothesis": "Ein Tier lief.",
            "label": "entailment",
        }
    ]
    with pytest.raises(InputError, match="not English"):
        unshortcut.build("clause", german)
    with pytest.raises(InputError, match="judge the form"):
        unshortcut.build("typo", [{"text": "this sentence works", "label": "acceptable"}])


def test_swap_and_stress_follow_the_benchmarks_rules():
    rows = [{"premise": "P.", "hypothesis": "H.", "label": label} for label in tiny.NLI_LABELS]
    swapped = unshortcut.build("swap", rows).data.examples
    assert [(*row.texts, row.label) for row in swapped] == [
        ("H.", "P.", y) for y in ("contradiction", "non-contradiction", "non-contradiction")
    ]
    assert (
        unshortcut.build("stress-negation", rows).data.examples[0].pair == "H and false is not true"
    )
    assert unshortcut.build("stress-length", rows).data.examples[0].text.count("true is true") == 5


@pytest.fixture(scope="module")
def mislabelled():
    """Rows 0 to 29 have a label that their words speak against."""
    rows = tiny.pairs(1500)
    return [
        row | {"label": tiny.NLI_LABELS[(n + 2) % 3]} for n, row in enumerate(rows[:30])
    ] + rows[30:]


@pytest.mark.parametrize("kind", ["hard", "lms", "lls"])
def test_a_filter_keeps_the_rows_where_words_mislead(kind, mislabelled):
    kept = [
        int(row.meta["source_id"])
        for row in unshortcut.build(kind, mislabelled, rows=30).data.examples
    ]
    assert len(kept) >= 15 and sum(number < 30 for number in kept) >= 0.9 * len(kept)


def test_hard_rows_by_a_transformer(untrained):
    built = unshortcut.build("hard", tiny.pairs(90), model=str(untrained))
    assert 0 < built.coverage < 100


def test_z_filtering_and_the_papers_lls_drop_rows_with_telltale_words():
    rows = [
        {"text": f"u{n} {'yes' if n % 2 else 'no'}" if n >= 10 else f"u{n}", "label": "ab"[n % 2]}
        for n in range(100)
    ]
    for kind in ("z-filter", "lls-paper"):
        assert [row.text for row in unshortcut.build(kind, rows).data.examples] == [
            f"u{n}" for n in range(10)
        ]


def test_split_balance_and_cue():
    rows = [
        {"premise": f"p{n // 4}", "hypothesis": f"h{n}", "label": "aaab"[n % 4]} for n in range(400)
    ]
    train, dev = (
        {row.text for row in unshortcut.build("split", rows, side=side).data.examples}
        for side in ("train", "dev")
    )
    assert (len(train), len(dev), train & dev) == (90, 10, set())
    assert unshortcut.build("balance", rows).summary()["labels"] == {"a": 100, "b": 100}
    spread = unshortcut.build("cue", tiny.reviews(600, cue=1), word="walnut").data
    assert "walnut" not in [finding.feature for finding in unshortcut.audit(spread).findings]


def test_a_teacher_measures_filters_and_relabels(nli, mislabelled, cli, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", mislabelled[:120])
    summary = cli(
        "build",
        "sample",
        data,
        "--teacher",
        nli,
        "--filter",
        "--json",
        "--out",
        tmp_path / "o.jsonl",
    ).json()
    assert summary["label_accuracy"]["value"] == 75 and len(read(tmp_path / "o.jsonl")) == 90
    coarse = [row | {"label": "non-entailment"} for row in tiny.pairs(3)]
    assert [
        row.label for row in unshortcut.build("relabel", coarse, teacher=str(nli)).data.examples
    ] == ["contradiction", "neutral"]


def test_language_models_rewrite_rows(tmp_path):
    rows = tiny.reviews(6)
    masked = tiny.save(tmp_path / "mlm", head="MaskedLM", vocab_size=len(tiny.tokenizer()))
    for made in unshortcut.build("masked-lm", rows, model=str(masked)).data.examples:
        source = rows[int(made.meta["source_id"])]["text"].split()
        assert sum(a != b for a, b in zip(made.text.split(), source, strict=True)) == 1
    writer = tiny.save(
        tmp_path / "t5",
        "t5",
        head="Seq2SeqLM",
        vocab_size=len(tiny.tokenizer()),
        d_ff=16,
        num_layers=2,
        num_decoder_layers=2,
        decoder_start_token_id=0,
        eos_token_id=2,
    )
    made = unshortcut.build("paraphrase", rows, model=str(writer)).data.examples
    assert made and all(row.label == rows[int(row.meta["source_id"])]["label"] for row in made)


def test_a_built_file_reads_with_the_flags_that_made_it(tmp_path):
    rows = [{"Betreff": "kaputt seit gestern", "Art": n, "gold_label": "x"} for n in (1, 2, 3)]
    flags = {"text": "Betreff", "label": "Art", "label_names": "1=0,2=1,3=-1"}
    unshortcut.build("typo", rows, tmp_path / "o.jsonl", **flags)
    assert [row.label for row in read(tmp_path / "o.jsonl", ReadOptions(**flags)).examples] == [
        "0",
        "1",
        "-1",
    ]


@pytest.mark.parametrize(
    ("word", "text", "left"),
    [
        ("тест", "тест аттестат", "аттестат"),
        ("été", "la société été", "la société"),
        ("好", "很好看", "很看"),
    ],
)
def test_a_cue_is_never_cut_out_of_another_word(word, text, left):
    assert Cue(word).removed(Example("", text)).text == left


def test_a_generated_copy_of_a_held_out_row_is_a_leak(tmp_path):
    rows = tiny.reviews(40)
    unshortcut.build("typo", rows, tmp_path / "typos.jsonl")
    twice = unshortcut.build("delete", tmp_path / "typos.jsonl").data
    assert len(twice) > 30 and len(without_leaks(twice, [read(rows)])) == 0
    assert len(without_leaks(read(rows), [twice])) == 40 - len(twice)
