"""Dropping the feed-forward neurons that a model's answers hardly depend on.

A neuron's cost is the change in the answers that is left once the other neurons have been refitted
to stand in for it (Optimal Brain Surgeon, with a Kronecker-factored Fisher matrix). Costs compare
across layers, so the cheapest neurons go first, wherever they are.
"""

import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.data.splitting import sample, split
from unshortcut.errors import InputError
from unshortcut.models.architectures import architecture_of, layers_of
from unshortcut.progress import Progress, log
from unshortcut.tasks.base import Item, Window

FEWEST_ROWS = 100
_MOST_ROWS, _FITTING_TOKENS, _HELD_TOKENS = 5000, 50_000, 14_000
_STEPS_IN_A_LAYER, _HALVINGS = 48, 5
# Added to the diagonals of the two factors, in shares of their means.
_ACTIVITY_RIDGE, _SENSITIVITY_RIDGE = 0.01, 0.1


def _ridged(matrix: Tensor, share: float) -> Tensor:
    return matrix.double() + torch.eye(len(matrix)) * (share * matrix.diag().mean() + 1e-30)


class _FeedForward:
    """One layer's block. Its output bias counts as one more neuron, which is never dropped."""

    def __init__(self, inner: Any, outer: Any) -> None:
        self.inner, self.outer, self.width = inner, outer, outer.in_features
        self.inner_weights = dict(inner.named_parameters(recurse=False))
        bias = torch.zeros(outer.out_features) if outer.bias is None else outer.bias
        self.weights = torch.cat([outer.weight, bias[:, None]], 1)
        self.activity = torch.zeros(self.width + 1, self.width + 1)
        self.sensitivity = torch.zeros(outer.out_features, outer.out_features)
        self.mass = 0.0
        self.dropped: list[Tensor] = []
        """The neurons that go at each step."""

    def observe(self, neurons: Tensor, gradients: Tensor) -> None:
        """A token counts by its pull on the answer: in the top layers, few have any."""
        pull = gradients.norm(dim=1, keepdim=True)
        weighted = nn.functional.pad(neurons, (0, 1), value=1) * pull.sqrt()
        self.activity.addmm_(weighted.T, weighted)
        self.sensitivity.addmm_(gradients.T, gradients)
        self.mass += pull.sum().item()

    def costs(self) -> Iterator[float]:
        """Fills `dropped`, and yields the cost of each step."""
        inverse = torch.linalg.inv(_ridged(self.activity / self.mass, _ACTIVITY_RIDGE))
        root = torch.linalg.cholesky(_ridged(self.sensitivity, _SENSITIVITY_RIDGE))
        weights, live = root.T @ self.weights.double(), torch.arange(self.width + 1)
        step = max(1, self.width // _STEPS_IN_A_LAYER)
        while len(live) > step + 1:
            order = (weights.square().sum(0) / inverse.diag())[:-1].argsort()
            gone, kept = order[:step], torch.cat([order[step:], torch.tensor([len(live) - 1])])
            own = torch.linalg.inv(inverse[gone][:, gone])
            yield (weights[:, gone] @ own * weights[:, gone]).sum().item()
            stand_ins = own @ inverse[gone][:, kept]
            weights = weights[:, kept] - weights[:, gone] @ stand_ins
            inverse = inverse[kept][:, kept] - inverse[kept][:, gone] @ stand_ins
            self.dropped.append(live[gone])
            live = live[kept]

    def narrow(self, steps: int) -> None:
        """Always from the original weights."""
        kept, weights = torch.ones(self.width + 1, dtype=torch.bool), self.weights
        if steps:
            kept[torch.cat(self.dropped[:steps])] = False
            activity = _ridged(self.activity, _ACTIVITY_RIDGE)[kept]
            weights = torch.linalg.solve(activity[:, kept], activity @ weights.double().T).T.float()
        self.outer.weight = nn.Parameter(weights[:, :-1].contiguous(), requires_grad=False)
        self.outer.bias = nn.Parameter(weights[:, -1].contiguous(), requires_grad=False)
        for name, whole in self.inner_weights.items():
            # A gated block has two rows for each neuron.
            rows = whole.unflatten(0, (-1, self.width))[:, kept[:-1]].flatten(0, 1)
            setattr(self.inner, name, nn.Parameter(rows, requires_grad=False))


@torch.enable_grad()
def _observe(model: TorchModel, blocks: Sequence[_FeedForward], windows: Sequence[Window]) -> None:
    passed: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def remember(outer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        passed[outer] = inputs[0].detach(), output.requires_grad_()

    hooks = [block.outer.register_forward_hook(remember, prepend=True) for block in blocks]
    progress, draws = Progress("Measuring neurons", len(windows)), torch.Generator().manual_seed(0)
    for group in model.batches(windows):
        inputs = model.inputs([windows[index] for index in group])
        scores, real = model.forward(inputs), inputs["attention_mask"].bool()
        # A random direction whose covariance is the Fisher matrix. Softened, sure rows count too.
        shares = (scores.detach() / 2).softmax(1)
        noise = torch.randn(shares.shape, generator=draws).sign() * shares.sqrt()
        outputs = [passed[block.outer][1] for block in blocks]
        gradients = torch.autograd.grad(scores, outputs, noise - shares * noise.sum(1, True))
        for block, gradient in zip(blocks, gradients, strict=True):
            # A classifier's last layer runs for one token, and has no time to give.
            if gradient.shape[1] == real.shape[1]:
                block.observe(passed[block.outer][0][real], gradient[real])
        progress.advance(len(group))
    for hook in hooks:
        hook.remove()


def _log_shares(model: TorchModel, items: Sequence[Item]) -> list[Tensor]:
    return [torch.from_numpy(scores).log_softmax(0) for (scores,) in model.scores(items)]


def _drift(before: Sequence[Tensor], after: Sequence[Tensor]) -> float:
    """The mean Kullback-Leibler divergence; for QA, of an answer's start or end."""
    each = [(p.exp() * (p - q)).sum(0).mean() for p, q in zip(before, after, strict=True)]
    return torch.stack(each).mean().item()


def _some_windows(model: TorchModel, data: DataSet, tokens: int) -> list[Item]:
    """Items of one window each."""
    items = [replace(i, windows=[w]) for i in model.encode(data.examples) for w in i.windows]
    random.Random(0).shuffle(items)
    return items[: bisect_right(list(accumulate(item.size for item in items)), tokens)]


def prune(model: TorchModel, data: DataSet, drift: float) -> float:
    """Narrow a frozen float32 model as far as `drift` allows on held-out rows of `data`.

    Returns the share of feed-forward neurons that went.
    """
    if len(data) < FEWEST_ROWS:
        raise InputError(
            f"--prune needs {FEWEST_ROWS} rows or more that are not in --check; it has {len(data)}."
        )
    data = data.having(sample(data.examples, _MOST_ROWS, 0))
    parts = split(data, [len(data) // 5], 0)
    held_out, fitting = map(
        partial(_some_windows, model), parts, (_HELD_TOKENS, _FITTING_TOKENS), strict=False
    )
    if not held_out:
        raise InputError("--prune needs rows of several texts, so that some can be held out.")
    names = architecture_of(model.network.config)
    if names.is_causal:
        raise InputError("--prune is for encoders, and this model is a decoder.")
    every = [
        _FeedForward(*map(layer.get_submodule, (names.feed_forward_in, names.feed_forward_out)))
        for layer in layers_of(model.network)
    ]
    before = _log_shares(model, held_out)
    _observe(model, every, [item.windows[0] for item in fitting])
    blocks = [block for block in every if block.mass]
    # A block's steps come in their order, so each costs at least as much as the one before.
    steps = [(cost, n) for n, own in enumerate(blocks) for cost in accumulate(own.costs(), max)]
    order = [number for _, number in sorted(steps)]

    def take(count: int) -> float:
        for number, block in enumerate(blocks):
            block.narrow(order[:count].count(number))
        return 1 - sum(len(b.outer.weight.T) for b in every) / sum(b.width for b in every)

    allowed, refused = 0, len(order) + 1
    for _ in range(_HALVINGS):
        share = take(middle := (allowed + refused) // 2)
        found = _drift(before, _log_shares(model, held_out))
        log.info(f"Without {share:.0%} of the feed-forward neurons: drift {found:.4f}")
        allowed, refused = (middle, refused) if found <= drift else (allowed, middle)
    return take(allowed)
