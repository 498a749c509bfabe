"""The manual's examples and the recipes, run on tiny models."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import tiny

import unshortcut

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "docs" / f"{name}.md" for name in ("repair", "qa", "api", "deployment", "studies")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, cli, sentiment, reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sentiment / "backbone", "my-model")
    shutil.copytree(reader / "backbone", "qa-model")
    for seed, name in enumerate(["train", "dev", "test"]):
        tiny.jsonl(Path(f"{name}.jsonl"), tiny.reviews(120, seed))
    for seed, name in enumerate(["manuals", "tickets"]):
        tiny.jsonl(Path(f"{name}.jsonl"), tiny.questions(30, seed))
    examples = re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.S)
    assert examples
    for language, code in examples:
        if language == "toml":
            Path("recipe.toml").write_text(code)
        elif language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            done = cli(*shlex.split(line)[1:])
            assert done.status == 0 or "Not repaired" in done.out, (line, done.err)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *(ROOT / "docs").glob("*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    assert [
        link
        for link in re.findall(r"\]\(([^)#]+)", page.read_text())
        if not (page.parent / link).exists()
    ] == []


@pytest.mark.parametrize(
    "recipe", sorted((ROOT / "recipes").glob("*.toml")), ids=lambda path: path.stem
)
def test_each_recipe_passes_a_dry_run(recipe, tmp_path):
    table = tomllib.loads(recipe.read_text())
    for stage in table["data"].values():
        if (file := stage if isinstance(stage, str) else stage.get("file")) and not file.startswith(
            "hf:"
        ):
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
    rows = unshortcut.study(recipe, tmp_path, tmp_path / "out", dry_run=True).rows
    assert [row.variant for row in rows] == list(table["variants"])
