"""The manual's examples, run on tiny models."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import tiny

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "docs" / f"{name}.md"
    for name in (
        "repair",
        "models",
        "qa",
        "api",
        "deployment",
        "studies",
        "moderation",
        "sources",
        "groups",
        "ci",
    )
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, cli, leaning, reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(leaning, "my-model")
    shutil.copytree(reader, "qa-model")
    for seed, name in enumerate(["train", "dev", "test"]):
        rows = tiny.reviews(300 if seed else 900, seed, cue=0.9 * (seed < 2))
        column = {"groups": "fm", "ci": "fm"}.get(page.stem)
        rows = [
            row | {"gender": column[n % 3 % 2]} if column else row for n, row in enumerate(rows)
        ]
        tiny.jsonl(Path(f"{name}.jsonl"), rows)
    for seed, name in enumerate(["manuals", "tickets"]):
        tiny.jsonl(Path(f"{name}.jsonl"), tiny.questions(200, seed))
    examples = re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.S)
    assert examples
    for language, code in examples:
        if language == "toml":
            Path("recipe.toml").write_text(code)
        elif language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            # Tiny models need a higher rate, and far fewer tokens.
            flags = ["--learning-rate=1e-2", "--budget=30000"] * (" repair " in line)
            # Nor can they learn to tell a distracting sentence from the right one.
            flags += ["--keep=sentence_overlap"] * (" repair qa-model " in line)
            done = cli(*shlex.split(line)[1:], *flags)
            assert done.status == 0, (line, done.err)


def test_the_tutorial_runs_as_written_on_a_tiny_model(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tutorial.md").read_text()
    tiny.save(tmp_path / "start", head="", initializer_range=0.1, known=page[: page.index("## 2")])
    statuses = []
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, {})
            printed = capsys.readouterr().out
            continue
        code = re.sub(r"sentence-transformers/\S+", "start --epochs 6", code).replace(
            "1e-4", "1e-3"
        )
        code = code.replace("30000", "60000 --learning-rate 3e-3 --method full")
        statuses.append(cli(*shlex.split(code)[1:]).status)
    assert statuses == [0, 0, 0, 0, 1] and f"```text\n{printed}```" in page


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *(ROOT / "docs").glob("*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    assert [
        link
        for link in re.findall(r"\]\(([^)#]+)", page.read_text())
        if not (page.parent / link).exists()
    ] == []
