"""Running the layers below the first trained one only once for each input.

They are frozen, so a later epoch, an anchor's student pass and a second dev score would all get
the same output from them.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from typing import Any

from torch import Tensor, nn

from unshortcut.backends.torch import TorchModel
from unshortcut.models.architectures import ARCHITECTURES, layers_of

MOST_BYTES = 2**31


class _Store:
    def __init__(self, lower: list[nn.Module]) -> None:
        self.lower = lower
        self.outputs: dict[bytes, Tensor] = {}
        self.size = 0
        self.batch = threading.local()
        """The running batch: each row's key and length in `rows`, and whether all are `known`."""
        self.extras: tuple[Any, ...] | None = None
        """What follows the hidden states, in architectures whose layers return a tuple."""

    def look_up(self, _: nn.Module, args: tuple[Any, ...], inputs: dict[str, Tensor]) -> None:
        lengths = inputs["attention_mask"].sum(1).tolist()
        arrays = [values.numpy() for values in inputs.values()]
        self.batch.rows = [
            (b"".join(array[row, :length].tobytes() for array in arrays), length)
            for row, length in enumerate(lengths)
        ]
        self.batch.known = all(key in self.outputs for key, _ in self.batch.rows)

    def run(self, layer: nn.Module, hidden: Tensor, *args: Any, **kwargs: Any) -> Any:
        is_last = layer is self.lower[-1]
        if self.batch.known:
            if is_last:
                rows = [self.outputs[key] for key, _ in self.batch.rows]
                hidden = nn.utils.rnn.pad_sequence(rows, batch_first=True)
            return hidden if self.extras is None else (hidden, *self.extras)
        output = type(layer).forward(layer, hidden, *args, **kwargs)
        if is_last:
            hidden, self.extras = (
                (output[0], output[1:]) if isinstance(output, tuple) else (output, None)
            )
            for row, (key, length) in zip(hidden, self.batch.rows, strict=True):
                if self.size < MOST_BYTES and key not in self.outputs:
                    self.outputs[key] = row[:length].clone()
                    self.size += self.outputs[key].nbytes
        return output


def _is_frozen(layer: nn.Module) -> bool:
    return not any(parameter.requires_grad for parameter in layer.parameters())


@contextmanager
def lower_layers_kept(model: TorchModel) -> Iterator[None]:
    """Only on a CPU: an accelerator has less memory to spare, and recomputes fast."""
    network, lower = model.network, []
    # DeBERTa-v2's convolution runs after layer 0, so that layer's output is not the next input.
    convolves = getattr(network.config, "conv_kernel_size", 0)
    is_plain_stack = network.config.model_type in ARCHITECTURES and not convolves
    if model.device.type == "cpu" and model.method.freezes_backbone and is_plain_stack:
        lower = list(takewhile(_is_frozen, layers_of(network)))
    if not lower:
        yield
        return
    store = _Store(lower)
    hook = network.register_forward_pre_hook(store.look_up, with_kwargs=True)
    for layer in lower:
        layer.forward = partial(store.run, layer)
    try:
        yield
    finally:
        hook.remove()
        for layer in lower:
            del layer.forward
