"""From MODEL and a method to a network that is ready to train."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from unshortcut.data.example import DataSet
from unshortcut.data.labels import classes_of
from unshortcut.errors import InputError
from unshortcut.models.attach import add_mixture, mixtures
from unshortcut.models.backbone import find_origin, fingerprint, read_config, trained_task
from unshortcut.models.config import GateConfig, MixtureConfig, default_experts
from unshortcut.models.experts import GatedExperts
from unshortcut.models.saved import read_spec
from unshortcut.options import refuse_unused
from unshortcut.runtime.loading import settle_no_answer
from unshortcut.runtime.model import Model
from unshortcut.runtime.opening import open_model
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.options import AnswerOptions
from unshortcut.training.few_shot import few_shot_layers, is_few_shot
from unshortcut.training.settings import TrainSettings

MAX_CLASSES = 10_000


def _new_classes(sets: Sequence[DataSet]) -> list[str]:
    if sets[0].task == "qa":
        return []
    classes = classes_of(label for data in sets for label in data.labels)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"A new head needs 2 to {MAX_CLASSES:,} classes, and the data has {len(classes):,} "
            f"({classes[:3]}). Check --label."
        )
    return classes


def start_model(
    name: str | Path,
    sets: Sequence[DataSet],
    settings: TrainSettings,
    *,
    mixture: MixtureConfig,
    gate: GateConfig,
    run: RunOptions,
    answers: AnswerOptions,
) -> Model:
    """Load MODEL and add what the method trains. A saved mixture goes on training as it is."""
    torch.manual_seed(settings.seed)
    task, saved = sets[0].task, read_spec(Path(name))
    goes_on = saved is not None and saved.method != "full"
    if saved and goes_on and (saved.method != settings.method or settings.new_head):
        raise InputError(
            f"{name} is a {saved.method} model, which cannot be trained by {settings.method} "
            "or get a new head. Start from its backbone."
        )
    if run.switch_off:
        raise InputError("--switch-off is for prediction: a saved model has every expert on.")
    if not settings.trains_adapters:
        refuse_unused(mixture, "--method smoa or adapter")
    elif settings.method == "adapter":
        refuse_unused(mixture, "--method smoa", "experts", "top_k", "routing", "balance")
    if settings.add_experts and not (goes_on and settings.method == "smoa"):
        raise InputError("--add-experts needs a model that was trained with --method smoa.")
    has_head_for = saved.task if saved else trained_task(read_config(find_origin(name)))
    if has_head_for is None or settings.new_head:
        model = open_model(name, run, answers, task, _new_classes(sets))
    else:
        model = open_model(name, run, answers)
    for data in sets:
        model.task.check(data)
    spec = model.spec
    if task == "qa" and (spec.new_head or any(e.answers == () for d in sets for e in d.examples)):
        spec.no_answer = any(e.answers == () for data in sets for e in data.examples)
    if task != "qa":
        spec.texts = len(sets[0].fields)
    if goes_on and mixture not in (MixtureConfig(), MixtureConfig(layers="all")):
        raise InputError(f"{name} already has its mixture, which only --add-experts changes.")
    if spec.strength == 0:  # A repair that gained nothing: start again from the backbone's answers.
        for site in mixtures(model.network).values():
            torch.nn.init.zeros_(site.up)
        model.set_strength(1.0)
    if not goes_on:
        spec.method = settings.method
        if settings.trains_adapters:
            experts = mixture.experts or default_experts(len(sets))
            usual = few_shot_layers(model) if is_few_shot(model, sets, settings) else "all"
            spec.mixture = replace(
                mixture,
                layers=usual if mixture.layers == "auto" else mixture.layers,
                experts=1 if settings.method == "adapter" else experts,
                train_head=mixture.train_head or spec.new_head,
            )
        spec.fingerprint = fingerprint(model.network, with_head=not spec.owns_head)
        if spec.mixture is not None:
            add_mixture(model.network, spec.mixture)
        elif settings.method == "experts":
            if len(sets) < 2:
                raise InputError(
                    "--method experts trains one model for each DATA. Give two or more."
                )
            model.place()
            settle_no_answer(model)
            spec.gate, spec.domains = gate, [data.name for data in sets]
            model.network = GatedExperts(model.network, len(sets), gate)
    model.place()
    settle_no_answer(model)
    return model
