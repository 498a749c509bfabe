"""`repair`: audit, build, train, choose and evaluate, in one run."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from unshortcut.backends.options import RunOptions
from unshortcut.backends.table import ModelLike, has_weights, name_of, open_model, with_tokenizer
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.repair.black_box import write_rows
from unshortcut.commands.repair.output import report_folder, write_model, write_report
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.plan_file import offer_plan
from unshortcut.commands.repair.planning import make_plan
from unshortcut.commands.repair.proof import prove
from unshortcut.commands.repair.result import Repair, not_repaired, planned
from unshortcut.commands.repair.sampling import draw_rows
from unshortcut.commands.repair.setup import (
    Inputs,
    Setup,
    checked,
    open_for_repair,
    parse_options,
    read_inputs,
    read_reference,
)
from unshortcut.commands.repair.splits import hold_out
from unshortcut.commands.repair.training import announce_time, faults_of, train_and_choose
from unshortcut.data.example import DataSet
from unshortcut.data.reading import Data
from unshortcut.errors import InputError
from unshortcut.progress import begin, staged
from unshortcut.shortcuts.base import Predict, Shortcut
from unshortcut.shortcuts.named import is_term_file
from unshortcut.shortcuts.reliance import remembering
from unshortcut.shortcuts.table import shortcuts_for
from unshortcut.storage import Workspace
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.processes import shared_output

_STAGES = {
    "Loading": 0,
    "Finding shortcuts": 12,
    "Making counter-examples": 3,
    "Training": 75,
    "Testing the result": 10,
}


def _trained(
    result: Repair,
    model: TorchModel,
    backbone: Predict,
    plan: Plan,
    rows: Sequence[DataSet],
    inputs: Inputs,
    setup: Setup,
    space: Workspace,
) -> Repair:
    result = replace(result, trainable_parameters=model.trainable_parameters)
    if not rows:
        return not_repaired(result, ["no shortcut was found that can safely be countered"])
    begin("Training")
    tried, history = train_and_choose(model, rows, plan, backbone, setup, space)
    result = replace(
        result, tried=tried, strength=tried[-1].strength, seconds=history.seconds_before_resuming
    )
    if faults := faults_of(tried):
        return not_repaired(result, faults)
    begin("Testing the result")
    return prove(result, plan, model, backbone, setup, inputs.tests, rows)


def repair(
    model: ModelLike,
    data: Data,
    out: str | Path | None = None,
    *,
    dev: Data = None,
    test: Data = None,
    counter_set: Data = None,
    reference_text: Data = None,
    shortcuts: Sequence[Shortcut] = (),
    plan: str | Path | None = None,
    report: str | Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Repair:
    """Train `model`'s shortcuts out, given its training `data`, and save the result to `out`.

    `dev` holds rows that the model has not seen, `test` sets are only reported, and `counter_set`
    and `shortcuts` add your own. Where nothing is gained, the saved model is the old one. For a
    function or an estimator, `out` gets rows to train it on. The report quotes rows, so it goes to
    a folder of its own: `report`, or `<out>-report`. A dry run writes `<out>-plan.json`, which
    `plan` takes back.
    """
    started, model = time.monotonic(), with_tokenizer(model, options)
    setup = parse_options(options, plan)
    if out is None and not dry_run:
        raise InputError("Give --out DIR, or --dry-run.")
    with ExitStack() as stack:
        stack.enter_context(staged(_STAGES))
        if out is not None and not dry_run:
            report = report_folder(out, report)
            reads = [model, setup.options.teacher, data, dev, test, counter_set, reference_text]
            reads += [name for name in setup.options.counter if is_term_file(name)]
            report_space, space = (
                stack.enter_context(shared_output(own, overwrite, reads, setup.run.device))
                for own in (report, out)
            )
        inputs = read_inputs(data, dev, test, counter_set, setup.reading)
        reference = read_reference(reference_text)
        opened = open_for_repair(model, inputs, setup)
        inputs = checked(inputs, opened, setup)
        teacher = setup.options.teacher and open_model(
            setup.options.teacher, RunOptions(device=setup.run.device), setup.answers
        )
        splits = hold_out(opened, inputs, setup.options)
        student = cast(TorchModel, opened) if has_weights(opened) else None
        backbone = remembering(opened, strength=0 if student else None)
        if student:
            stack.enter_context(lower_layers_kept(student))
            announce_time(splits, backbone)
        begin("Finding shortcuts")
        every = shortcuts_for(splits.train, shortcuts, setup.options.group, reference)
        made = make_plan(splits, every, backbone, setup.options)
        begin("Making counter-examples")
        rows = draw_rows(made, opened, teacher or None, setup.options.budget)
        result = planned(name_of(model), made, rows)
        if dry_run:
            return replace(result, plan=offer_plan(out, made.decisions, overwrite) if out else None)
        result = replace(result, out=str(out), report=str(report))
        if student:
            result = _trained(result, student, backbone, made, rows, inputs, setup, space)
        else:
            result = write_rows(result, made, inputs.train, rows, opened.description, space.result)
        result = replace(result, seconds=result.seconds + time.monotonic() - started)
        if student:
            write_model(result, student, made, inputs.train, space.result)
        write_report(result, rows, report_space.result)
    return result
