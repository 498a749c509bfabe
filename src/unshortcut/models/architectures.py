"""Where each supported architecture keeps the modules that we hook."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from unshortcut.errors import InputError

if TYPE_CHECKING:
    from torch import nn

LONGEST_INPUT = 65536


@dataclass(frozen=True)
class Architecture:
    layers: str = "encoder.layer"
    attention_out: str = "attention.output.dense"
    feed_forward_in: str = "intermediate.dense"
    feed_forward_out: str = "output.dense"
    plain_attention: tuple[str, ...] = ("attention.self", "query", "key", "value")
    """The attention module and its projections in order; empty if positions enter its scores."""
    reserved_positions: int = 0
    """Position embeddings that no token may use."""


_BERT = Architecture()
_ROBERTA = replace(_BERT, reserved_positions=2)
ARCHITECTURES = {
    "bert": _BERT,
    "electra": _BERT,
    "deberta-v2": replace(_BERT, plain_attention=()),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "mpnet": replace(_ROBERTA, attention_out="attention.attn.o", plain_attention=()),
    "distilbert": Architecture(
        "transformer.layer",
        "attention.out_lin",
        "ffn.lin1",
        "ffn.lin2",
        ("attention", "q_lin", "k_lin", "v_lin", "out_lin"),
    ),
    "modernbert": Architecture("layers", "attn.Wo", "mlp.Wi", "mlp.Wo", ()),
}


def architecture_of(config: Any) -> Architecture:
    if config.model_type not in ARCHITECTURES:
        raise InputError(
            f"The architecture {config.model_type!r} is not supported. Use one of "
            f"{', '.join(ARCHITECTURES)} (DeBERTa-v3 is deberta-v2)."
        )
    return ARCHITECTURES[config.model_type]


def length_limit(config: Any) -> int:
    if not getattr(config, "position_biased_input", True):  # DeBERTa-v3 has no table of positions.
        return LONGEST_INPUT
    return int(config.max_position_embeddings - architecture_of(config).reserved_positions)


def layers_of(network: Any) -> "nn.ModuleList":
    layers: nn.ModuleList = network.base_model.get_submodule(architecture_of(network.config).layers)
    return layers


def head_names(network: Any) -> set[str]:
    """The parameters of the task head. A pooler counts: pretrained checkpoints often lack it."""
    prefix = network.base_model_prefix + "."
    names = (name for name, _ in network.named_parameters())
    return {name for name in names if not name.startswith(prefix) or ".pooler." in name}
