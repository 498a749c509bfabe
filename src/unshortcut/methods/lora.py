"""Low-rank updates (Hu et al. 2021) of every linear map in the chosen layers, merged on saving."""

import warnings
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from unshortcut.methods.base import Method
from unshortcut.methods.options import MethodOptions
from unshortcut.models.architectures import head_names, layers_of

_ADAPTER = "default"


class Lora(Method):
    name, description = "lora", "LoRA, merged into the weights"
    options = ("layers", "train_head", "rank")
    anchor_weight = 3.0
    _sites: Mapping[str, Any] = MappingProxyType({})
    """Empty for a saved model, whose updates are in its weights."""

    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        layers, rank = layers_of(self.network), options.lora.rank
        chosen = {
            part for n in options.mixture.layer_indices(len(layers)) for part in layers[n].modules()
        }
        names = [
            name
            for name, part in self.network.named_modules()
            if part in chosen and isinstance(part, torch.nn.Linear | Conv1D)
        ]
        head = head_names(self.network) if options.mixture.train_head or self.spec.new_head else ()
        with warnings.catch_warnings(
            action="ignore"
        ):  # peft says so when it transposes for Conv1D.
            inject_adapter_in_model(
                LoraConfig(r=rank, lora_alpha=rank, target_modules=names), self.network, _ADAPTER
            )
        self._sites = {name: self.network.get_submodule(name) for name in names}
        for site in self._sites.values():
            site.cast_input_dtype_enabled = False  # Autocast would only cast it back.
        for name in head:
            self.network.get_parameter(name).requires_grad_()

    def set_strength(self, strength: float) -> None:
        for site in self._sites.values():
            site.set_scale(_ADAPTER, strength)

    @torch.no_grad()
    def merged(self) -> Any:
        network = super().merged()
        for name, site in self._sites.items():
            network.get_submodule(name).weight += site.get_delta_weight(_ADAPTER).cpu()
        return network
