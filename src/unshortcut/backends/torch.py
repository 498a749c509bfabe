"""A model that torch runs, and that can be trained."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
import xxhash
from torch import Tensor

from unshortcut.backends.batching import collate
from unshortcut.backends.hardware import choose_device, choose_dtype, keep_few_kernels
from unshortcut.backends.network import CPU_BATCH_TOKENS, NetworkModel, apply_options
from unshortcut.backends.options import DeviceOptions, ExpertOptions, ModelOptions, RunOptions
from unshortcut.backends.workers import workers
from unshortcut.data.example import Example
from unshortcut.methods.table import check_obeyed, method_named
from unshortcut.models.architectures import ARCHITECTURES, layers_of
from unshortcut.models.checkpoint import loading
from unshortcut.models.first_token import skip_unread_tokens
from unshortcut.models.load import locate
from unshortcut.models.logits import logits_of
from unshortcut.models.padding import prepare_padding
from unshortcut.models.saved import ModelSpec
from unshortcut.models.settings import check_casing, default_length
from unshortcut.models.source import Source
from unshortcut.tasks.base import Item, Task, Window
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_for, task_named


def _stock_spec(
    source: Source, task: type[Task], tokenizer: Any, run: RunOptions, new_outputs: list[str] | None
) -> ModelSpec:
    """From the checkpoint's own settings. A model of ours has settled these in its stored spec."""
    config, hub, new_head = source.config(), source.hub, new_outputs is not None
    check_casing(tokenizer, source.name)
    if run.model_labels:  # The user's names will replace both of the config's lists.
        config.label2id = None
    return ModelSpec(
        task=task.name,
        labels=task.output_names(config, source.name) if new_outputs is None else new_outputs,
        max_length=default_length(config, tokenizer, task.window, new_head),
        backbone=hub.location if hub else None,
        revision=hub.revision if hub else None,
        new_head=new_head,
    )


def _as_configured(spec: ModelSpec, source: Source, task: type[Task]) -> ModelSpec:
    """A plain model may have been relabelled since we saved it, and its config then holds."""
    if spec.backbone or spec.backbone_folder or not spec.labels:
        return spec
    config = source.config()
    is_unchanged = list(config.id2label.values()) == spec.labels[-config.num_labels :]
    return spec if is_unchanged else replace(spec, labels=task.output_names(config, source.name))


def source_of(model: Any) -> Source:
    """Where to load `model` from afresh, so that the caller's own stays as it is."""
    return model.method.source if isinstance(model, TorchModel) else locate(model)


class TorchModel(NetworkModel):
    description = "a transformers model"
    options = tuple(
        f.name for own in (DeviceOptions, ModelOptions, ExpertOptions) for f in fields(own)
    )

    def __init__(
        self,
        source: Source,
        run: RunOptions,
        answers: AnswerOptions,
        rows: Sequence[Example] = (),
        new_head: tuple[type[Task], list[str]] | None = None,
    ) -> None:
        """Loads in float32, for the caller to `place`. `new_head` gives a task and its labels."""
        self.device = choose_device(run.device)
        self.dtype = choose_dtype(run.precision, self.device)
        if self.device.type == "cpu" and self.dtype == torch.bfloat16:
            keep_few_kernels()
        spec, tokenizer = None if new_head else source.spec, source.tokenizer()
        if spec is not None:
            task = task_named(spec.task)
            spec = _as_configured(spec, source, task)
        else:
            task = (
                new_head[0] if new_head else task_for(source.config(), source.name, run.task, rows)
            )
            spec = _stock_spec(source, task, tokenizer, run, new_head[1] if new_head else None)
        network = source.network(task.head, spec.labels if spec.new_head else None)
        config = network.config.get_text_config()
        config.use_cache = False
        apply_options(run, spec, config)
        usual = CPU_BATCH_TOKENS if self.device.type == "cpu" else 16384
        super().__init__(
            tokenizer, task(spec, tokenizer, answers), config, run.batch_tokens or usual
        )
        self.folder, self.pad_id = source.folder, prepare_padding(network)
        self._is_typed = (
            "token_type_ids" in tokenizer.model_input_names
            and "token_type_ids" in inspect.signature(network.forward).parameters
            and getattr(config, "type_vocab_size", 2) > 1
        )
        self.layer_parameters = sum(own.numel() for own in layers_of(network).parameters())
        self.method = method_named(spec.method)(network, self.task, source)
        if source.spec is None and config.model_type not in ARCHITECTURES:
            spec.padding = self._ignores_padding()
        self.method.restore()
        check_obeyed(type(self.method), run)
        self.method.silence(run.switch_off, run.one_expert)
        self.set_strength(spec.strength if run.strength is None else run.strength)

    @classmethod
    def open(
        cls, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> Self:
        opened = cls(source_of(model), run, answers, rows)
        opened.network.requires_grad_(False)
        opened.place()
        return opened

    @property
    def network(self) -> Any:
        return self.method.network

    @torch.inference_mode()
    def _ignores_padding(self) -> bool:
        """Some architectures read the last position or mix all of them, whatever the mask says."""
        rows = [Example("", "It is short.", "So is this." + " And it goes on." * n) for n in (0, 3)]
        windows = [item.windows[0] for item in self.task.encode(rows)]
        with loading(self.method.source.name):
            alone, padded = (
                logits_of(self.network, self.inputs(own, "cpu"))[0]
                for own in (windows[:1], windows)
            )
        return torch.allclose(alone, padded[: len(alone)], atol=1e-4, rtol=1e-4)

    def place(self) -> None:
        """Move to the device, once all is attached. Frozen weights are cast; trained ones are not."""
        for name, parameter in self.network.named_parameters():
            if not parameter.requires_grad and not name.startswith("gate."):
                parameter.data = parameter.data.to(self.dtype)
        for network in self.stock_networks:
            skip_unread_tokens(network)
        self.network.to(self.device).eval()
        self.task.calibrate(partial(self.stream, name=next(iter(self.spec.domains), "")))

    @property
    def stock_networks(self) -> list[Any]:
        """The transformers models that the network is, or is made of."""
        return list(getattr(self.network, "experts", [self.network]))

    def set_strength(self, strength: float) -> None:
        super().set_strength(strength)
        self.method.set_strength(strength)

    @property
    def trainable_parameters(self) -> int:
        return sum(p.numel() for p in self.network.parameters() if p.requires_grad)

    @property
    def input_names(self) -> list[str]:
        typed = ["token_type_ids"] * self._is_typed
        return ["input_ids", "attention_mask", *typed, *self.method.extra_inputs]

    def encode(self, examples: Sequence[Example], name: str = "") -> list[Item]:
        items = super().encode(examples)
        for item in items if self.method.extra_inputs else ():
            for window in item.windows:
                window.domain = self.method.domain_of(item.example, name)
        return items

    def inputs(self, windows: Sequence[Window], device: str | None = None) -> dict[str, Tensor]:
        batch = collate(windows, self.pad_id, self.input_names)
        return {
            name: torch.from_numpy(own).to(device or self.device) for name, own in batch.items()
        }

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        with (
            torch.autocast(self.device.type, self.dtype)
            if self.dtype != torch.float32
            else nullcontext()
        ):
            return self.task.alternatives(logits_of(self.network, inputs))

    @property
    def cores(self) -> int:
        return torch.get_num_threads() if self.device.type == "cpu" else 1

    def _on_all_cores(self, windows: Sequence[Window]) -> np.ndarray:
        with torch.inference_mode():
            return self.forward(self.inputs(windows)).cpu().numpy().copy()

    def _on_one_core_each(self, batches: Iterable[Sequence[Window]]) -> Iterator[np.ndarray]:
        return workers().map(self._on_all_cores, batches)

    def weights_digest(self) -> str:
        """Tells one starting point from another, so that no checkpoint is resumed on the wrong one."""
        hashed = xxhash.xxh3_64()
        for parameter in self.network.parameters():
            hashed.update(parameter.detach().cpu().flatten().view(torch.uint8).numpy().data)
        return hashed.hexdigest()
