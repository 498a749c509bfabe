"""A model that torch runs, and that can be trained."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unshortcut.models.attach import mixtures
from unshortcut.models.backbone import Origin
from unshortcut.models.experts import scores_of
from unshortcut.models.saved import ModelSpec
from unshortcut.runtime.batching import collate
from unshortcut.runtime.hardware import choose_device, choose_dtype, keep_few_kernels
from unshortcut.runtime.options import RunOptions
from unshortcut.runtime.predictor import CPU_BATCH_TOKENS, Predictor
from unshortcut.runtime.workers import workers
from unshortcut.tasks.base import Window
from unshortcut.tasks.options import AnswerOptions


class Model(Predictor):
    def __init__(
        self,
        network: Any,
        tokenizer: Any,
        spec: ModelSpec,
        origin: Origin,
        run: RunOptions,
        answers: AnswerOptions,
    ) -> None:
        self.network, self.origin = network, origin
        self.device = choose_device(run.device)
        self.dtype = choose_dtype(run.precision, self.device)
        if self.device.type == "cpu" and self.dtype == torch.bfloat16:
            keep_few_kernels()
        usual = CPU_BATCH_TOKENS if self.device.type == "cpu" else 16384
        super().__init__(
            tokenizer, spec, network.config.vocab_size, run.batch_tokens or usual, answers
        )

    def place(self) -> None:
        """Move to the device. Frozen weights are cast once; trained ones stay in float32."""
        for name, parameter in self.network.named_parameters():
            if not parameter.requires_grad and not name.startswith("gate."):
                parameter.data = parameter.data.to(self.dtype)
        self.network.to(self.device).eval()

    def set_strength(self, strength: float) -> None:
        super().set_strength(strength)
        for mixture in mixtures(self.network).values():
            mixture.strength = strength

    @property
    def trainable_parameters(self) -> int:
        return sum(p.numel() for p in self.network.parameters() if p.requires_grad)

    @property
    def input_names(self) -> list[str]:
        typed = "token_type_ids" in self.tokenizer.model_input_names and (
            getattr(self.network.config, "type_vocab_size", 0) > 1
        )
        optional = {"token_type_ids": typed, "domain": self.routed_by_domain}
        return ["input_ids", "attention_mask", *(name for name, used in optional.items() if used)]

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        pad_id = self.tokenizer.pad_token_id or 0  # Padding is masked, so any known token will do.
        batch = collate(windows, pad_id if pad_id < self.vocab_size else 0, self.input_names)
        return {name: torch.from_numpy(value).to(self.device) for name, value in batch.items()}

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return scores_of(self.network, inputs)

    @property
    def cores(self) -> int:
        return torch.get_num_threads() if self.device.type == "cpu" else 1

    def _on_all_cores(self, windows: Sequence[Window]) -> np.ndarray:
        with torch.inference_mode():
            return self.forward(self.inputs(windows)).cpu().numpy().copy()

    def _on_one_core_each(self, batches: Iterable[Sequence[Window]]) -> Iterator[np.ndarray]:
        return workers().map(self._on_all_cores, batches)
