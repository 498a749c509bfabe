"""`repair`: audit, build, train, choose and evaluate, in one run."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from unshortcut.data.example import DataSet
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, check_one_task, read_all, read_some
from unshortcut.data.splitting import leak_free, split
from unshortcut.errors import InputError
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.models.saved import read_spec
from unshortcut.options import split_options
from unshortcut.progress import duration, log
from unshortcut.repairing.choosing import Chooser
from unshortcut.repairing.drawing import draw_rows
from unshortcut.repairing.holding_out import Parts, default_budget, hold_out, unseen_dev
from unshortcut.repairing.outcome import Repair, not_repaired
from unshortcut.repairing.planning import make_plan
from unshortcut.repairing.proving import prove
from unshortcut.repairing.writing import report_folder, write_model, write_report
from unshortcut.runtime.loading import ready
from unshortcut.runtime.model import Model
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.saving import weights_digest
from unshortcut.shortcuts.base import Shortcut
from unshortcut.shortcuts.catalogue import SHORTCUTS, strongest_first
from unshortcut.shortcuts.options import RepairOptions
from unshortcut.shortcuts.reliance import Predict, remembering
from unshortcut.storage import digest
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.loop import History, fit
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.processes import shared_output
from unshortcut.training.settings import TrainSettings
from unshortcut.training.starting import start_model
from unshortcut.training.targets import add_teachers, encode_set, weigh
from unshortcut.version import code_key

OPTIONS = RepairOptions, MixtureConfig, RunOptions, AnswerOptions, ReadOptions
_EXPERTS = 5
_ANCHOR_WEIGHT = 2.0
_PASSES_PER_TOKEN = 4.3  # Forward passes' worth of work in a whole run, for each budgeted token.


def _announce_time(parts: Parts, backbone: Predict) -> None:
    timed = parts.dev.having(parts.dev.examples[: math.ceil(4000 / parts.row_tokens)])
    started = time.monotonic()
    backbone(timed)
    each = (time.monotonic() - started) / (len(timed) * parts.row_tokens)
    tokens = min(parts.budget, 10 * len(parts.train) * parts.row_tokens)
    log.info(
        f"This takes about {duration(each * tokens * _PASSES_PER_TOKEN)}. After a kill, run it again to resume."
    )


def _train(
    model: Model, sets: list[DataSet], settings: TrainSettings, chooser: Chooser, scratch: Path
) -> History:
    by_set = [encode_set(model, rows, settings, scratch) for rows in sets]
    weights = [_ANCHOR_WEIGHT if rows.name.endswith("anchor") else 1.0 for rows in sets]
    items = weigh(by_set, weights, pooled=True)
    model.set_strength(0)
    add_teachers(model, items)
    model.set_strength(1)
    steps = math.ceil(len(items) / model.task.batch_size)
    settings = replace(settings, eval_every=math.ceil(0.7 * steps))
    return fit(model, items, settings, scratch, chooser.checkpoint_score)


def repair(
    model: str | Path,
    data: Data,
    out: str | Path | None = None,
    *,
    dev: Data = None,
    test: Data = None,
    counter_set: Data = None,
    shortcuts: Sequence[Shortcut] = (),
    report: str | Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Repair:
    """Train `model`'s shortcuts out, given its training `data`, and save the result to `out`.

    `dev` holds rows that the model has not seen, `test` sets are only reported, and `counter_set`
    and `shortcuts` add your own. Where nothing is gained, `improved` is False and the mixture off.
    The report quotes rows, so it goes to a folder of its own: `report`, or `<out>-report`.
    """
    started = time.monotonic()
    wishes, mixture, run, answers, reading = split_options(options, *OPTIONS)
    if out is None and not dry_run:
        raise InputError("Give --out DIR, or --dry-run.")
    if (saved := read_spec(Path(model))) and saved.method != "full":
        raise InputError(
            f"{model} is a {saved.method} model. Repair its backbone, or grow it with train --add-experts."
        )
    with ExitStack() as stack:
        space = report_space = None
        if out is not None and not dry_run:
            report, reads = (
                report_folder(out, report),
                [model, wishes.teacher, data, dev, test, counter_set],
            )
            report_space = stack.enter_context(shared_output(report, overwrite, reads))
            space = stack.enter_context(shared_output(out, overwrite, reads))
        sets = read_some(data, reading)
        dev_sets, tests, own = (read_all(given, reading) for given in (dev, test, counter_set))
        check_one_task(sets + dev_sets + tests + own)
        if len({label for rows in sets for label in rows.labels}) == 1:
            raise InputError(
                f"Every row is labelled {sets[0].labels[0]!r}. Give the model's whole training file."
            )
        settings = TrainSettings(
            method=wishes.method, epochs=1, learning_rate=wishes.learning_rate, seed=wishes.seed
        )
        if wishes.method == "smoa":
            mixture = replace(mixture, experts=mixture.experts or _EXPERTS)
        if mixture.train_head:
            raise InputError(
                "repair leaves the head as it is, so that the mixture can be switched off."
            )
        student = start_model(
            model, sets, settings, mixture=mixture, gate=GateConfig(), run=run, answers=answers
        )
        if student.spec.new_head:
            raise InputError(
                f"{model} has no head for this task, so no shortcuts yet. Train it first."
            )
        for rows in dev_sets + tests + own:
            student.task.check(rows)
        if not (reading.label_names or run.model_labels):
            for rows in sets + dev_sets:
                check_label_order(student, rows)
        teacher = (
            ready(wishes.teacher, RunOptions(device=run.device), answers)
            if wishes.teacher
            else None
        )
        dev_sets = [leak_free(rows, tests) for rows in unseen_dev(dev_sets, sets)]
        sets, own = ([leak_free(rows, dev_sets + tests) for rows in given] for given in (sets, own))
        parts = hold_out(
            student, sets, dev_sets, wishes.budget or default_budget(student), wishes.seed
        )
        own = [leak_free(rows, [parts.dev, parts.test]) for rows in own]
        own_parts = [
            split(rows, [min(parts.probe_rows, len(rows) // 10)] * 2, wishes.seed) for rows in own
        ]
        parts.train = leak_free(parts.train, [part for *held, _ in own_parts for part in held])
        stack.enter_context(lower_layers_kept(student))
        backbone = remembering(student, strength=0)
        _announce_time(parts, backbone)
        plan = make_plan(parts, [*SHORTCUTS[parts.train.task], *shortcuts], backbone, wishes)
        plan.dev_probes += [held for held, _, _ in own_parts if len(held)]
        has_work = plan.countered or own
        training = (
            draw_rows(plan, [rest for *_, rest in own_parts], student, teacher) if has_work else []
        )
        findings = [tie.finding for tie in strongest_first(plan.ties)]
        counts = {rows.name: len(rows) for rows in training}
        result = Repair(
            None, parts.train.fields, parts.verified, findings, plan.decisions, plan.probes, counts
        )
        if space is None or report_space is None:
            return result
        result = replace(result, out=str(out), report=str(report))
        faults = ["no shortcut was found that can safely be countered"]
        if training:
            log.info(
                "Training on " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + " rows."
            )
            key = digest(
                code_key(),
                weights_digest(student),
                mixture,
                wishes,
                run,
                answers,
                training,
                parts.dev,
                plan.dev_probes,
            )
            chooser = Chooser(plan, student, backbone, wishes)
            history = _train(student, training, settings, chooser, space.resumable(key))
            started -= history.seconds_before_resuming
            result.tried = chooser.strengths(max(history.dev_scores.values()))
            first, last = result.tried[0], result.tried[-1]
            result.strength, faults = last.strength, last.faults[:1]
            if faults and first.faults[:1] != faults:
                faults = [first.faults[0], f"at strength {last.strength:g}, {faults[0]}"]
        if faults:
            result = not_repaired(result, faults)
        else:
            held = [rows for _, rows, _ in own_parts if len(rows)]
            result = prove(
                result,
                plan,
                student,
                backbone,
                max_loss=wishes.max_loss,
                own_probes=held,
                tests=tests,
                trained_on=training,
            )
        result.trainable_parameters = student.trainable_parameters
        result.seconds = time.monotonic() - started
        write_model(result, student, plan, sets, space.result)
        write_report(result, training, report_space.result)
    return result
