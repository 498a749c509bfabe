"""What to train, and for how long."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from annotated_types import Interval

from unshortcut.errors import InputError

Rate = Annotated[float, Interval(ge=1e-12, le=1e12)]
Count = Annotated[int, Interval(ge=1, le=10**9)]
Seed = Annotated[int, Interval(ge=0, le=2**31)]
Share = Annotated[float, Interval(ge=0.001, le=0.9)]


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    method: str = "smoa"
    """smoa: a sparse mixture of adapters. adapter: one adapter. lora: low-rank updates, merged on
    saving. full: every weight. experts: a whole model for each DATA."""
    epochs: Annotated[int, Interval(ge=1, le=10_000)] | None = None
    """Passes over the data. Default: 2, or for few-shot QA 1 to 6, by the size of each set."""
    learning_rate: Rate | None = None
    """Peak rate. Default: 1e-3 for adapters and LoRA (3e-4 for QA, unless few-shot), and 3e-5 for whole models."""
    gate_learning_rate: Rate | None = None
    """For the gate of --method experts. Default: the learning rate."""
    batch_size: Count | None = None
    """Rows in one step, over all processes. Default: 32, or 8 for QA."""
    seed: Seed = 0
    """Fixes the initial weights, the order of rows and dropout."""
    weights: str | None = None
    """Each set's weight in the loss, as in hans=2,hard=1. Default: 1 each, whatever its size."""
    pooled: bool = False
    """Weigh each row alike, not each set."""
    anchor_weight: Annotated[float, Interval(ge=0, le=1e6)] = 1.0
    """The weight of each --anchor set."""
    no_anchor: bool = False
    """Train a fine-tuned classifier on counter-examples alone, as the SMoA paper does. It then
    loses accuracy on ordinary rows."""
    objective: Literal[
        "plain", "product", "reweight", "focal", "confidence", "balanced", "dro", "last-layer"
    ] = "plain"
    """Debias by a shortcut-only model: product of experts, reweighting, debiased focal loss or
    confidence regularisation. Or by --group: balanced resampling (its default), group DRO, or
    retraining the last layer alone on balanced rows."""
    group: str | None = None
    """A column that should not decide the label. Groups are its values crossed with the labels."""
    damping: Annotated[float, Interval(ge=0, le=2)] | None = None
    """Lets rows that the model finds very unlikely count less: 0 is cross-entropy, and 1 the
    chance of an error. Default: 0, or 0.6 for few-shot QA."""
    dev_share: Share | None = None
    """Hold this share of each DATA out as dev data, split by shared text."""
    eval_every: Count | None = None
    """Steps between dev scores. Default: once an epoch."""
    patience: Count = 3
    """Stop after this many dev scores without a new best."""
    new_head: bool = False
    """Replace a fine-tuned model's head with one for the data's labels."""
    add_experts: Annotated[int, Interval(ge=0, le=64)] = 0
    """Grow a trained mixture by this many experts; only they and the gate are trained. A
    classifier's defaults are then batches of 16 and a rate of 2e-3."""
    gradient_checkpointing: bool = False
    """Recompute activations to save memory."""

    def __post_init__(self) -> None:
        if self.group and self.objective == "plain":
            object.__setattr__(self, "objective", "balanced")
        if bool(self.group) != (self.objective in ("balanced", "dro", "last-layer")):
            fault = "takes no --group" if self.group else "needs --group COLUMN"
            raise InputError(f"--objective {self.objective} {fault}.")

    def for_growing(self) -> TrainSettings:
        """One set gives new experts few steps, and the gate shares its tokens with the old ones."""
        return replace(
            self, batch_size=self.batch_size or 16, learning_rate=self.learning_rate or 2e-3
        )

    @property
    def passes(self) -> int:
        return self.epochs or 2
