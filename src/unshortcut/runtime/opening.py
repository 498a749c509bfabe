"""Opening a model in torch: a hub id, a transformers folder, or a folder that we trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from unshortcut.data.example import TaskName
from unshortcut.errors import InputError
from unshortcut.models.attach import add_mixture, mixtures
from unshortcut.models.backbone import (
    Backbone,
    Origin,
    find_origin,
    fingerprint,
    load_backbone,
    loading,
    read_config,
    trained_task,
)
from unshortcut.models.experts import GatedExperts
from unshortcut.models.first_token import skip_unread_tokens
from unshortcut.models.saved import BACKBONE_FOLDER, WEIGHTS_FILE, ModelSpec, read_spec
from unshortcut.models.settings import check_casing, default_length, output_names
from unshortcut.runtime.model import Model
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.predictor import apply_options
from unshortcut.tasks.options import AnswerOptions


def _backbone(origin: Origin, task: TaskName | None, classes: Sequence[str] | None) -> Backbone:
    task = task or trained_task(read_config(origin))
    if task is None:
        raise InputError(f"{origin.location} has no classification or QA head. Train it first.")
    return load_backbone(origin, task, classes)


def _stock_spec(backbone: Backbone, run: RunOptions) -> ModelSpec:
    """From the checkpoint's own settings. A model of ours has settled these in its stored spec."""
    origin, config, is_qa = backbone.origin, backbone.network.config, backbone.task == "qa"
    check_casing(backbone.tokenizer, origin.location)
    if run.model_labels:  # The user's names will replace both of the config's lists.
        config.label2id = None
    return ModelSpec(
        task=backbone.task,
        labels=[] if is_qa else output_names(config, origin.location),
        max_length=default_length(config, backbone.tokenizer, is_qa, backbone.new_head),
        backbone=origin.location if origin.revision else None,
        revision=origin.revision,
        new_head=backbone.new_head,
    )


def _restore(network: Any, spec: ModelSpec, folder: Path) -> Any:
    """Rebuild what training added to a backbone."""
    if fingerprint(network, with_head=not spec.owns_head) != spec.fingerprint:
        raise InputError(f"{folder} was trained on another backbone than the one it now points to.")
    if spec.gate is not None:
        network = GatedExperts(network, len(spec.domains), spec.gate)
    else:
        add_mixture(network, spec.mixture)
    with loading(folder):
        weights = load_file(folder / WEIGHTS_FILE)
        expected = {name for name, tensor in network.named_parameters() if tensor.requires_grad}
        if odd := expected ^ weights.keys():
            raise InputError(f"{folder / WEIGHTS_FILE} lacks or adds a tensor: {min(odd)}.")
        network.load_state_dict(weights, strict=False)
    return network


def _switch_off(options: RunOptions, network: Any) -> None:
    silenced = options.switch_off.replace(" ", "").split(",") if options.switch_off else []
    for site in mixtures(network).values():
        if not all(number.isdigit() and int(number) < site.experts for number in silenced):
            raise InputError(f"--switch-off takes experts from 0 to {site.experts - 1}.")
        site.switched_off = tuple(map(int, silenced))


def open_model(
    name: str | Path,
    run: RunOptions,
    answers: AnswerOptions,
    task: TaskName | None = None,
    classes: Sequence[str] | None = None,
) -> Model:
    """Load on the CPU in float32, to be placed by the caller. `classes` asks for a new head."""
    folder = Path(name)
    spec = read_spec(folder)
    if spec is None or spec.method == "full":
        origin = find_origin(name if spec is None else folder / BACKBONE_FOLDER)
        backbone = _backbone(origin, task, classes)
        network = backbone.network
        if spec is None or classes is not None:
            spec = _stock_spec(backbone, run)
    else:
        local = folder / BACKBONE_FOLDER
        origin = Origin(spec.backbone, spec.revision) if spec.backbone else find_origin(local)
        backbone = _backbone(origin, spec.task, spec.labels if spec.new_head else None)
        network = _restore(backbone.network, spec, folder)
    if spec.task == "classification":
        for expert in network.experts if isinstance(network, GatedExperts) else [network]:
            skip_unread_tokens(expert)
    if isinstance(network, GatedExperts):
        network.top_1 = answers.one_expert
    apply_options(run, spec, network.config)
    _switch_off(run, network)
    model = Model(network, backbone.tokenizer, spec, origin, run, answers)
    model.folder = folder.resolve() if folder.is_dir() else None
    model.set_strength(spec.strength if run.strength is None else run.strength)
    return model
