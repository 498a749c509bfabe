"""`train`: SMoA, one adapter, full fine-tuning or gated experts."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from unshortcut.data.example import DataSet
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, check_one_task, read_all, read_some
from unshortcut.data.splitting import leak_free, split
from unshortcut.errors import InputError
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.models.attach import grow_mixture
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.options import refuse_unused, split_options
from unshortcut.progress import duration, log
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.card import write_card
from unshortcut.runtime.model import Model
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.saving import save_model, weights_digest
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.linear import bag_of_words
from unshortcut.storage import digest, write_json
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.anchoring import check_ordinary
from unshortcut.training.few_shot import few_shot_items, few_shot_settings, is_few_shot
from unshortcut.training.loop import History, fit
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.objectives import apply_objective
from unshortcut.training.processes import shared_output
from unshortcut.training.settings import TrainSettings
from unshortcut.training.starting import start_model
from unshortcut.training.targets import add_teachers, as_anchor, encode_set, set_weights, weigh
from unshortcut.version import code_key


@dataclass
class Training:
    out: str
    rows: dict[str, int]
    trainable_parameters: int
    seconds: float
    history: History

    def blocks(self) -> list[Block]:
        scores = self.history.dev_scores
        best = f" Best dev score: {max(scores.values()):.2f}." if scores else ""
        trained = f"{self.trainable_parameters:,} parameters on {sum(self.rows.values()):,} rows"
        return [
            Paragraph(f"Trained {trained} in {duration(self.seconds)}.{best} Saved to {self.out}.")
        ]


def parse_options(options: dict[str, Any]) -> list[Any]:
    groups = TrainSettings, MixtureConfig, GateConfig, RunOptions, AnswerOptions, ReadOptions
    settings, _, gate, *_ = parsed = split_options(options, *groups)
    if settings.method != "experts":
        refuse_unused(gate, "--method experts")
        refuse_unused(settings, "--method experts", "gate_learning_rate")
    return parsed


def _hold_out(
    sets: list[DataSet], dev: list[DataSet], settings: TrainSettings
) -> tuple[list[DataSet], list[DataSet]]:
    """Training sets without any dev row, and all dev sets."""
    if settings.dev_share:
        share = settings.dev_share
        parts = [split(data, [max(1, round(share * len(data)))], settings.seed) for data in sets]
        sets, dev = [rest for _, rest in parts], dev + [held for held, _ in parts if len(held)]
    return [leak_free(data, dev) for data in sets], dev


def _dev_scorer(model: Model, dev: Sequence[DataSet]) -> Callable[[], float]:
    """Scores the model as it then is, against what it knew at the start."""
    start = [None if model.spec.new_head else model.predict(data) for data in dev]

    def dev_score() -> float:
        now = [model.predict(data) for data in dev]
        verdict = judge(
            [
                Change(*each)
                for each in zip(
                    dev, [s or n for s, n in zip(start, now, strict=True)], now, strict=True
                )
            ]
        )
        for harm in verdict.harms:
            log.warning(f"This checkpoint ranks last: {harm}.")
        return verdict.score

    return dev_score


def train(
    model: str | Path,
    data: Data,
    out: str | Path,
    *,
    dev: Data = None,
    anchor: Data = None,
    overwrite: bool = False,
    **options: Any,
) -> Training:
    """Train `model` on `data`, one source or several (each a bias or domain), and save to `out`.

    `options` are the command line's, with underscores: `method="adapter"`, `epochs=1`.
    """
    started = time.monotonic()
    settings, mixture, gate, run, answers, reading = parse_options(options)
    with shared_output(out, overwrite, [model, data, dev, anchor]) as space:
        sets, dev_sets = _hold_out(read_some(data, reading), read_all(dev, reading), settings)
        anchors = [
            as_anchor(leak_free(rows, dev_sets))
            for rows in read_all(anchor, reading, labelled=False)
        ]
        if anchors and settings.no_anchor:
            raise InputError("Give either --anchor or --no-anchor.")
        if not anchors:
            refuse_unused(settings, "--anchor", "anchor_weight")
        if not dev_sets:
            refuse_unused(settings, "--dev or --dev-share", "eval_every", "patience")
        weights = set_weights(sets, settings) + [settings.anchor_weight] * len(anchors)
        # Without labels, the task of an anchor is only a guess from its column names.
        check_one_task(sets + dev_sets + [replace(rows, task=sets[0].task) for rows in anchors])
        student = start_model(
            model, sets, settings, mixture=mixture, gate=gate, run=run, answers=answers
        )
        for rows in dev_sets:
            student.task.check(rows)
        if anchors and student.spec.new_head and not settings.add_experts:
            raise InputError("--anchor keeps a model near what it knows, so give a fine-tuned one.")
        if len({label for rows in sets for label in rows.labels}) == 1 and not anchors:
            raise InputError(
                f"Every row is labelled {sets[0].labels[0]!r}, so the model would learn to say only "
                "that. Add rows of other labels, or --anchor DATA."
            )
        if not student.spec.new_head and not (reading.label_names or run.model_labels):
            for rows in sets:
                check_label_order(student, rows)
        if student.spec.labels and not (student.spec.new_head or anchors or settings.no_anchor):
            check_ordinary(student, sets)
        if few_shot := is_few_shot(student, sets, settings):
            settings = few_shot_settings(settings)
        elif settings.add_experts and student.spec.task == "classification":
            settings = settings.for_growing()
        scratch = space.resumable(
            digest(
                code_key(),
                weights_digest(student),
                student.spec,
                settings,
                few_shot,
                answers,
                sets,
                dev_sets,
                anchors,
            )
        )
        by_set = [encode_set(student, rows, settings, scratch) for rows in sets + anchors]
        if settings.objective != "plain":
            if sets[0].task == "qa":
                raise InputError(f"--objective {settings.objective} is for classification.")
            for rows, own in zip(sets, by_set, strict=False):
                biased = bag_of_words(Corpus(rows), settings.seed)
                apply_objective(settings.objective, student, own, rows.labels, biased)
        items = weigh(by_set, weights, settings.pooled)
        reuses = (
            settings.passes > 1 or few_shot or anchors or dev_sets
        ) and not settings.gradient_checkpointing
        unchanged = 0
        with lower_layers_kept(student) if reuses else nullcontext():
            add_teachers(student, items)
            dev_score = _dev_scorer(student, dev_sets) if dev_sets else None
            if few_shot:
                by_set[: len(sets)] = [few_shot_items(student, own) for own in by_set[: len(sets)]]
                items = [item for own in by_set for item in own]
            if (extra := settings.add_experts) and (old := student.spec.mixture):
                unchanged = grow_mixture(student.network, extra)
                had = old.experts or 0
                student.spec.mixture = replace(old, experts=had + extra, top_k=min(old.top_k, had))
            history = fit(student, items, settings, scratch, dev_score)
        result = Training(
            out=str(out),
            rows={rows.name: len(rows) for rows in sets}
            | {f"{a.name} (anchor)": len(a) for a in anchors},
            trainable_parameters=student.trainable_parameters - unchanged,
            seconds=time.monotonic() - started + history.seconds_before_resuming,
            history=history,
        )
        save_model(student, space.result)
        write_card(space.result, student.spec, result.rows, result.trainable_parameters)
        record = {name: value for name, value in asdict(result).items() if name != "out"}
        write_json(space.result / "training.json", record | {"settings": asdict(settings)})
    return result
