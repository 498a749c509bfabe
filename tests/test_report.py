import os
import re
import shutil
import subprocess

import pytest

import unshortcut
from unshortcut.report.blocks import Chart, Examples, Heading, Paragraph, Table
from unshortcut.report.page import write_page
from unshortcut.report.text import markdown, print_blocks
from unshortcut.shortcuts.base import Excerpt

TEXT = '</svg></style><img src=x onerror="document.title=1"> [red]x[/red] \x1b[2J | a'
BLOCKS = [
    Heading(TEXT),
    Paragraph(TEXT),
    Table([TEXT], [[TEXT]]),
    Examples((TEXT,), [Excerpt((TEXT,), TEXT, TEXT, TEXT, ["img"])]),
    Chart(TEXT, [TEXT], {TEXT: [1.0]}),
]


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


def test_an_error_cannot_steer_the_terminal(cli, tmp_path):
    assert "\x1b" not in cli("audit", tmp_path / "\x1b[2J.csv").err


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_users_text_and_runs_none_of_it(tmp_path):
    rows = [
        {"text": f"{TEXT} {'yes' if n % 2 else 'no'}", "label": "ab"[n % 2 or n < 6]}
        for n in range(200)
    ]
    unshortcut.audit(rows, out=tmp_path / "out")
    flags = """--headless --disable-gpu --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --dump-dom""".split()
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path / 'profile'}"]
    page = subprocess.check_output(
        ["chromium", *flags, (tmp_path / "out" / "report.html").as_uri()], text=True, timeout=90
    )
    assert (
        "<title>Audit of data</title>" in page
        and "&lt;img src=x" in page
        and "<mark>no</mark>" in page
    )
