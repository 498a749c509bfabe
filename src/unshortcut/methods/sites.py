"""Putting mixtures into a stock transformers model."""

from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from unshortcut.errors import InputError
from unshortcut.methods.mixture import Mixture
from unshortcut.models.architectures import architecture_of, head_names, layers_of
from unshortcut.models.config import MixtureConfig, default_experts
from unshortcut.options import validated


def mixtures(network: nn.Module) -> dict[str, Mixture]:
    return {name: part for name, part in network.named_modules() if isinstance(part, Mixture)}


def balance_loss(network: nn.Module, attention_mask: Tensor) -> Tensor | float:
    """The weighted load-balancing loss of the batch that has just run."""
    sites = [site for site in mixtures(network).values() if site.balance]
    return sum(site.balance * site.imbalance(attention_mask) / len(sites) for site in sites)


def _through_mixture(linear: Any, _: tuple[Tensor, ...], output: Tensor) -> Tensor:
    mixed: Tensor = linear.mixture(output)
    return mixed


def _add_balance(
    network: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any
) -> None:
    if getattr(output, "loss", None) is not None and network.training:
        mask = kwargs.get("attention_mask")
        if mask is None:
            mask = torch.ones_like(args[0] if args else kwargs["input_ids"])
        output["loss"] = output.loss + balance_loss(network, mask)


def add_mixture[Network: nn.Module](model: Network, config: MixtureConfig | None = None) -> Network:
    """Freeze a transformers model and add a mixture after attention and after feed-forward.

    The model is changed in place and returned. Its outputs stay the same until it is trained.
    Call this after `from_pretrained`, which would drop the added modules.
    """
    config = validated(MixtureConfig, asdict(config or MixtureConfig()))
    network: Any = model
    architecture, layers = architecture_of(network.config), layers_of(network)
    if mixtures(model):
        raise InputError("The model already has a mixture.")
    if architecture.is_causal and config.routing == "sequence":
        raise InputError(
            "--routing sequence reads the first token, which in a decoder sees no other."
        )
    indices = config.layer_indices(len(layers))
    experts = config.experts or default_experts(1)
    head = head_names(network) if config.train_head else set()
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(name in head)
    balanced = config.balance > 0 and experts > 1
    for index in indices:
        for site in (architecture.attention_out, architecture.feed_forward_out):
            linear: Any = layers[index].get_submodule(site)
            # A child of the stock module, run by a hook, so the backbone's tensors keep their names.
            linear.mixture = Mixture(
                network.config.hidden_size,
                experts=experts,
                top_k=config.top_k,
                width=config.width,
                per_sequence=config.routing == "sequence",
            ).to(linear.weight.device)
            linear.mixture.balance, linear.mixture.keep_routing = (
                config.balance * balanced,
                balanced,
            )
            linear.register_forward_hook(_through_mixture)
    if balanced:
        model.register_forward_hook(_add_balance, with_kwargs=True)
    return model


def grow_mixture(network: nn.Module, extra: int) -> int:
    """Add experts at every site. From then on only they and the gate receive gradients.

    Returns how many of the weights that the model saves stay as they are.
    """
    unchanged, head = 0, head_names(network)
    for name, parameter in network.named_parameters():
        if name in head and parameter.requires_grad:  # Masked, as a frozen tensor is not saved.
            parameter.register_hook(torch.zeros_like)
            unchanged += parameter.numel()
    for name, old in mixtures(network).items():
        if old.experts == 1:
            raise InputError("A single adapter has no gate to add experts to. Use --method smoa.")
        new = Mixture(
            old.up.shape[1],
            experts=old.experts + extra,
            top_k=old.top_k,
            width=old.width,
            per_sequence=old.per_sequence,
        ).to(old.up.device)
        new.strength, new.balance, new.keep_routing = old.strength, old.balance, old.keep_routing
        kept = new.rows_of(old.experts).to(old.up.device)
        for parameter_name, parameter in new.named_parameters():
            with torch.no_grad():
                parameter[kept] = getattr(old, parameter_name)
            frozen = kept if parameter_name == "up" else kept[: -old.experts]
            parameter.register_hook(partial(Tensor.index_fill, dim=0, index=frozen, value=0))
            unchanged += len(frozen) * parameter[0].numel()
        network.set_submodule(name, new)
    return unchanged
