"""`study`: a recipe's table of methods, seeds or searched settings."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from unshortcut.backends.options import RunOptions
from unshortcut.commands import train
from unshortcut.commands.build.kinds import check_options
from unshortcut.commands.build.options import BuildOptions
from unshortcut.commands.repair import setup
from unshortcut.data.options import ReadOptions
from unshortcut.errors import InputError
from unshortcut.methods.options import MethodOptions
from unshortcut.methods.table import method_named
from unshortcut.options import split_options
from unshortcut.report.markdown import markdown
from unshortcut.report.page import write_page
from unshortcut.storage import listing, locked, replacing, write_json
from unshortcut.studies.curves import dev_curve, loss_curve
from unshortcut.studies.draws import Draws, draws_of, estimates_of
from unshortcut.studies.recipe import Recipe, check_names, read_recipe
from unshortcut.studies.stages import Stages
from unshortcut.studies.table import Row, Study, mean_words
from unshortcut.tasks.options import AnswerOptions

_STAGES = "stages"
_MARKER = ".unshortcut-study"


def _check_routes(name: str, rows: int, method: str, options: MethodOptions) -> None:
    if rows and not method_named(method).learns_routes(options):
        raise InputError(f"{name} has no learned gate, so it has no routes to show.")


def _check_options(recipe: Recipe, data_folder: Path) -> None:
    """Everything that can be refused before the long work."""
    for name, stage in recipe.data.items():
        (options,) = split_options(stage.options, BuildOptions if stage.build else ReadOptions)
        if stage.build:
            check_options(stage.build, options)
        elif (
            stage.file
            and not stage.file.startswith("hf:")
            and not (data_folder / stage.file).is_file()
        ):
            raise InputError(
                f"[data.{name}]: {data_folder / stage.file} is not a file. Check --data-dir."
            )
    for name, variant in recipe.variants.items():
        split_options(variant.predict, RunOptions, AnswerOptions)
        if variant.train:
            searched = [{key: value} for key, values in variant.search.items() for value in values]
            for settings in searched or [{}]:
                training, methods, *_ = train.parse_options(recipe.options_of(name) | settings)
                _check_routes(name, variant.routes, training.method, methods)
        elif variant.repair:
            repair = setup.parse_options(variant.options)
            _check_routes(name, variant.routes, repair.training.method, repair.methods)
        elif variant.options:
            raise InputError(f"{name} trains nothing, so it cannot take {min(variant.options)}.")


def _fill(row: Row, stages: Stages) -> Draws:
    recipe = stages.recipe
    by_seed = [stages.predictions(row.variant, seed) for seed in row.seeds]
    draws = draws_of(recipe, list(map(stages.data, recipe.tests)), by_seed)
    row.scores = estimates_of(draws)
    row.answer_words = mean_words(p.answer for own in by_seed for ps in own.values() for p in ps)
    for member in recipe.variants[row.variant].ensemble or [row.variant]:
        runs = [stages.run(member, seed) for seed in recipe.seeds_of(member)]
        row.trainable_parameters += runs[0].record.get("trainable_parameters", 0)
        row.seconds += fmean(run.record.get("seconds", 0) for run in runs)
        if member == row.variant:
            history = runs[0].record.get("history", {})
            losses = history.get("losses", [])
            row.chosen, row.curve = runs[0].chosen, loss_curve(losses)
            row.dev_curve = dev_curve(history.get("dev_scores", {}), len(losses))
    if recipe.variants[row.variant].routes:
        row.routes = stages.routes(row.variant)
    return draws


def _write(result: Study, out: Path) -> None:
    write_json(out / "study.json", asdict(result))
    write_page(out, result.title, result.blocks())
    with replacing(out / "study.md") as path:
        path.write_text(markdown(result.blocks()), "utf-8")


def study(
    recipe: str | Path,
    data_dir: str | Path,
    out: str | Path,
    *,
    only: Sequence[str] = (),
    dry_run: bool = False,
) -> Study:
    """Run a recipe, reusing the stages that `out` already holds."""
    plan, out = read_recipe(recipe), Path(out)
    check_names(only, list(plan.variants), "--only")
    _check_options(plan, Path(data_dir))
    names = [name for name in plan.variants if not only or name in only or name == plan.baseline]
    result = Study(plan.title, plan.baseline, [Row(name, plan.seeds_of(name)) for name in names])
    if dry_run:
        return result
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or listing(out)):
        raise InputError(f"{out} exists and holds something else. Choose another --out.")
    with locked(out / _MARKER, out):
        stages = Stages(plan, Path(data_dir), out / _STAGES)
        stages.prepare(names)
        draws = {row.variant: _fill(row, stages) for row in result.rows}
        for row in result.rows:
            if plan.baseline not in (None, row.variant):
                row.differences = estimates_of(draws[row.variant], draws[plan.baseline or ""])
        result.comparisons = {
            f"{ours} against {theirs}": estimates_of(draws[ours], draws[theirs])
            for ours, theirs in plan.compare
            if {ours, theirs} <= draws.keys()
        }
        tested = [row for name in plan.tests for row in stages.data(name).examples]
        result.gold_answer_words = mean_words(row.answers[0].text for row in tested if row.answers)
        _write(result, out)
    return result
