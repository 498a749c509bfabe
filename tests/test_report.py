"""The report, the terminal, Markdown and notebooks: one story, in which users' text stays text."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nbclient
import nbformat
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

import unshortcut
from unshortcut import progress
from unshortcut.cli.live import live_progress
from unshortcut.commands.repair import advice
from unshortcut.evaluation.intervals import Estimate
from unshortcut.report import blocks as b
from unshortcut.report.excerpts import pieces
from unshortcut.report.markdown import markdown
from unshortcut.report.page import html, write_page
from unshortcut.report.terminal import print_blocks
from unshortcut.shortcuts.base import Excerpt
from unshortcut.shortcuts.illustration import differences

TEXT = '</svg></style><img src=x onerror="document.title=1"> [red]x[/red] \x1b[2J | a'
EXAMPLES = b.Examples((TEXT, TEXT), [Excerpt((TEXT, TEXT), TEXT, TEXT, TEXT, ["img"], [], TEXT)])
BLOCKS = [
    b.Heading(TEXT),
    b.Paragraph(TEXT),
    b.Table([TEXT], [[TEXT]]),
    b.Summary({"Question": [TEXT]}, EXAMPLES),
    b.Card(TEXT, [EXAMPLES, b.Plot(TEXT, {"model": Estimate(5, 1, 9)})]),
    b.Chart(TEXT, [TEXT], {TEXT: [1.0]}),
    b.Command(TEXT, TEXT),
]
JARGON = r"\b(probes?|clause|grammar|backbone|anchor\w*|neutralised|leaks?|lexical|suppl(y|ies))\b"
PLANTED = tiny.reviews(900, cue=0.9)


@pytest.fixture(scope="module")
def repaired(leaning, tmp_path_factory):
    out, dev = tmp_path_factory.mktemp("report") / "out", tiny.reviews(600, seed=3, cue=0.9)
    return unshortcut.repair(leaning, PLANTED, out, dev=dev, learning_rate=1e-2, budget=40_000)


def visible(page):
    return re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", page)


def test_text_stays_text_in_html(tmp_path):
    write_page(tmp_path, TEXT, BLOCKS)
    page = (tmp_path / "report.html").read_text()
    assert "<img" not in page and "<script" not in page and "&lt;<mark>img</mark>" in page
    assert not re.search(r'(src|href)="(https?:)?//', page)


def test_text_stays_text_in_a_terminal_and_in_markdown(capsys):
    print_blocks(BLOCKS)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and "[red]x[/red] \\x1b[2J" in printed
    assert not re.search(r"(?<!\\)<", markdown(BLOCKS))
    assert not re.search(r"@\w|#\d|://", markdown([b.Paragraph("@team #12 https://example.org")]))


def test_an_error_cannot_steer_the_terminal(cli, tmp_path):
    assert "\x1b" not in cli("audit", tmp_path / "\x1b[2J.csv").err


@given(*[st.text("ab c.é\n", max_size=30)] * 2)
def test_what_is_not_highlighted_is_the_same_in_both_texts(first, second):
    left, right = (
        pieces(Excerpt((text,), "", spans=[spans]), 0, 99)
        for text, spans in zip((first, second), differences(first, second), strict=True)
    )
    assert "".join(piece for piece, _ in left) == first
    kept = ["".join(p for p, marked in own if not marked) for own in (left, right)]
    assert re.sub(r"\s", "", kept[0]) == re.sub(r"\s", "", kept[1])


def test_the_first_screen_tells_the_story(repaired):
    page = (Path(repaired.report) / "report.html").read_text()
    first = page[: page.index("<h2>")]
    assert "Repaired. model relied on the cue “walnut”" in first and "<mark>walnut" in first
    rate = repaired.comparisons[0].rates[0]
    assert rate.baseline.low > 30 > rate.value.high
    assert f"{rate.baseline.value:.0f}% before, {rate.value.value:.0f}% now" in first
    assert "What it cost" in first and "Ship it?</dt><dd>Yes" in first
    assert not re.findall(JARGON, visible(page), re.IGNORECASE)


def test_the_example_shows_the_models_real_answers(repaired, leaning):
    real, edited = repaired.comparisons[0].shown
    assert real.before == real.gold != edited.before
    for model, said in ((leaning, edited.before), (repaired.out, edited.predicted)):
        assert unshortcut.load(model).predict(list(edited.texts))[0].label == said


def test_the_advice_never_hides_a_doubt(repaired):
    assert advice.shipping(replace(repaired, verified=False)).startswith("Not yet")
    assert advice.shipping(replace(repaired, improved=False, faults=["x fell"])).endswith("X fell.")
    assert advice.shipping(replace(repaired, strength=0)).startswith("No.")
    test = repaired.comparisons[0]
    worse = replace(test.rates[0], value=Estimate(60, 50, 70), change=Estimate(50, 40, 60))
    assert "to 60%" in advice.shipping(
        replace(repaired, comparisons=[replace(test, rates=[worse])])
    )


def test_the_terminal_is_brief_and_its_next_commands_run(cli, leaning, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    tiny.jsonl(Path("my rows.jsonl"), [{"a": r["text"], "b": r["label"]} for r in PLANTED])
    words = ["audit", "my rows.jsonl", "--model", leaning, "--text", "a", "--label", "b"]
    for command, flags in [
        ("audit", []),
        ("repair", ["--learning-rate=1e-2", "--budget=40000"]),
        ("audit", []),
    ]:
        done = cli(*words, *flags)
        *lines, last = done.out.splitlines()
        assert words[0] == command and done.status == 0, done.err
        assert len(lines) <= 25 and max(map(len, lines)) <= 80, done.out
        assert not re.findall(JARGON, done.out + done.err, re.IGNORECASE)
        words = shlex.split(last)[1:]


def test_results_become_frames_and_markdown(repaired):
    frame = repaired.to_frame().set_index(["data", "metric"])
    change = frame.loc[("ordinary rows", "accuracy"), "change"]
    assert change == repaired.ordinary[-1].differences["accuracy"].value
    assert (
        "**Ship it?** Yes" in repaired.to_markdown() and "that we saw" not in repaired.to_markdown()
    )
    assert "<html" not in repaired._repr_html_() and "<svg" in repaired._repr_html_()


def test_the_example_notebook_runs(tmp_path):
    book = nbformat.read(Path(__file__).parent.parent / "examples" / "audit.ipynb", 4)
    nbclient.execute(book, cwd=tmp_path, timeout=200)
    shown = [out["data"] for cell in book.cells for out in cell.get("outputs", []) if "data" in out]
    assert "relies on the closing" in shown[0]["text/html"] and "<table" in shown[1]["text/html"]
    assert "Passed" in shown[-1]["text/html"]


def test_progress_is_one_line_with_the_stage_and_the_time_left(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with live_progress(), progress.staged({"Loading": 1, "Training": 2, "Testing": 1}):
        progress.begin("Training")
        task = progress.Progress("Training", 100)
        task.started -= 120
        task.advance(50)
    # Two more minutes of training, and half as long as all of it for the last stage.
    assert "[2/3] Training: 50%, about 4 min left" in screen.getvalue()
    assert screen.getvalue().count("\n") <= 1


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_the_page_fits_a_phone_and_runs_none_of_its_text(repaired, tmp_path):
    pages = [html(repaired.blocks(), "Repair"), html(BLOCKS, TEXT)]
    sizes = [(pages[0], 1280), (pages[0], 360), (pages[1], 360)]
    (tmp_path / "frames.html").write_text(
        f"""<meta charset="utf-8"><body><script>
        const found = [];
        for (const [page, width] of {json.dumps(sizes).replace("<", "\\u003c")}) {{
          const frame = document.body.appendChild(document.createElement("iframe"));
          Object.assign(frame, {{width, height: 800, srcdoc: page}});
          frame.onload = () => {{
            const inside = frame.contentDocument;
            found.push([width, inside.documentElement.scrollWidth, inside.images.length,
                        inside.querySelector(".summary").getBoundingClientRect().bottom]);
            document.title = JSON.stringify(found);
          }};
        }}</script>"""
    )
    flags = """--headless --disable-gpu --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --virtual-time-budget=5000 --dump-dom""".split()
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path / 'profile'}"]
    address = (tmp_path / "frames.html").as_uri()
    dom = subprocess.check_output(["chromium", *flags, address], text=True, timeout=90)
    found = json.loads(re.search("<title>(.*?)</title>", dom)[1])
    assert len(found) == 3
    for width, needed, images, bottom in found:
        assert needed <= width and images == 0 and (bottom < 800 or width == 360)
