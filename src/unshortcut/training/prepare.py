"""From MODEL and a method to a network that is ready to train."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from unshortcut.backends.options import RunOptions
from unshortcut.backends.table import ModelLike, check_weights
from unshortcut.backends.torch import TorchModel, source_of
from unshortcut.data.example import DataSet, telling_rows
from unshortcut.errors import InputError
from unshortcut.methods.options import MethodOptions
from unshortcut.methods.table import method_named
from unshortcut.models.config import MixtureConfig
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import has_head, task_named, task_of
from unshortcut.training.few_shot import few_shot_layers, is_few_shot
from unshortcut.training.settings import TrainSettings


def _open(
    model: ModelLike,
    sets: Sequence[DataSet],
    new_head: bool,
    run: RunOptions,
    answers: AnswerOptions,
) -> TorchModel:
    """A model that has no head gets one for the labels of `sets`."""
    check_weights(model, "be trained")
    source, rows = source_of(model), telling_rows(sets)
    source.check_saveable()
    if not new_head and (source.spec or has_head(source.config())):
        return TorchModel(source, run, answers, rows)
    if source.spec and (method := method_named(source.spec.method)).stays_attached:
        raise InputError(
            f"{source.name} is a {method.name} model, whose head cannot be replaced. Start from its backbone."
        )
    task = task_named(run.task) if run.task else task_of(sets[0].having(rows))
    return TorchModel(source, run, answers, rows, (task, task.new_output_names(sets)))


def _resume(model: TorchModel, settings: TrainSettings, options: MethodOptions) -> None:
    name, saved = model.method.source.name, model.method.name
    if saved != settings.method:
        raise InputError(
            f"{name} is a {saved} model, which cannot be trained by {settings.method}. Start from its backbone."
        )
    if options not in (MethodOptions(), MethodOptions(MixtureConfig(layers="all"))):
        raise InputError(f"{name} already has its experts, which only --add-experts changes.")
    model.method.resume()


def _attach(
    model: TorchModel, sets: Sequence[DataSet], settings: TrainSettings, options: MethodOptions
) -> None:
    """Add what the method trains. A model that was saved with it goes on training as it is."""
    model.task.note_training(sets)
    if model.method.stays_attached:
        _resume(model, settings, options)
    elif settings.add_experts:
        raise InputError("--add-experts needs a model that was trained with --method smoa.")
    else:
        model.spec.method = settings.method
        model.method = method_named(settings.method)(model.network, model.task, model.method.source)
        if options.mixture.layers == "auto":
            layers = few_shot_layers(model) if is_few_shot(model, sets, settings) else "all"
            options = replace(options, mixture=replace(options.mixture, layers=layers))
        model.method.attach(options, [data.name for data in sets])
    model.place()


def prepare_model(
    model: ModelLike,
    sets: Sequence[DataSet],
    settings: TrainSettings,
    options: MethodOptions,
    run: RunOptions,
    answers: AnswerOptions,
) -> TorchModel:
    torch.manual_seed(settings.seed)
    opened = _open(model, sets, settings.new_head, run, answers)
    _attach(opened, list(map(opened.checked, sets)), settings, options)
    return opened
