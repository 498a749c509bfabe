"""The smaller models to try, smallest first."""

from collections.abc import Iterator
from typing import Any

import torch

from unshortcut.backends.options import RunOptions
from unshortcut.backends.torch import TorchModel, source_of
from unshortcut.errors import InputError
from unshortcut.methods.full import Full
from unshortcut.models.architectures import ARCHITECTURES, head_names, layers_of
from unshortcut.tasks.options import AnswerOptions

_SHARES_OF_LAYERS = (1 / 3, 1 / 2, 2 / 3)


class _Partly(Full):
    """Some weights stay frozen. As with adapters, there is then no dropout, which soft targets do
    not need, and frozen lower layers run once for each row."""

    freezes_backbone = True


def layer_counts(teacher: TorchModel, given: tuple[int, ...]) -> list[int]:
    config, name = teacher.stock_networks[0].config, teacher.method.source.name
    if config.model_type not in ARCHITECTURES:
        raise InputError(f"Layers cannot be cut from a {config.model_type} model. Give --student.")
    layers = len(layers_of(teacher.stock_networks[0]))
    if layers < 2 or max(given, default=1) >= layers:
        raise InputError(f"{name} has {layers} layers, and a student needs fewer.")
    return sorted({*given} or {max(1, round(share * layers)) for share in _SHARES_OF_LAYERS})


def _lowest_layers(teacher: TorchModel, count: int) -> Any:
    """A mixture cannot be merged, so its student starts from the backbone."""
    method = teacher.method
    network = method.backbone() if method.stays_attached else method.merged()
    del layers_of(network)[count:]
    config = network.config
    config.num_hidden_layers = count
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:count]
    teacher.task.configure(config)
    return network


def _train_the_upper_half(network: Any) -> None:
    """The lower half already computes what the teacher's does."""
    layers = layers_of(network.requires_grad_(False))
    layers[len(layers) // 2 :].requires_grad_()
    for name in head_names(network):
        network.get_parameter(name).requires_grad_()


def _ready(student: TorchModel, teacher: TorchModel) -> TorchModel:
    spec = student.spec
    spec.method, spec.texts, spec.no_answer = Full.name, teacher.spec.texts, teacher.spec.no_answer
    spec.max_length = min(spec.max_length, teacher.spec.max_length)
    student.method = _Partly(student.network, student.task, student.method.source)
    student.place()
    return student


def students(
    teacher: TorchModel, counts: list[int], pretrained: str | None
) -> Iterator[tuple[str, TorchModel]]:
    """Each with its name, and built only when it is asked for."""
    torch.manual_seed(0)
    if pretrained:
        head = type(teacher.task), teacher.spec.labels
        student = TorchModel(source_of(pretrained), RunOptions(), AnswerOptions(), (), head)
        # Words that the rows lack keep their place only if the others do. It also spares most weights.
        student.network.requires_grad_().get_input_embeddings().requires_grad_(False)
        yield pretrained, _ready(student, teacher)
    run = RunOptions(task=teacher.spec.task, max_length=teacher.spec.max_length)
    for count in counts:
        source = source_of((_lowest_layers(teacher, count), teacher.tokenizer))
        student = TorchModel(source, run, AnswerOptions())
        _train_the_upper_half(student.network)
        yield f"{count} layer{'s' * (count > 1)}", _ready(student, teacher)
