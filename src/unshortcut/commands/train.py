"""`train`: SMoA, one adapter, full fine-tuning or gated experts."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from unshortcut.backends.options import DeviceOptions, ModelOptions, RunOptions, run_options
from unshortcut.backends.table import ModelLike, with_tokenizer
from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet, only_label
from unshortcut.data.groups import check_groups
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, check_one_task, read_all, read_some
from unshortcut.data.splitting import leak_free, split
from unshortcut.errors import InputError
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.methods.options import LoraOptions, MethodOptions
from unshortcut.methods.table import check_obeyed, method_named
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.options import refuse_unused, split_options
from unshortcut.progress import duration, log
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.card import write_card
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.linear import bag_of_words
from unshortcut.storage import digest, write_json
from unshortcut.tasks.base import Item
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.anchoring import check_ordinary
from unshortcut.training.few_shot import few_shot_items, few_shot_settings, is_few_shot
from unshortcut.training.groups import balanced_items, train_only_the_head
from unshortcut.training.loop import History, fit
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.objectives import apply_objective
from unshortcut.training.prepare import prepare_model
from unshortcut.training.processes import shared_output
from unshortcut.training.settings import TrainSettings
from unshortcut.training.targets import add_teachers, as_anchor, encode_set, set_weights, weigh
from unshortcut.version import code_key

_WHOLE_MODEL = "full"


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


def parse_options(
    options: dict[str, Any],
) -> tuple[TrainSettings, MethodOptions, RunOptions, AnswerOptions, ReadOptions]:
    if options.get("objective") == "last-layer":
        if options.get("method", TrainSettings.method) not in (TrainSettings.method, _WHOLE_MODEL):
            raise InputError("--objective last-layer trains the head alone. Leave out --method.")
        options = options | {"method": _WHOLE_MODEL}
    groups = MixtureConfig, GateConfig, LoraOptions, DeviceOptions, ModelOptions
    settings, answers, reading, *of_methods, device, loading = split_options(
        options, TrainSettings, AnswerOptions, ReadOptions, *groups
    )
    check_obeyed(method_named(settings.method), settings, *of_methods)
    return settings, MethodOptions(*of_methods), run_options(device, loading), answers, reading


def _hold_out(
    sets: list[DataSet], dev: list[DataSet], settings: TrainSettings
) -> tuple[list[DataSet], list[DataSet]]:
    """Training sets without any dev row, and all dev sets."""
    if settings.dev_share:
        share = settings.dev_share
        parts = [split(data, [max(1, round(share * len(data)))], settings.seed) for data in sets]
        sets, dev = [rest for _, rest in parts], dev + [held for held, _ in parts if len(held)]
    return [leak_free(data, dev) for data in sets], dev


def _dev_scorer(model: TorchModel, dev: Sequence[DataSet]) -> Callable[[], float]:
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
        log.info(f"Dev score: {verdict.score:.2f}")
        return verdict.score

    return dev_score


def _check_settings(
    settings: TrainSettings, dev: Sequence[DataSet], anchors: Sequence[DataSet]
) -> None:
    if anchors and settings.no_anchor:
        raise InputError("Give either --anchor or --no-anchor.")
    if not anchors:
        refuse_unused(settings, "--anchor", "anchor_weight")
    if not (dev or settings.dev_share):
        refuse_unused(settings, "--dev or --dev-share", "eval_every", "patience")


def _check_fit(
    model: TorchModel, sets: Sequence[DataSet], anchors: Sequence[DataSet], settings: TrainSettings
) -> None:
    """Refuse training that would ruin the model."""
    if anchors and model.spec.new_head and not settings.add_experts:
        raise InputError("--anchor keeps a model near what it knows, so give a fine-tuned one.")
    if settings.objective != "plain" and not model.task.picks_one_class:
        raise InputError(
            f"--objective {settings.objective} is for classification with one label a row."
        )
    if not anchors and (label := only_label(sets)):
        raise InputError(
            f"Every row is labelled {label!r}, so the model would learn to say only "
            "that. Add rows of other labels, or --anchor DATA."
        )
    if model.spec.labels and not (model.spec.new_head or anchors or settings.no_anchor):
        check_ordinary(model, sets)


def _encoded(
    model: TorchModel, sets: Sequence[DataSet], settings: TrainSettings, scratch: Path
) -> list[list[Item]]:
    by_set = [encode_set(model, rows, scratch) for rows in sets]
    if settings.group:
        pairs = zip(by_set, sets, strict=True)
        return [balanced_items(items, rows, settings.group, settings.seed) for items, rows in pairs]
    for rows, items in zip(sets, by_set, strict=True):
        if settings.objective != "plain":
            biased = bag_of_words(Corpus(rows), settings.seed)
            apply_objective(settings.objective, model, items, rows.labels, biased)
    return by_set


def _fit(
    model: TorchModel,
    sets: list[DataSet],
    anchors: list[DataSet],
    dev: list[DataSet],
    settings: TrainSettings,
    few_shot: bool,
    scratch: Path,
) -> tuple[History, int]:
    """The history, and the number of weights that were trained."""
    by_set = _encoded(model, sets, settings, scratch)
    held = [encode_set(model, rows, scratch) for rows in anchors]
    weights = set_weights(sets, settings) + [settings.anchor_weight] * len(anchors)
    items = weigh(by_set + held, weights, settings.pooled)
    repeats = settings.passes > 1 or few_shot or anchors or dev
    with (
        lower_layers_kept(model)
        if repeats and not settings.gradient_checkpointing
        else nullcontext()
    ):
        add_teachers(model, items)
        dev_score = _dev_scorer(model, dev) if dev else None
        if few_shot:
            items = list(chain(*(few_shot_items(model, own) for own in by_set), *held))
        unchanged = model.method.grow(settings.add_experts) if settings.add_experts else 0
        return fit(
            model, items, settings, scratch, dev_score
        ), model.trainable_parameters - unchanged


def train(
    model: ModelLike,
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
    model = with_tokenizer(model, options)
    settings, of_methods, run, answers, reading = parse_options(options)
    with shared_output(out, overwrite, [model, data, dev, anchor], run.device) as space:
        sets, dev_sets = read_some(data, reading), read_all(dev, reading)
        anchors = read_all(anchor, reading, labelled=False)
        _check_settings(settings, dev_sets, anchors)
        set_weights(sets, settings)  # A fault in them is found before the model loads.
        check_groups([settings.group] if settings.group else [], sets)
        check_one_task(sets + dev_sets + anchors)
        student = prepare_model(model, sets, settings, of_methods, run, answers)
        sets, dev_sets = (list(map(student.checked, own)) for own in (sets, dev_sets))
        sets, dev_sets = _hold_out(sets, dev_sets, settings)
        anchors = [as_anchor(leak_free(rows, dev_sets)) for rows in anchors]
        check_label_order(student, sets, reading, run)
        _check_fit(student, sets, anchors, settings)
        if settings.objective == "last-layer":
            train_only_the_head(student)
        if few_shot := is_few_shot(student, sets, settings):
            settings = few_shot_settings(settings)
        elif settings.add_experts and not student.task.adapts_to_domains:
            settings = settings.for_growing()
        start = code_key(), student.weights_digest(), student.spec
        scratch = space.resumable(
            digest(*start, settings, few_shot, answers, sets, dev_sets, anchors)
        )
        history, trained = _fit(student, sets, anchors, dev_sets, settings, few_shot, scratch)
        rows = {s.name: len(s) for s in sets} | {f"{a.name} (anchor)": len(a) for a in anchors}
        seconds = time.monotonic() - started + history.seconds_before_resuming
        result = Training(str(out), rows, trained, seconds, history)
        student.method.save(student.tokenizer, space.result)
        write_card(space.result, student, rows, trained)
        record = {name: value for name, value in asdict(result).items() if name != "out"}
        write_json(space.result / "training.json", record | {"settings": asdict(settings)})
    return result
