"""Every shipped recipe, with tiny models and rows in place of the real ones."""

import random
from pathlib import Path

import pytest
import tiny

import unshortcut
from unshortcut.generators import eda
from unshortcut.studies import study as studying
from unshortcut.studies.recipe import read_recipe

RECIPES = sorted((Path(__file__).parents[1] / "recipes").glob("*.toml"))
each = pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)


@each
def test_a_dry_run_passes(path, tmp_path):
    recipe = read_recipe(path)
    for stage in recipe.data.values():
        if stage.file and not stage.file.startswith("hf:"):
            (tmp_path / stage.file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / stage.file).touch()
    rows = unshortcut.study(path, tmp_path, tmp_path / "out", dry_run=True).rows
    assert [row.variant for row in rows] == list(recipe.variants)


def rows_of(is_qa, count, seed):
    if is_qa:
        rows = tiny.questions(12, seed)
        return [row | {"context": f"{row['context']} The film was fine."} for row in rows]
    # Random labels, and some rows of rare words alone, so that every filter keeps some rows.
    draw = random.Random(seed)
    rare = [{"premise": f"a{seed}x{n}", "hypothesis": f"b{seed}x{n}"} for n in range(count // 5)]
    return [row | {"label": draw.choice(tiny.NLI_LABELS)} for row in tiny.pairs(count, seed) + rare]


def helper_models(folder, classifier):
    size = {"vocab_size": len(tiny.tokenizer())}
    writer = {"d_ff": 16, "num_decoder_layers": 1, "decoder_start_token_id": 0, "eos_token_id": 2}
    return {
        "masked-lm": tiny.save(folder / "mlm", head="MaskedLM", **size),
        "paraphrase": tiny.save(folder / "t5", "t5", head="Seq2SeqLM", **size, **writer),
        "hard": classifier,
    }


@each
def test_every_variant_runs(path, nli, reader, tmp_path, monkeypatch):
    recipe, is_qa = read_recipe(path), path.stem.startswith("qa")
    model, helpers = str(reader if is_qa else nli), helper_models(tmp_path, nli)
    for number, (name, stage) in enumerate(recipe.data.items()):
        if stage.file:
            rows = rows_of(is_qa, 20 if name in recipe.tests else 150, number)
            stage.file, stage.options = tiny.jsonl(tmp_path / f"{name}.jsonl", rows).name, {}
        if stage.build in ("masked-lm", "paraphrase") or "model" in stage.options:
            stage.options |= {"model": str(helpers[stage.build]), "rows": 12}
        if "teacher" in stage.options:
            stage.options["teacher"] = model
    for variant in recipe.variants.values():
        variant.seeds, variant.trials = [0], 1
        if variant.model and variant.model not in recipe.variants:
            variant.model = model
        if variant.train:
            variant.options["epochs"] = 1
        elif variant.repair:
            variant.options["budget"] = 4000
    monkeypatch.setattr(studying, "read_recipe", lambda _: recipe)
    monkeypatch.setattr(eda, "synonyms", lambda word, senses=None: ["movie"] * (word == "film"))
    result = unshortcut.study(path, tmp_path, tmp_path / "out")
    assert result.gold_answer_words == (1 if is_qa else None)
    for row, variant in zip(result.rows, recipe.variants.values(), strict=True):
        assert all(list(columns) == [*recipe.columns, "Mean"] for columns in row.scores.values())
        assert row.scores and (row.trainable_parameters > 0 or not variant.train)
