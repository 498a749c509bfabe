"""Opening any MODEL: a hub id, a transformers folder, or a folder that we wrote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from unshortcut.data.example import Example, TaskName
from unshortcut.errors import InputError
from unshortcut.models.architectures import architecture_of
from unshortcut.models.attach import add_mixture, mixtures
from unshortcut.models.backbone import (
    Origin,
    find_origin,
    fingerprint,
    load_backbone,
    load_tokenizer,
    loading,
    read_config,
    trained_task,
)
from unshortcut.models.experts import GatedExperts
from unshortcut.models.first_token import skip_unread_tokens
from unshortcut.models.saved import BACKBONE_FOLDER, ONNX_FILE, WEIGHTS_FILE, ModelSpec, read_spec
from unshortcut.options import split_options
from unshortcut.runtime.model import Model
from unshortcut.runtime.onnx_network import OnnxNetwork
from unshortcut.runtime.options import RunOptions
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.qa import QuestionAnswering

ModelLike = str | Path | Model

_HARBOUR = "The harbour was dredged in 1962 by a firm from Rotterdam, and it now has four piers."
_ANSWERABLE = ["When was the harbour dredged?", "How many piers does the harbour have?"]
_UNANSWERABLE = ["Who wrote the opera?", "What do otters eat?", "When did the airport close?"]


def _length_limit(config: Any) -> int:
    return int(config.max_position_embeddings - architecture_of(config).reserved_positions)


def _stock(
    origin: Origin, task: TaskName | None, classes: Sequence[str] | None
) -> tuple[Any, Any, ModelSpec]:
    task = task or trained_task(read_config(origin))
    if task is None:
        raise InputError(f"{origin.location} has no classification or QA head. Train it first.")
    backbone = load_backbone(origin, task, classes)
    config = backbone.network.config
    spec = ModelSpec(
        task=task,
        labels=[] if task == "qa" else [str(config.id2label[i]) for i in range(config.num_labels)],
        max_length=min(_length_limit(config), 384 if task == "qa" else 512),
        backbone=origin.location if origin.revision else None,
        revision=origin.revision,
        new_head=backbone.new_head,
    )
    return backbone.network, backbone.tokenizer, spec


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


def _apply(options: RunOptions, spec: ModelSpec, network: Any) -> None:
    if options.max_length:
        if options.max_length > (limit := _length_limit(network.config)):
            raise InputError(f"--max-length is {options.max_length}; this model takes {limit}.")
        spec.max_length = options.max_length
    if options.model_labels:
        names = [name.strip() for name in options.model_labels.split(",")]
        if len(names) != len(spec.labels):
            raise InputError(
                f"--model-labels gives {len(names)} names for {len(spec.labels)} outputs."
            )
        spec.labels = names
    sites = mixtures(network).values()
    if not sites and (options.strength is not None or options.switch_off):
        raise InputError("--strength and --switch-off need a model with a mixture.")
    silenced = options.switch_off.replace(" ", "").split(",") if options.switch_off else []
    for site in sites:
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
    if spec is None:
        origin = find_origin(name)
        network, tokenizer, spec = _stock(origin, task, classes)
    elif spec.method == "onnx":
        origin = Origin(str(folder))
        tokenizer = load_tokenizer(origin)
        with loading(folder):
            network = OnnxNetwork(folder / ONNX_FILE, read_config(origin))
    elif spec.method == "full":
        origin = find_origin(folder / BACKBONE_FOLDER)
        network, tokenizer, stock = _stock(origin, task, classes)
        spec = spec if classes is None else stock
    else:
        local = folder / BACKBONE_FOLDER
        origin = Origin(spec.backbone, spec.revision) if spec.backbone else find_origin(local)
        network, tokenizer, _ = _stock(origin, spec.task, spec.labels if spec.new_head else None)
        network = _restore(network, spec, folder)
    if spec.task == "classification" and spec.method != "onnx":
        for expert in network.experts if isinstance(network, GatedExperts) else [network]:
            skip_unread_tokens(expert)
    if isinstance(network, GatedExperts):
        network.top_1 = answers.one_expert
    _apply(run, spec, network)
    model = Model(network, tokenizer, spec, origin, run, answers)
    model.set_strength(spec.strength if run.strength is None else run.strength)
    return model


def settle_no_answer(model: Model) -> None:
    """A stock checkpoint does not record whether it learned to abstain, so it is asked."""
    task = model.task
    if not isinstance(task, QuestionAnswering) or task.options.no_answer != "auto":
        return
    if model.spec.no_answer is None:
        task.no_answer = True
        asked = [Example("", question, _HARBOUR) for question in _ANSWERABLE + _UNANSWERABLE]
        answered = [bool(prediction.answer) for prediction in model.stream(asked)]
        model.spec.no_answer = all(answered[:2]) and sum(answered[2:]) <= 1
    task.no_answer = model.spec.no_answer


def ready(model: ModelLike, run: RunOptions, answers: AnswerOptions) -> Model:
    if isinstance(model, Model):
        return model
    opened = open_model(model, run, answers)
    opened.network.requires_grad_(False)
    opened.place()
    settle_no_answer(opened)
    return opened


def load(model: str | Path, **options: Any) -> Model:
    """Load a model to serve. `options` are the fields of `RunOptions` and `AnswerOptions`."""
    return ready(model, *split_options(options, RunOptions, AnswerOptions))
