"""The commands. Each calls the Python function of its name, and prints the result."""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import unshortcut
from unshortcut.backends.options import (
    DeviceOptions,
    FunctionOptions,
    ModelOptions,
    RunOptions,
    StrengthOptions,
)
from unshortcut.cli.functions import resolved
from unshortcut.cli.live import live_progress
from unshortcut.cli.printing import check_format, command_line, ending, show, unused
from unshortcut.commands.build.options import BuildOptions
from unshortcut.commands.export.options import ExportOptions
from unshortcut.commands.repair.options import RepairOptions
from unshortcut.data.options import ReadOptions
from unshortcut.errors import InputError
from unshortcut.methods.options import LoraOptions
from unshortcut.models.config import AdapterOptions, GateConfig, MixtureConfig
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.settings import TrainSettings

GATE_FAILED = 1
app = App(
    name="unshortcut",
    help=unshortcut.__doc__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)

Reading = Annotated[ReadOptions | None, Parameter(name="*", group="Reading data")]
Running = Annotated[RunOptions | None, Parameter(name="*", group="Running a model")]
Placing = Annotated[DeviceOptions | None, Parameter(name="*", group="Running a model")]
Loading = Annotated[ModelOptions | None, Parameter(name="*", group="Running a model")]
Scaling = Annotated[StrengthOptions | None, Parameter(name="*", group="Running a model")]
Calling = Annotated[FunctionOptions | None, Parameter(name="*", group="Running a model")]
Adapting = Annotated[AdapterOptions | None, Parameter(name="*", group="Adapters")]
Ranking = Annotated[LoraOptions | None, Parameter(name="*", group="Adapters")]
Exporting = Annotated[ExportOptions | None, Parameter(name="*", group="Exporting")]
Answering = Annotated[AnswerOptions | None, Parameter(name="*", group="QA answers")]
Mixing = Annotated[MixtureConfig | None, Parameter(name="*", group="Adapters")]
Gating = Annotated[GateConfig | None, Parameter(name="*", group="Gated experts")]
Training = Annotated[TrainSettings | None, Parameter(name="*", group="Training")]
Repairing = Annotated[RepairOptions | None, Parameter(name="*", group="Repairing")]
Building = Annotated[BuildOptions | None, Parameter(name="*", group="Building")]
Model = Annotated[
    str,
    Parameter(help="A hub id, a transformers or peft folder, or a folder that unshortcut wrote."),
]
ModelOrFunction = Annotated[
    str, Parameter(help="A hub id, a model's folder, or MODULE:FUNCTION of a list of texts.")
]
Data = Annotated[str, Parameter(help="A file or hf:ID[:CONFIG]:SPLIT, optionally as NAME=DATA.")]
Json = Annotated[bool, Parameter(help="Print the result as JSON.")]
Markdown = Annotated[bool, Parameter(help="Print the result as Markdown, for a pull request.")]
Overwrite = Annotated[
    bool, Parameter(help="Replace an earlier result in --out, once the new one is whole.")
]
MaxDrop = Annotated[
    float | None,
    Parameter(
        help="Exit with 1 if a score is over this many points below --baseline's, beyond the noise."
    ),
]
Report = Annotated[Path | None, Parameter(help="A folder for report.html and the result as JSON.")]


def _flat(*groups: Any) -> dict[str, Any]:
    return {name: value for group in groups if group for name, value in vars(group).items()}


@app.command(sort_key=0)
def demo(
    *, out: Path = Path("unshortcut-demo"), overwrite: Overwrite = False, json: Json = False
) -> int:
    """Find and repair a shortcut in a public sentiment model, in under two minutes.

    Args:
        out: A folder for the model; the report goes beside it. An earlier demo is replaced.
    """
    from unshortcut.commands.demo import served

    with live_progress():
        result = unshortcut.demo(out, overwrite=overwrite)
    mine = command_line(["audit", "train.csv"], model="my-model")
    last = ending(result.report, "Next, look at a model of your own:", mine)
    show(result, lambda: [*result.blocks(brief=True), *served(result), *last], json)
    return 0 if result.repaired else GATE_FAILED


@app.command(sort_key=1)
def audit(
    data: Data | None = None,
    /,
    *,
    model: ModelOrFunction | None = None,
    test: tuple[str, ...] = (),
    group: tuple[str, ...] = (),
    baseline: str | None = None,
    max_drop: MaxDrop = None,
    rerun: Path | None = None,
    probe_rows: int | None = None,
    out: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
    markdown: Markdown = False,
    reading: Reading = None,
    running: Running = None,
    answering: Answering = None,
) -> int:
    """Find shortcuts in data, and how far a model leans on them.

    Args:
        model: Measure how far this model, or MODULE:FUNCTION, leans on each shortcut.
        test: A test set to check for rows that DATA has too. Repeat it for more.
        group: A column that should not decide the label, to test the model on. Repeat it for more.
        baseline: An older model to put through the same tests.
        rerun: In place of DATA: the tests.json that an audit with --model wrote to its --out. That
            audit's model is the default baseline.
        probe_rows: Rows in each test. Default: 60 to 300, by their length.
    """
    check_format(json, markdown)
    options = _flat(reading, running, answering)
    options |= {"test": test or None, "group": group, "rerun": rerun, "probe_rows": probe_rows}
    with live_progress():
        result = unshortcut.audit(
            data, resolved(model), out=out, baseline=resolved(baseline), max_drop=max_drop,
            overwrite=overwrite, **options,
        )  # fmt: skip
    given = reading, running, answering
    if model is None:
        lead = "Next, see which of these your model relies on:"
        line = command_line(["audit", data], *given, model="MODEL", group=group)
    elif data and result.has_shortcut and not baseline:
        lead = "Next, repair it. Add --dev with rows that it has not seen, if you have some:"
        line = command_line(["repair", model, data], *given, group=group, out=unused("repaired"))
    elif out:
        lead = "Next, put a later model through the same tests:"
        line = command_line(["audit"], rerun=out / "tests.json", model="NEW_MODEL", max_drop=2)
    else:
        lead = "Next, for examples and plots:"
        line = command_line(
            ["audit", *filter(None, [data])], *given, model=model, baseline=baseline, rerun=rerun,
            group=group, out=unused("audit"),
        )  # fmt: skip
    show(result, lambda: result.blocks(brief=True) + ending(out, lead, line), json, markdown)
    return GATE_FAILED if result.failures else 0


@app.command(sort_key=2)
def repair(
    model: ModelOrFunction,
    /,
    *data: Data,
    out: Path | None = None,
    report: Path | None = None,
    dev: tuple[str, ...] = (),
    test: tuple[str, ...] = (),
    counter_set: tuple[str, ...] = (),
    reference_text: str | None = None,
    plan: Path | None = None,
    dry_run: bool = False,
    overwrite: Overwrite = False,
    json: Json = False,
    markdown: Markdown = False,
    repairing: Repairing = None,
    adapting: Adapting = None,
    ranking: Ranking = None,
    reading: Reading = None,
    placing: Placing = None,
    loading: Loading = None,
    calling: Calling = None,
    answering: Answering = None,
) -> int:
    """Audit, build counter-examples, train and evaluate. Exits with 1 unless it is repaired.

    Args:
        out: A folder for the model, with no text of the data. For a function: for rows to train on.
        report: A folder for report.html, the plan and the training rows. Default: OUT-report.
        dev: Labelled rows that the model has not seen; they verify the cost on ordinary rows.
        test: A set to report before and after. It chooses nothing.
        counter_set: Your own counter-examples to train on.
        reference_text: Harmless text. Its sentences that name a group of people are trained on.
        plan: Follow this plan, which --dry-run wrote and you may have edited.
        dry_run: Show what would be countered and why, write that to OUT-plan.json, and stop.
    """
    check_format(json, markdown)
    given = repairing, adapting, ranking, reading, placing, loading, calling, answering
    inputs: dict[str, Any] = {"dev": dev, "test": test, "counter_set": counter_set}
    inputs |= {"reference_text": reference_text, "plan": plan}
    with live_progress():
        result = unshortcut.repair(
            resolved(model), data, Path("unshortcut") if dry_run and out is None else out,
            report=report, dry_run=dry_run, overwrite=overwrite, **inputs, **_flat(*given),
        )  # fmt: skip
    unseen, again = dev or data[:1], ["repair", model, *data]
    if dry_run:
        lead = "Next, edit the plan if you wish, and follow it:"
        line = command_line(
            again, *given, **inputs | {"plan": result.plan}, out=out or unused("repaired")
        )
    elif result.strength or result.rows_file:
        lead = "Next, put both models through every shortcut test:"
        new = "NEW_MODEL" if result.rows_file else out
        line = command_line(["audit", unseen[0]], reading, loading, model=new, baseline=model)
    else:
        lead = "Next, see what was left alone and why:"
        line = command_line(again, *given, **inputs, dry_run=True)
    last = ending(result.report, lead, line)
    show(result, lambda: result.blocks(brief=True) + last, json, markdown)
    return 0 if dry_run or result.repaired or result.rows_file else GATE_FAILED


@app.command(sort_key=3)
def build(
    kind: str,
    data: Data,
    /,
    *,
    out: Path,
    overwrite: bool = False,
    json: Json = False,
    building: Building = None,
    reading: Reading = None,
) -> None:
    """Write one counter-set, augmented set or probe set.

    Args:
        kind: Subsets: hard, lls, lls-paper, z-filter, patterns, lms, balance, split, sample.
            Generators: grammar, unseen-grammar, argument-swap, passive, embedding, modifier,
            coordination, fronting, scramble, low-overlap, contrast, clause, typo, swap, shuffle, cue.
            Augmentations: synonym, insert, word-swap, delete (join them with +), eda, masked-lm,
            paraphrase, relabel. QA: sentence, later-answer, distractor. Tests only: stress-overlap,
            stress-negation, stress-length, stress-spelling.
        out: A JSON Lines file.
        overwrite: Replace --out even if build did not write it.
    """
    with live_progress():
        result = unshortcut.build(kind, data, out, overwrite=overwrite, **_flat(building, reading))
    show(result.summary(), result.blocks, json)


@app.command(sort_key=4)
def train(
    model: Model,
    /,
    *data: Data,
    out: Path,
    dev: tuple[str, ...] = (),
    anchor: tuple[str, ...] = (),
    overwrite: Overwrite = False,
    json: Json = False,
    training: Training = None,
    mixing: Mixing = None,
    ranking: Ranking = None,
    gating: Gating = None,
    reading: Reading = None,
    placing: Placing = None,
    loading: Loading = None,
    answering: Answering = None,
) -> None:
    """Train on one or more sets; each is one bias or domain.

    Args:
        out: A folder for the model.
        dev: Rows that choose the checkpoint. Repeat it for more.
        anchor: Ordinary rows on which the model should keep its answers.
    """
    options = _flat(training, mixing, ranking, gating, reading, placing, loading, answering)
    with live_progress():
        result = unshortcut.train(
            model, data, out, dev=dev, anchor=anchor, overwrite=overwrite, **options
        )
    show(result, result.blocks, json)


@app.command(sort_key=5)
def evaluate(
    *model_and_data: str,
    predictions: Path | None = None,
    baseline: str | None = None,
    slice: Annotated[tuple[str, ...], Parameter(alias="--group")] = (),
    fail_under: float | None = None,
    metric: str | None = None,
    max_drop: MaxDrop = None,
    out: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
    markdown: Markdown = False,
    reading: Reading = None,
    running: Running = None,
    answering: Answering = None,
) -> int:
    """Score a model, or any system's predictions, with intervals.

    Args:
        model_and_data: MODEL DATA..., or with --predictions only DATA... MODEL may be MODULE:FUNCTION.
        predictions: A file of predictions to score in place of a model.
        baseline: A model or predictions file to take paired differences against.
        slice: A column to score by. Repeat it for more.
        fail_under: Exit with 1 if any set scores under this.
        metric: For --fail-under: accuracy (default), macro_f1 or balanced_accuracy; for lists of
            labels also micro_f1; for QA, f1 (default) or exact_match.
    """
    check_format(json, markdown)
    if len(model_and_data) < (1 if predictions else 2):
        raise InputError("Give MODEL DATA..., or --predictions FILE DATA...")
    model, data = (None, model_and_data) if predictions else (model_and_data[0], model_and_data[1:])
    with live_progress():
        result = unshortcut.evaluate(
        resolved(model), data, predictions=predictions, baseline=resolved(baseline), slices=slice,
        fail_under=fail_under, metric=metric, max_drop=max_drop, out=out, overwrite=overwrite,
        **_flat(reading, running, answering),
    )  # fmt: skip
    show(result, lambda: result.blocks(brief=True), json, markdown)
    return GATE_FAILED if result.failures else 0


@app.command(sort_key=6)
def predict(
    model: ModelOrFunction,
    data: Data,
    /,
    *,
    out: Path | None = None,
    overwrite: bool = False,
    reading: Reading = None,
    running: Running = None,
    answering: Answering = None,
) -> None:
    """Predict as JSON Lines, in input order.

    Args:
        out: A file in place of standard output. A .json or .csv name gives the official QA formats.
        overwrite: Replace --out even if predict did not write it.
    """
    for prediction in unshortcut.predict(
        resolved(model), data, out=out, overwrite=overwrite, **_flat(reading, running, answering)
    ):
        sys.stdout.write(json_format.dumps(prediction.to_dict()) + "\n")
    sys.stdout.flush()


@app.command(sort_key=7)
def routes(
    model: Model,
    /,
    *data: Data,
    rows: int = 500,
    out: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
    reading: Reading = None,
    placing: Placing = None,
    loading: Loading = None,
    scaling: Scaling = None,
) -> None:
    """Show which experts handle which data.

    Args:
        rows: Rows to sample from each DATA.
    """
    from unshortcut.report.sections import route_blocks

    with live_progress():
        result = unshortcut.routes(
            model,
            data,
            rows=rows,
            out=out,
            overwrite=overwrite,
            **_flat(reading, placing, loading, scaling),
        )
    show(result, lambda: route_blocks(result, every_site=True), json)


@app.command(sort_key=8)
def study(
    recipe: Path,
    /,
    *,
    data_dir: Path = Path(),
    out: Path,
    only: tuple[str, ...] = (),
    dry_run: bool = False,
    json: Json = False,
) -> None:
    """Run a recipe of methods, seeds or searched settings, and tabulate it. Resumable.

    Args:
        recipe: A TOML file.
        data_dir: The folder that the recipe's files are in.
        out: A folder for the stages and the table. Finished stages are reused.
        only: Run this variant, and those that it needs. Repeat it for more.
        dry_run: Check the recipe and list its runs.
    """
    with live_progress():
        result = unshortcut.study(recipe, data_dir, out, only=only, dry_run=dry_run)
    show(result, result.blocks, json)


@app.command(sort_key=9)
def export(
    model: Model,
    /,
    *,
    out: Path,
    shrink: str | None = None,
    counter_set: tuple[str, ...] = (),
    prune: str | None = None,
    check: str | None = None,
    overwrite: Overwrite = False,
    json: Json = False,
    exporting: Exporting = None,
    reading: Reading = None,
    loading: Loading = None,
    scaling: Scaling = None,
) -> None:
    """Write a model that is served without this package.

    Args:
        out: A folder for the model, the tokenizer and the labels.
        shrink: Distil a smaller model on these rows, which need no labels, and on counter-examples.
        counter_set: For --shrink: more rows to learn from, such as a repair's rows.jsonl.
        prune: Drop the neurons that matter little on these rows, such as the training file. Needs --check.
        check: Labelled rows on which to compare the export with the model.
    """
    options = _flat(exporting, reading, loading, scaling)
    options |= {"shrink": shrink, "counter_set": counter_set or None}
    with live_progress():
        result = unshortcut.export(
            model, out, prune=prune, check=check, overwrite=overwrite, **options
        )
    show(result, result.blocks, json)
