"""Replaying a training pass as CUDA graphs.

A batch of short texts keeps a GPU busy for a fraction of the time that Python needs to launch its
kernels. A recorded pass is launched at once, but has a fixed shape, so batches are padded to a few.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from unshortcut.models.architectures import architecture_of
from unshortcut.models.attach import mixtures
from unshortcut.models.experts import scores_of
from unshortcut.runtime.model import Model
from unshortcut.tasks.base import Window

Forward = Callable[[Sequence[Window]], Tensor]

# Recording costs about as much as this many plain passes, so a rarer shape is not worth it.
_PASSES_BEFORE_RECORDING = 3
_SHORTEST = 32


def padded_size(size: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    power = 1 << (size - 1).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


class _Recording:
    def __init__(self, model: Model, inputs: dict[str, Tensor], place: dict[str, Any]) -> None:
        self.inputs = inputs
        # Stand-ins that share the weights' memory, but no autograd state of another stream.
        weights = {
            name: weight.detach().requires_grad_() for name, weight in model.trainable.items()
        }

        def network(**given: Tensor) -> Any:
            return torch.func.functional_call(model.network, weights, kwargs=given)

        def scores() -> Tensor:
            with model.computing():
                return scores_of(network, inputs)

        def gradients(of: Tensor, seed: Tensor) -> Tensor:
            each = torch.autograd.grad(of, list(weights.values()), seed, materialize_grads=True)
            return torch.cat([gradient.flatten() for gradient in each])

        place["stream"].wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(place["stream"]):  # Libraries set themselves up on a first pass.
            found = scores()
            self.seed = torch.zeros_like(found)
            gradients(found, self.seed)
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.forward, **place):
            found = scores()
        with torch.cuda.graph(self.backward, **place):
            self.gradients = gradients(found, self.seed)
        self.scores, self.shapes = found.detach(), [weight.shape for weight in weights.values()]


class _Replay(torch.autograd.Function):
    """Results are copied out, as all recordings work in the same memory."""

    @staticmethod
    def forward(context: Any, recording: _Recording, *weights: Tensor) -> Tensor:
        context.recording = recording
        recording.forward.replay()
        return recording.scores.clone()

    @staticmethod
    def backward(context: Any, *seed: Tensor) -> tuple[Tensor | None, ...]:
        recording = context.recording
        recording.seed.copy_(*seed)
        recording.backward.replay()
        parts = recording.gradients.clone().split([shape.numel() for shape in recording.shapes])
        return None, *map(Tensor.view, parts, recording.shapes)


class _Replaying:
    """Each call's backward pass must run before the next call."""

    def __init__(self, model: Model) -> None:
        self.model, self.weights = model, list(model.trainable.values())
        self.passes: Counter[tuple[int, int]] = Counter()
        self.recordings: dict[tuple[int, int], _Recording] = {}
        self.place = {
            "pool": torch.cuda.graph_pool_handle(),
            "stream": torch.cuda.Stream(model.device),
            "capture_error_mode": "thread_local",  # A process group has threads of its own.
        }

    def __call__(self, windows: Sequence[Window]) -> Tensor:
        model, longest = self.model, max(_SHORTEST, *(len(window.ids) for window in windows))
        shape = padded_size(len(windows)), min(padded_size(longest), model.spec.max_length)
        self.passes[shape] += 1
        if (
            self.passes[shape] <= _PASSES_BEFORE_RECORDING
            or shape[0] * shape[1] > model.batch_tokens
        ):
            return model.forward(model.inputs(windows))
        inputs = model.inputs([*windows, *[windows[0]] * (shape[0] - len(windows))], shape[1])
        with torch.cuda.device(model.device):
            if shape not in self.recordings:
                self.recordings[shape] = _Recording(model, inputs, self.place)
            recording = self.recordings[shape]
            for name, values in inputs.items():
                recording.inputs[name].copy_(values)
            scores: Tensor = _Replay.apply(recording, *self.weights)
        return scores[: len(windows)]


def training_forward(model: Model, may_replay: bool) -> Forward:
    """Replayed where a pass reads nothing from the host, and leaves nothing but its scores."""
    sites = mixtures(model.network).values()
    if (
        may_replay
        and model.device.type == "cuda"
        and sites
        and architecture_of(model.network.config).plain_attention
        and not any(site.keep_routing or site.switched_off for site in sites)
    ):
        return _Replaying(model)
    return lambda windows: model.forward(model.inputs(windows))
