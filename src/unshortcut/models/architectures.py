"""Where an architecture keeps the modules that we hook. Prediction and LoRA need no entry here."""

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
    is_causal: bool = False
    """Whether a token sees only those before it, so that the head reads the last."""


_BERT = Architecture()
_ROBERTA = replace(_BERT, reserved_positions=2)
_LLAMA = Architecture("layers", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj", (), 0, True)
ARCHITECTURES = {
    "bert": _BERT,
    "electra": _BERT,
    "deberta-v2": replace(_BERT, plain_attention=()),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": replace(_ROBERTA, attention_out="attention.attn.o", plain_attention=()),
    "distilbert": Architecture(
        "transformer.layer",
        "attention.out_lin",
        "ffn.lin1",
        "ffn.lin2",
        ("attention", "q_lin", "k_lin", "v_lin", "out_lin"),
    ),
    "modernbert": Architecture("layers", "attn.Wo", "mlp.Wi", "mlp.Wo", ()),
    "gpt2": Architecture("h", "attn.c_proj", "mlp.c_fc", "mlp.c_proj", (), 0, True),
    **dict.fromkeys(["llama", "mistral", "qwen2", "qwen3", "gemma", "smollm3"], _LLAMA),
}


def architecture_of(config: Any) -> Architecture:
    if config.model_type not in ARCHITECTURES:
        raise InputError(
            f"Adapters and pruning do not know the architecture {config.model_type!r}, only "
            f"{', '.join(ARCHITECTURES)}. --method lora and full work on any."
        )
    return ARCHITECTURES[config.model_type]


def length_limit(config: Any) -> int:
    positions = getattr(config, "max_position_embeddings", 0)
    if positions <= 0 or not getattr(config, "position_biased_input", True):  # Relative positions.
        return LONGEST_INPUT
    return int(positions - ARCHITECTURES.get(config.model_type, _BERT).reserved_positions)


def layers_of(network: Any) -> nn.ModuleList:
    """Of an unknown architecture, the list of modules that holds most weights."""
    from torch import nn

    base = network.base_model
    if known := ARCHITECTURES.get(network.config.model_type):
        layers: nn.ModuleList = base.get_submodule(known.layers)
        return layers
    lists = [part for part in base.modules() if isinstance(part, nn.ModuleList)]
    return max(
        lists or [nn.ModuleList([base])], key=lambda own: sum(p.numel() for p in own.parameters())
    )


def head_names(network: Any) -> set[str]:
    """The parameters of the task head. A pooler counts: pretrained checkpoints often lack it."""
    prefix = network.base_model_prefix + "."
    names = (name for name, _ in network.named_parameters())
    return {name for name in names if not name.startswith(prefix) or ".pooler." in name}
