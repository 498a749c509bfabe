"""A classifier's last layer, computed only for the one token that its head reads."""

import re
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from unshortcut.models.architectures import ARCHITECTURES, layers_of


def _first_token(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
    return (inputs[0][:, :1].contiguous(),)


def _weight(linear: Any) -> Tensor:
    """With the update of a peft layer, which its own `weight` leaves out."""
    updates = map(linear.get_delta_weight, linear.active_adapters) if hasattr(linear, "r") else ()
    weight: Tensor = sum(updates, linear.weight)
    return weight


def _attend_from_first(
    attention: Any,
    projections: list[Any],
    hidden: Tensor,
    attention_mask: Tensor | None = None,
    **options: Any,
) -> Any:
    """No token is projected: the key weights fold into the query, and the value weights follow
    the weighted sum. The key bias adds the same to every score, so it drops out."""
    if attention.training and attention.dropout.p:
        return type(attention).forward(attention, hidden, attention_mask, **options)
    query, key, value, *after = projections
    heads = attention.config.num_attention_heads
    asked = query(hidden[:, 0]).unflatten(-1, (heads, -1)) * attention.scaling
    folded = torch.einsum("bhd,hdk->bhk", asked, _weight(key).unflatten(0, (heads, -1)))
    scores = (folded @ hidden.mT).float()
    if attention_mask is not None:
        mask = attention_mask[:, 0, :1]
        scores = scores.where(mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
    pooled = scores.softmax(-1).to(hidden.dtype) @ hidden
    values = torch.einsum("bhk,hdk->bhd", pooled, _weight(value).unflatten(0, (heads, -1)))
    output = values.flatten(1).unsqueeze(1) + value.bias
    return (after[0](output) if after else output), None


def skip_unread_tokens(network: Any) -> None:
    """The shortened outputs broadcast in the stock residual adds, so the first row stays exact."""
    config = network.config
    architecture = ARCHITECTURES.get(config.model_type)
    # A caller's own subclass may pool in any way.
    is_stock_classifier = re.fullmatch(
        r"<class 'transformers\..*ForSequenceClassification'>", str(type(network))
    )
    if (
        not (architecture and is_stock_classifier)
        or architecture.is_causal
        or getattr(config, "is_decoder", False)
    ):
        return
    pools_all = config.model_type == "modernbert" and config.classifier_pooling != "cls"
    if pools_all or getattr(config, "conv_kernel_size", 0):
        return
    last = layers_of(network)[-1]
    for name in (architecture.attention_out, architecture.feed_forward_in):
        last.get_submodule(name).register_forward_pre_hook(_first_token)
    if architecture.plain_attention:
        path, *names = architecture.plain_attention
        attention = last.get_submodule(path)
        projections = [attention.get_submodule(name) for name in names]
        attention.forward = partial(_attend_from_first, attention, projections)
