"""From the arguments of `repair` to its options, its data and its model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unshortcut.backends.base import Predictor
from unshortcut.backends.options import (
    DeviceOptions,
    FunctionOptions,
    ModelOptions,
    RunOptions,
    run_options,
)
from unshortcut.backends.table import ModelLike, has_weights, open_model
from unshortcut.backends.torch import source_of
from unshortcut.commands.repair.options import RepairOptions
from unshortcut.commands.repair.plan_file import following
from unshortcut.data.example import DataSet, only_label, telling_rows
from unshortcut.data.files import read_text
from unshortcut.data.groups import check_groups
from unshortcut.data.options import ReadOptions
from unshortcut.data.reading import Data, check_one_task, read, read_all, read_some
from unshortcut.errors import InputError
from unshortcut.evaluation.label_order import check_label_order
from unshortcut.methods.options import LoraOptions, MethodOptions
from unshortcut.methods.table import check_obeyed, method_named, objection
from unshortcut.models.config import AdapterOptions, MixtureConfig
from unshortcut.options import refuse_unused, split_options
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.prepare import prepare_model
from unshortcut.training.settings import TrainSettings

_EXPERTS = 5


@dataclass(frozen=True)
class Setup:
    options: RepairOptions
    training: TrainSettings
    methods: MethodOptions
    run: RunOptions
    answers: AnswerOptions
    reading: ReadOptions


@dataclass(frozen=True)
class Inputs:
    train: list[DataSet]
    dev: list[DataSet]
    tests: list[DataSet]
    counter_sets: list[DataSet]


def parse_options(given: dict[str, Any], plan: str | Path | None = None) -> Setup:
    for name in {"keep", "counter", "group"} & given.keys():
        own = [given[name]] if isinstance(given[name], str | Path) else given[name]
        if isinstance(own, list | tuple):
            given = given | {name: [str(v) if isinstance(v, Path) else v for v in own]}
    options, adapters, lora, answers, reading, *running = split_options(
        given, RepairOptions, AdapterOptions, LoraOptions, AnswerOptions, ReadOptions,
        DeviceOptions, ModelOptions, FunctionOptions,
    )  # fmt: skip
    # An option that only a mixture has asks for one.
    name = options.method or ("smoa" if objection(method_named("lora"), adapters) else "lora")
    method = method_named(name)
    if not method.can_be_weakened:
        raise InputError(
            f"repair cannot use --method {name}, whose strength cannot be lowered. Use train."
        )
    check_obeyed(method, adapters, lora)
    if not objection(method, AdapterOptions(experts=_EXPERTS)):
        adapters = replace(adapters, experts=adapters.experts or _EXPERTS)
    training = TrainSettings(
        method=name, epochs=1, learning_rate=options.learning_rate, seed=options.seed
    )
    methods = MethodOptions(MixtureConfig(**vars(adapters)), lora=lora)
    options = options if plan is None else following(plan, options)
    return Setup(options, training, methods, run_options(*running), answers, reading)


def read_inputs(
    data: Data, dev: Data, test: Data, counter_set: Data, reading: ReadOptions
) -> Inputs:
    sets, others = (
        read_some(data, reading),
        [read_all(own, reading) for own in (dev, test, counter_set)],
    )
    check_one_task([*sets, *(each for own in others for each in own)])
    return Inputs(sets, *others)


def read_reference(source: Data) -> DataSet | None:
    """A .txt or .md file is prose, and anything else holds rows."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".txt", ".md"):
        source = [line for line in read_text(Path(source)).splitlines() if line.strip()]
    return None if source is None else read(source, labelled=False)


def open_for_repair(model: ModelLike, inputs: Inputs, setup: Setup) -> Predictor:
    """Ready to train; or, where we do not hold its weights, ready to be asked."""
    if not has_weights(model):
        for group in (setup.methods.mixture, setup.methods.lora):
            refuse_unused(group, "a model that can be trained")
        refuse_unused(
            setup.options,
            "a model that can be trained",
            "method",
            "learning_rate",
            "max_loss",
            "max_disagreement",
        )
        return open_model(model, setup.run, setup.answers, telling_rows(inputs.train))
    refuse_unused(setup.run, "a function or an estimator", *vars(FunctionOptions()))
    source = source_of(model)
    if source.spec and method_named(source.spec.method).stays_attached:
        raise InputError(
            f"{source.name} is a {source.spec.method} model. Repair its backbone, or grow it with train --add-experts."
        )
    opened = prepare_model(
        model, inputs.train, setup.training, setup.methods, setup.run, setup.answers
    )
    if opened.spec.new_head:
        raise InputError(
            f"{source.name} has no head for this task, so no shortcuts yet. Train it first."
        )
    return opened


def checked(inputs: Inputs, model: Predictor, setup: Setup) -> Inputs:
    inputs = Inputs(*(list(map(model.checked, sets)) for sets in vars(inputs).values()))
    if label := only_label(inputs.train):
        raise InputError(f"Every row is labelled {label!r}. Give the model's whole training file.")
    check_groups(setup.options.group, inputs.train + inputs.dev)
    check_label_order(model, inputs.train + inputs.dev, setup.reading, setup.run)
    return inputs
