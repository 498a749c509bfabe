import csv
import gzip
import io
import json
import lzma
import zipfile
from contextlib import suppress

import datasets
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from unshortcut import InputError
from unshortcut.data import unpacking
from unshortcut.data.labels import classes_of
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import read, read_all, split_name
from unshortcut.data.writing import write_examples

ROWS = [
    ("Très bon, vraiment", "pos"),
    ("NA", "neg"),
    ("null", "pos"),
    ("007", "neg"),
    ('He said "no"; twice', "neg"),
    ("None", "pos"),
]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def table(rows=ROWS, header=("text", "label"), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return out.getvalue()


def parquet():
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), out)
    return out.getvalue()


def xlsx(rows):
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "plain.csv": table().encode(),
    "semicolons.csv": table(delimiter=";").encode(),
    "quoted.tsv": table(delimiter="\t").encode(),
    "bom.csv": table().encode("utf-8-sig"),
    "utf16.txt": table(delimiter="\t").encode("utf-16"),
    "windows.csv": table(lineterminator="\r\n").encode("cp1252"),
    "title.csv": ("Reviews of March\n\n" + table()).encode(),
    "bracket.csv": ("[Export 2026]\n" + table()).encode(),
    "sep.csv": ("sep=;\n" + table(delimiter=";")).encode(),
    "empty_rows.csv": table([ROWS[0], ("", ""), (), *ROWS[1:], ("", "")]).encode(),
    "header_case.csv": table(header=(" TEXT", "Label ")).encode(),
    "label_case.csv": table([*ROWS[:-1], (ROWS[-1][0], " POS ")]).encode(),
    "all_quoted.csv": table(quoting=csv.QUOTE_ALL).encode(),
    "rows.jsonl": LINES.encode(),
    "bom.jsonl": (LINES + "\n\n").encode("utf-8-sig"),
    "rows.json": json.dumps(RECORDS, indent=1).encode(),
    "no_extension": LINES.encode(),
    "rows.jsonl.gz": gzip.compress(LINES.encode()),
    "rows.csv.xz": lzma.compress(table().encode()),
    "rows.parquet": parquet(),
    "rows.parquet.gz": gzip.compress(parquet()),
    "book.xlsx": xlsx([["Reviews"], [], ["Text", "Label"], *ROWS]),
}


@pytest.fixture
def saved(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def contents(data):
    return [(example.text, example.label) for example in data.examples]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(name, saved):
    assert contents(read(saved(SAVED[name], name))) == ROWS


@pytest.mark.parametrize("make", [list, pandas.DataFrame, datasets.Dataset.from_list])
def test_rows_in_memory(make):
    assert contents(read(make(RECORDS))) == ROWS


def test_a_hub_set_gives_its_class_names(tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["pos", "neg"])
    )
    (tmp_path / "set").mkdir()
    rows = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, 0, -1]}, features)
    rows.to_parquet(tmp_path / "set" / "train.parquet")
    for source in (f"hf:{tmp_path / 'set'}:train", tmp_path / "set" / "train.parquet", rows):
        assert contents(read(source)) == [("a", "neg"), ("b", "pos")]


@given(
    st.lists(
        st.text(st.sampled_from("ab ,;\"\n'é中|"), min_size=1).map(str.strip).filter(bool),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
)
def test_any_properly_quoted_table_comes_back(tmp_path_factory, texts, delimiter):
    rows, path = [(text, "x") for text in texts], tmp_path_factory.mktemp("table") / "t.txt"
    path.write_text(table(rows, delimiter=delimiter), "utf-8")
    assert contents(read(path)) == rows


def test_bare_quotes_in_a_tsv_swallow_no_row(saved):
    rows = [('"opens here', "a"), ("plain", "b"), ('closes here"', "a")]
    assert (
        contents(read(saved("text\tlabel\n" + "".join(f"{t}\t{y}\n" for t, y in rows), "d.tsv")))
        == rows
    )


@pytest.mark.parametrize(
    ("written", "labels", "skipped"),
    [
        ("a b - a", "a b a", 1),
        ("0 1 -1 1", "0 1 1", 1),
        ("-1 1 1", "-1 1 1", 0),
        ("-2 -1 0 1", "-2 -1 0 1", 0),
        ("1.0 0e+00 １", "1 0 1", 0),
        ("NA None", "NA None", 0),
    ],
)
def test_labels(written, labels, skipped, saved):
    data = read(saved(table([("t", label) for label in written.split()])))
    assert [e.label for e in data.examples] == labels.split() and data.skipped.total() == skipped


def test_flags_name_other_columns_and_labels(saved):
    options = ReadOptions(text="left", pair="right", label="y", label_names="0=no,1=yes")
    (example,) = read(saved("Left,Right,Y,genre\na,b,1,news\n"), options).examples
    assert (example.texts, example.label, example.meta) == (("a", "b"), "yes", {"genre": "news"})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Proszę o pomoc, paczka nie dotarła i chcę zwrócić pieniądze"),
        ("cp1254", "Siparişim hâlâ gelmedi, lütfen yardımcı olur musunuz, teşekkürler"),
        ("cp1253", "Η παραγγελία μου δεν έφτασε ακόμα, παρακαλώ βοηθήστε με"),
        ("cp1251", "Мой заказ до сих пор не пришёл, помогите пожалуйста"),
        ("cp932", "注文した商品がまだ届いていません。確認してください"),
        ("cp949", "주문한 상품이 아직 도착하지 않았습니다 확인해 주세요"),
        ("gb18030", "我订购的商品还没有收到，请帮我查一下"),
    ],
)
def test_windows_code_pages(encoding, text, saved):
    assert read(saved(table([(text, "a")] * 5).encode(encoding))).examples[0].text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("at", [20, 199_999, 220_000, 2**18 - 2, 2**18 - 1, 2**18, 600_000])
@pytest.mark.parametrize("word", ["é", "café déjà vu"])
def test_the_first_accent_may_come_anywhere(encoding, at, word, saved):
    opening = "text,label\n" + "a plain row,a\n" * (at // 14 - 1)
    text = "x" * (at - len(opening)) + word
    content = f"{opening}{text},b\nthe end,a\n".encode(encoding)
    assert read(saved(content)).examples[-2].text == text


@pytest.mark.parametrize(("before", "between"), [(0, 0), (0, 60_000), (30_000, 60_000)])
def test_a_stray_zero_byte_changes_no_accent(before, between, saved):
    row = "a plain row,a\n"
    content = f"text,label\n{row * before}cut\0,a\n{row * between}café,b\n"
    assert read(saved(content.encode())).examples[-1].text == "café"


def test_a_data_row_is_not_taken_for_the_header(saved):
    with pytest.raises(InputError, match=r"no text column among \['Betreff', 'Typ'\]"):
        read(saved("Betreff,Typ\nAbsturz,bug\nWie geht das,question\nNoch eins,bug\n"))


def test_half_a_pair_is_kept_and_reported(saved, caplog):
    assert len(read(saved("premise,hypothesis,label\na,b,1\nTotal,,1\n"))) == 2
    assert "1 rows have one empty text" in caplog.text


@pytest.mark.parametrize("plain_rows", [0, 3, 3000, 40_000])
@pytest.mark.parametrize("text", ["café", "it’s", "好"])
def test_utf8_is_read_wherever_its_first_accent_stands(plain_rows, text, saved, caplog):
    assert (
        read(saved(table([("plain text", "a")] * plain_rows + [(text, "b")]))).examples[-1].text
        == text
    )
    assert not caplog.text


@pytest.mark.parametrize("offset", [float("inf"), float("nan"), "n/a", -1, "3.0"])
def test_an_offset_that_is_no_use_is_looked_up(offset):
    rows = [{"question": "?", "context": "in Oslo", "answer": "Oslo", "answer_start": offset}]
    assert read(rows).examples[0].answers[0].start == 3


def test_python_bytes_literals_are_decoded(saved):
    assert read(saved("text\tlabel\nb'caf\\xc3\\xa9'\t1\n", "d.tsv")).examples[0].text == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n1,2\n", r"no text column among \['a', 'b'\]"),
        ("text\nhello\n", "no label column"),
        ("text,label\na,b\nc,d,e\n", "row 3: 3 cells under a header of 2"),
        ('text,label\n"open,b\nc,d\n', "row 3"),
        ("text,label,label\na,b,c\n", "two columns named 'label'"),
        ("review,comment,label\na,b,c\n", "could be the text"),
        ('{"text": "a", "label": 1}\n{"text": "b", "label": }\n', "line 2: not valid JSON"),
        ('{"text": "a", "label": 1}\n{"body": "b", "label": 1}\n', "row 2: no 'text'"),
        ('[{"text": "a", "label": [[1], 2]}]', "is not a class"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps([{"text": "x" * 1_000_001, "label": 1}]), "over 1,000,000 characters"),
        (gzip.compress(LINES.encode() * 50)[:-20], "Cannot read"),
        (b"PAR1broken", "not a whole Parquet"),
        (table([("t", y) for y in ["-1", "0", "1"] * 30]), "may be a class"),
    ],
    ids=range(15),
)
def test_bad_input_names_its_cause(content, message, saved):
    with pytest.raises(InputError, match=message):
        read(saved(content, "data"))


def test_an_archive_that_unpacks_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr(unpacking, "_ALWAYS_ALLOWED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to over"):
        read(
            saved(
                gzip.compress(b"text,label\nrefused,before,this\n" + b"a,b\n" * 10**6),
                "bomb.csv.gz",
            )
        )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sheet.xml", b"0" * 10**7)
    with pytest.raises(InputError, match="unpacks to over"):
        read(saved(archive.getvalue(), "bomb.xlsx"))


def test_names_are_unique(saved):
    path = saved(table(), "same.csv")
    assert [data.name for data in read_all([f"one={path}", path], ReadOptions())] == ["one", "same"]
    with pytest.raises(InputError, match="Two data sets are named 'same'"):
        read_all([path, path], ReadOptions())


CONTEXT = "Oslo is cold. Anna lives in Oslo."
QUESTION = {"id": "q", "question": "Where?"}
LAYOUTS = {
    "squad": {
        "data": [
            {
                "paragraphs": [
                    {
                        "context": CONTEXT,
                        "qas": [QUESTION | {"answers": [{"text": "Oslo", "answer_start": 28}]}],
                    }
                ]
            }
        ]
    },
    "mrqa": [
        {"header": {}},
        {
            "context": CONTEXT,
            "qas": [
                QUESTION
                | {
                    "answers": ["Oslo"],
                    "detected_answers": [{"text": "Oslo", "char_spans": [[28, 31]]}],
                }
            ],
        },
    ],
    "hub": [QUESTION | {"context": CONTEXT, "answers": {"text": ["Oslo"], "answer_start": [28]}}],
    "wrong offset": [QUESTION | {"context": CONTEXT, "answer": "Oslo", "answer_start": 26}],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_qa_layouts(layout, saved, caplog):
    (example,) = read(saved(json.dumps(LAYOUTS[layout]), "qa.json")).examples
    assert [(a.text, a.start) for a in example.answers] == [("Oslo", 28)]
    assert ("wrong offset" in caplog.text) == (layout == "wrong offset")


@pytest.mark.parametrize("layout", ["file", "hub"])
def test_mrqa_trains_on_its_spans_and_only_scores_its_aliases(layout, tmp_path):
    context = "Tell us: the UNITED STATES, or the United States?"
    detected = {
        "file": [{"text": "United States", "char_spans": [[13, 25], [35, 47]]}],
        "hub": {"text": ["United States"], "char_spans": [{"start": [13, 35], "end": [25, 47]}]},
    }
    row = QUESTION | {"context": context, "answers": ["US"], "detected_answers": detected[layout]}
    write_examples(data := read([row]), tmp_path / "built.jsonl")
    for (example,) in (data.examples, read(tmp_path / "built.jsonl").examples):
        spans = [(a.text, a.start) for a in example.answers]
        assert spans == [("UNITED STATES", 13), ("United States", 35), ("US", None)]


def two_texts(first, second):
    return [
        {first: f"The {n} cats sat down.", second: f"Then all {n} of them slept.", "label": "a"}
        for n in range(6)
    ]


@pytest.mark.parametrize(
    "names", [("text", "hypothesis"), ("sentence", "hypothesis"), ("question", "answer")]
)
def test_both_texts_are_read_unless_one_is_named(names):
    data = read(two_texts(*names))
    assert (data.has_answers, data.fields) == (False, names)
    assert read(two_texts(*names), ReadOptions(text=names[0])).fields == names[:1]


@pytest.mark.parametrize("second", ["text2", "Response", "followup"])
def test_a_second_text_is_never_dropped_unasked(second, tmp_path):
    rows = two_texts("text", second)
    with pytest.raises(InputError, match=f"--pair '{second}'"):
        read(rows)
    for options in (ReadOptions(text="text"), ReadOptions(pair=second)):
        write_examples(data := read(rows, options), tmp_path / "built.jsonl")
        assert read(tmp_path / "built.jsonl").fields == data.fields


def test_columns_about_a_row_are_no_second_text():
    about = {"title": "A tale of six cats", "url": "http://a.example/b", "context": "news"}
    assert read([row | about for row in two_texts("text", "notes")]).fields == ("text",)


@pytest.mark.parametrize(
    ("sizes", "is_refused"),
    [((400, 500, 100), True), ((40, 50, 10), True), ((9, 9, 9, 10), True),
     ((400, 500, 9), False), ((300, 300, 300, 18), False)],
)  # fmt: skip
def test_minus_one_is_skipped_only_where_it_is_rare(sizes, is_refused):
    names = [*range(len(sizes) - 1), -1]
    rows = [{"text": "t", "label": y} for y, n in zip(names, sizes, strict=True) for _ in range(n)]
    if is_refused:
        with pytest.raises(InputError, match="may be a class"):
            read(rows)
    else:
        assert read(rows).skipped.total() == sizes[-1]
    assert len(read(rows, ReadOptions(label_names="-1=-1"))) == sum(sizes)


@pytest.mark.parametrize("scores", ["0 0.2 0.4 1.6 3.8 5", "0.137 0.9", "0,1 0,2 0,3 0,4 0,7 1"])
def test_continuous_scores_are_not_classes(scores):
    with pytest.raises(InputError, match="continuous scores"):
        classes_of(scores.split())


@pytest.mark.parametrize("names", ["1 2 3 4 5", "0.5 1 1.5 2 2.5 3 3.5 4 4.5 5", "1.1 1.2 2.1"])
def test_ratings_and_codes_are_classes(names):
    assert set(classes_of(names.split())) == set(names.split())


def test_a_lone_column_keeps_a_row_that_equals_its_header(saved):
    data = read(saved("text\nfirst\ntext\nlast\n"), labelled=False)
    assert [example.text for example in data.examples] == ["first", "text", "last"]
    assert contents(read(saved(table() + table()))) == ROWS * 2


def test_a_hub_split_may_be_sliced(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "train.parquet").write_bytes(parquet())
    for config in ("", ":default"):
        assert contents(read(f"hf:{tmp_path / 'set'}{config}:train[1:3]")) == ROWS[1:3]
    assert split_name("hf:a/b:train[:10]") == ("b_train[:10]", "hf:a/b:train[:10]")


@pytest.mark.parametrize("suffix", ["gz", "xz", "bz2", "zst"])
def test_compression_is_told_by_content_and_damage_is_an_input_error(suffix, saved):
    path = saved(LINES, f"rows.jsonl.{suffix}")
    assert contents(read(path)) == ROWS
    with xopen(path, "wt", threads=0) as file:
        file.write(LINES)
    whole = path.read_bytes()
    assert contents(read(saved(whole, "misnamed.gz"))) == ROWS
    for at in range(1, len(whole)):
        with pytest.raises(InputError):
            read(saved(whole[:at], path.name))
        with suppress(InputError):  # No checksum covers some bytes, such as gzip's date.
            flipped = whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
            assert contents(read(saved(flipped, path.name))) == ROWS or suffix == "zst"


@pytest.mark.parametrize("plain_rows", [0, 300])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac_roman", "La crème brûlée était déjà froide, quel désastre"),
        ("cp850", "Die Tür schließt nicht, völlig überteuert und häßlich"),
        ("cp1257", "Užsakymas vėluoja, prašau grąžinti pinigus, ačiū"),
        ("koi8_r", "Посылка пришла вовремя, спасибо продавцу"),
        ("iso8859_2", "Zamówiłem książkę, wciąż jej nie dostałem, proszę sprawdzić"),
        ("euc_jp", "注文した商品がまだ届いていません"),
    ],
)
def test_a_legacy_encoding_is_read_right_or_refused(encoding, text, plain_rows, saved):
    path = saved(
        table([("a plain row of words", "a")] * plain_rows + [(text, "b")]).encode(encoding)
    )
    try:
        assert read(path).examples[-1].text == text
    except InputError as error:
        assert "--encoding" in str(error)
    assert read(path, ReadOptions(encoding=encoding)).examples[-1].text == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["it’s fine", "costs £5", "a naïve plot", "20°C…", "Søren’s"])
def test_excels_files_need_no_flag_for_a_few_accents(encoding, text, saved):
    assert contents(read(saved(table([(text, "a")]).encode(encoding)))) == [(text, "a")]
