"""The Sparse Mixture of Adapters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor

from unshortcut.errors import InputError
from unshortcut.methods.base import Unmerged
from unshortcut.methods.options import MethodOptions
from unshortcut.methods.sites import add_mixture, balance_loss, grow_mixture, mixtures
from unshortcut.models.architectures import architecture_of
from unshortcut.models.config import default_experts


class Smoa(Unmerged):
    name, description = "smoa", "a sparse mixture of adapters on a frozen backbone"
    options: ClassVar[tuple[str, ...]] = (
        "layers", "train_head", "width", "strength", "switch_off",
        "experts", "top_k", "routing", "balance", "add_experts",
    )  # fmt: skip

    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        given = options.mixture
        self.spec.mixture = replace(
            given,
            experts=given.experts or default_experts(len(sets)),
            train_head=given.train_head or self.spec.new_head,
        )
        self._start()

    def _add_modules(self) -> None:
        add_mixture(self.network, self.spec.mixture)

    def resume(self) -> None:
        if self.spec.strength == 0:  # A repair that gained nothing starts again from the backbone.
            for site in mixtures(self.network).values():
                torch.nn.init.zeros_(site.up)
            self.spec.strength = 1.0
            self.set_strength(1.0)

    def set_strength(self, strength: float) -> None:
        for site in mixtures(self.network).values():
            site.strength = strength

    def silence(self, switch_off: str | None, one_expert: bool) -> None:
        silenced = switch_off.replace(" ", "").split(",") if switch_off else []
        for site in mixtures(self.network).values():
            if not all(number.isdigit() and int(number) < site.experts for number in silenced):
                raise InputError(f"--switch-off takes experts from 0 to {site.experts - 1}.")
            site.switched_off = tuple(map(int, silenced))

    def grow(self, experts: int) -> int:
        old = self.spec.mixture
        assert old and old.experts
        unchanged = grow_mixture(self.network, experts)
        self.spec.mixture = replace(
            old, experts=old.experts + experts, top_k=min(old.top_k, old.experts)
        )
        return unchanged

    def penalty(self, attention_mask: Tensor) -> Tensor | float:
        return balance_loss(self.network, attention_mask)

    @classmethod
    def learns_routes(cls, options: MethodOptions) -> bool:
        return options.mixture.experts != 1

    def expert_usage(
        self, inputs: dict[str, Tensor], forward: Callable[..., Tensor]
    ) -> dict[str, Tensor]:
        sites = {n: s for n, s in mixtures(self.network).items() if s.experts > 1 and s.strength}
        for site in sites.values():
            site.keep_routing = True
        forward(inputs)
        usage, attention = {}, architecture_of(self.network.config).attention_out
        for name, site in sites.items():
            assert site.routing is not None
            logits = site.routing[0]
            site.keep_routing, site.routing = site.balance > 0, None
            chosen = torch.zeros_like(logits).scatter(-1, logits.topk(site.top_k).indices, 1)
            counts = (chosen * inputs["attention_mask"][:, : logits.shape[1], None]).sum(1)
            kind = "attention" if f".{attention}." in name else "feed-forward"
            usage[f"layer {re.findall('[0-9]+', name)[0]} {kind}"] = counts / counts.sum(1, True)
        return usage
