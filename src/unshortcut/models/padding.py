"""Padding for models that were saved without a padding token, as decoders often are."""

from typing import Any

from torch import Tensor, nn

_NO_TOKEN = -1


def _as_real_tokens(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
    return (inputs[0].clamp(min=0),)


def prepare_padding(network: Any) -> int:
    """The id to pad with.

    A decoder's head reads the last token that is not padding. Any real token could be the last of
    a text, so the padding gets an id that none has.
    """
    config = network.config.get_text_config()
    pad_id = getattr(config, "pad_token_id", None)
    if isinstance(pad_id, int) and 0 <= pad_id < getattr(config, "vocab_size", pad_id + 1):
        return pad_id
    network.config.pad_token_id = config.pad_token_id = _NO_TOKEN
    network.get_input_embeddings().register_forward_pre_hook(_as_real_tokens)
    return _NO_TOKEN
