"""The Sparse Mixture of Adapters at one site (equations 1 to 3 of the SMoA paper).

All experts run as two matrix products. The first holds every down projection and the gate; the
second holds every up projection and its bias. Experts outside the top k get weight zero between
the two, which equals the sparse definition and leaves no data-dependent control flow to export.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Mixture(nn.Module):
    def __init__(
        self, hidden: int, *, experts: int, top_k: int, width: int, per_sequence: bool = False
    ) -> None:
        super().__init__()
        self.experts, self.top_k, self.width = experts, min(top_k, experts), width
        self.per_sequence = per_sequence
        # Rows of `down`: each expert's projection, then the gate (a lone adapter has none).
        # Rows of `up`: each expert's projection, then each expert's bias.
        rows = experts * width + (experts if experts > 1 else 0)
        self.down = nn.Parameter(torch.randn(rows, hidden) * 0.02)
        self.down_bias = nn.Parameter(torch.zeros(rows))
        self.up = nn.Parameter(torch.zeros(experts * (width + 1), hidden))
        self.strength = 1.0
        self.switched_off: tuple[int, ...] = ()
        self.balance = 0.0
        """The weight of `imbalance` in the loss."""
        self.keep_routing = False
        self.routing: tuple[Tensor, Tensor] | None = None
        """With `keep_routing`, the last call's gate logits and weights: [batch, tokens, experts]."""

    def rows_of(self, experts: int) -> Tensor:
        """The rows of `down` and `up` that belong to the first `experts` experts."""
        own = torch.arange(experts * self.width)
        return torch.cat([own, self.experts * self.width + torch.arange(experts)])

    def _weights(self, logits: Tensor) -> Tensor:
        top, chosen = logits.topk(self.top_k, dim=-1)
        # A softmax over one kept logit is constant and would leave the gate without a gradient.
        kept = top.softmax(-1) if self.top_k > 1 else logits.softmax(-1).gather(-1, chosen)
        return torch.zeros_like(logits).scatter(-1, chosen, kept)

    def forward(self, x: Tensor) -> Tensor:
        """[batch, tokens, hidden] to the same, residual included."""
        if self.strength == 0:
            return x
        projected = functional.linear(x, self.down.to(x.dtype), self.down_bias.to(x.dtype))
        split = self.experts * self.width
        hidden = functional.gelu(projected[..., :split].contiguous())
        if self.experts == 1:
            weights = torch.ones_like(hidden[..., :1])
        else:
            logits = projected[..., split:].float()
            if self.per_sequence:  # The first token has attended to all, and is never padding.
                logits = logits[:, :1].expand_as(logits)
            weights = self._weights(logits)
            if self.keep_routing:
                self.routing = logits, weights
        weights = weights * self.strength
        if self.switched_off:
            weights = weights.index_fill(-1, torch.tensor(self.switched_off, device=x.device), 0)
        weights = weights.to(hidden.dtype)
        gated = hidden.unflatten(-1, (self.experts, self.width)) * weights.unsqueeze(-1)
        features = torch.cat([gated.flatten(-2), weights], dim=-1)
        return torch.addmm(x.flatten(0, 1), features.flatten(0, 1), self.up.to(x.dtype)).view_as(x)

    def real_routing(self, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The last call's gate logits and weights without padding: [real tokens, experts]."""
        if self.routing is None:
            raise RuntimeError("Set keep_routing and run the model first.")
        logits, weights = self.routing
        real = attention_mask[:, : logits.shape[1]].bool()
        return logits[real], weights[real]

    def imbalance(self, attention_mask: Tensor) -> Tensor:
        """The Switch Transformer's balancing loss: 1 where all experts are used alike."""
        logits, weights = self.real_routing(attention_mask)
        shares = (weights > 0).float().mean(0) / self.top_k
        return self.experts * (shares * logits.softmax(-1).mean(0)).sum()
