"""The smaller models to try, smallest first."""

from collections.abc import Iterator
from typing import Any

import torch

from unshortcut.backends.options import RunOptions
from unshortcut.backends.torch import TorchModel, source_of
from unshortcut.errors import InputError
from unshortcut.methods.table import method_named
from unshortcut.models.architectures import ARCHITECTURES, layers_of
from unshortcut.tasks.options import AnswerOptions

_SHARES_OF_LAYERS = (1 / 3, 1 / 2, 2 / 3)
_METHOD = "full"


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


def _ready(student: TorchModel, teacher: TorchModel) -> TorchModel:
    spec = student.spec
    spec.method, spec.texts, spec.no_answer = _METHOD, teacher.spec.texts, teacher.spec.no_answer
    spec.max_length = min(spec.max_length, teacher.spec.max_length)
    student.method = method_named(_METHOD)(student.network, student.task, student.method.source)
    # Words that the rows lack keep their place only if the others do. It also spares most weights.
    student.network.requires_grad_().get_input_embeddings().requires_grad_(False)
    for module in student.network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # Soft targets need none, and it is slow on a CPU.
    student.place()
    return student


def students(
    teacher: TorchModel, counts: list[int], pretrained: str | None
) -> Iterator[tuple[str, TorchModel]]:
    """Each with its name, and built only when it is asked for."""
    torch.manual_seed(0)
    if pretrained:
        head = type(teacher.task), teacher.spec.labels
        yield (
            pretrained,
            _ready(
                TorchModel(source_of(pretrained), RunOptions(), AnswerOptions(), (), head), teacher
            ),
        )
    run = RunOptions(task=teacher.spec.task, max_length=teacher.spec.max_length)
    for count in counts:
        source = source_of((_lowest_layers(teacher, count), teacher.tokenizer))
        yield (
            f"{count} layer{'s' * (count > 1)}",
            _ready(TorchModel(source, run, AnswerOptions()), teacher),
        )
