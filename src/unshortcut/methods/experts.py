"""One whole model for each domain, mixed by a gate (equation 1 of the QA paper)."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from unshortcut.data.example import Example
from unshortcut.errors import InputError
from unshortcut.methods.base import Unmerged
from unshortcut.methods.options import MethodOptions
from unshortcut.models.config import GateConfig
from unshortcut.models.logits import logits_of


class Gate(nn.Module):
    """Token ids to log weights over the experts, through its own embedding."""

    def __init__(self, vocabulary: int, hidden: int, experts: int, config: GateConfig) -> None:
        super().__init__()
        width = config.gate_width
        self.temperature = config.temperature
        self.embedding = nn.Embedding(vocabulary, hidden)
        self.reader: nn.Module = (
            nn.LSTM(hidden, width, num_layers=2, bidirectional=True, batch_first=True)
            if config.gate == "lstm"
            else nn.Sequential(nn.Linear(hidden, 2 * width), nn.GELU())
        )
        self.output = nn.Linear(2 * width, experts)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        with torch.autocast(input_ids.device.type, enabled=False):
            # A model with no padding token is padded with an id below 0.
            embedded, lengths = self.embedding(input_ids.clamp(min=0)), attention_mask.sum(1)
            if isinstance(self.reader, nn.LSTM):
                packed = nn.utils.rnn.pack_padded_sequence(
                    embedded, lengths.cpu(), batch_first=True, enforce_sorted=False
                )
                last = self.reader(packed)[1][0]
                summary = torch.cat([last[-2], last[-1]], dim=-1)
            else:
                total = (embedded * attention_mask.unsqueeze(-1)).sum(1)
                summary = self.reader(total / lengths.unsqueeze(-1))
            weights: Tensor = (self.output(summary) / self.temperature).log_softmax(-1)
            return weights


def _mixed(logits: Tensor, log_weights: Tensor) -> Tensor:
    """Experts are on the last axis. A passage's windows compete by the height of their logits, so
    the height that normalising takes out is put back."""
    height = (logits.logsumexp(1, keepdim=True) * log_weights.exp()).sum(-1)
    return (logits.log_softmax(1) + log_weights).logsumexp(-1) + height.detach()


class GatedExperts(nn.Module):
    def __init__(
        self,
        network: Any,
        domains: int,
        config: GateConfig,
        alternatives: Callable[[Tensor], Tensor],
    ) -> None:
        super().__init__()
        self.config, self.alternatives = network.config, alternatives
        self.experts = nn.ModuleList(
            [network, *(copy.deepcopy(network) for _ in range(domains - 1))]
        )
        self.gate = None
        if config.gate != "domain":
            self.gate = Gate(self.config.vocab_size, self.config.hidden_size, domains, config)
        self.top_1 = False
        """Run only each row's heaviest expert."""

    def forward(self, domain: Tensor | None = None, **inputs: Tensor) -> Tensor:
        """Logits of the mixed distribution."""
        if self.gate is not None:
            log_weights = self.gate(inputs["input_ids"], inputs["attention_mask"])
            if not self.top_1:
                each = torch.stack(
                    [self.alternatives(logits_of(expert, inputs)) for expert in self.experts], -1
                )
                return _mixed(each, log_weights.view(len(each), *[1] * (each.dim() - 2), -1))
            domain = log_weights.argmax(-1)
        if domain is None:
            raise ValueError("Experts routed by domain need each row's domain.")
        rows = [(domain == index).nonzero()[:, 0] for index in range(len(self.experts))]
        parts = [
            logits_of(expert, {name: value[own] for name, value in inputs.items()})
            for expert, own in zip(self.experts, rows, strict=True)
            if len(own)
        ]
        return torch.cat(parts)[torch.cat(rows).argsort()]


class Experts(Unmerged):
    name, description = "experts", "one expert model for each domain"
    options = ("gate", "gate_width", "temperature", "gate_learning_rate", "one_expert")
    freezes_backbone = can_be_weakened = can_be_traced = False

    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        if len(sets) < 2:
            raise InputError("--method experts trains one model for each DATA. Give two or more.")
        self.spec.gate, self.spec.domains = options.gate, list(sets)
        self._start()

    def _add_modules(self) -> None:
        assert self.spec.gate is not None
        self.network = GatedExperts(
            self.network, len(self.spec.domains), self.spec.gate, self.task.alternatives
        )

    def silence(self, switch_off: str | None, one_expert: bool) -> None:
        self.network.top_1 = one_expert

    @property
    def extra_inputs(self) -> list[str]:
        return ["domain"] * (self.spec.gate is not None and self.spec.gate.gate == "domain")

    def domain_of(self, example: Example, default: str) -> int:
        if (name := str(example.meta.get("domain", default))) not in self.spec.domains:
            raise InputError(
                f"The experts are routed by domain, and {name!r} is none of {self.spec.domains}. "
                "Name the data as DOMAIN=DATA, or give it a domain column."
            )
        return self.spec.domains.index(name)

    @classmethod
    def learns_routes(cls, options: MethodOptions) -> bool:
        return options.gate.gate != "domain"

    def expert_usage(
        self, inputs: dict[str, Tensor], forward: Callable[..., Tensor]
    ) -> dict[str, Tensor]:
        gate = self.network.gate
        return (
            {}
            if gate is None
            else {"gate": gate(inputs["input_ids"], inputs["attention_mask"]).exp()}
        )
