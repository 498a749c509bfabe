"""Full fine-tuning."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unshortcut.methods.base import Method
from unshortcut.methods.options import MethodOptions


class Full(Method):
    name, description = "full", "full fine-tuning"
    freezes_backbone = False
    _start: dict[str, Tensor] | None = None
    _trained: dict[str, Tensor] | None = None
    """Put aside while the strength is not 1."""
    _strength = 1.0

    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        self.network.requires_grad_()

    @torch.no_grad()
    def set_strength(self, strength: float) -> None:
        """Interpolates the weights. The first call, before any training, marks the start."""
        if strength == self._strength:
            return
        if self._strength == 1:
            self._trained = self.trained_tensors()
        self._start, self._strength = self._start or self._trained, strength
        assert self._start and self._trained
        for name, weight in self._trained.items():
            self.network.get_parameter(name).copy_(self._start[name].lerp(weight, strength))
