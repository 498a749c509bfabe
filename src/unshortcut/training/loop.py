"""The one training loop, for every task and method.

The order of rows and the dropout of each step follow from the seed and the step's number. A
checkpoint therefore needs no random state, and a resumed run ends as an unbroken one does.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from transformers import get_linear_schedule_with_warmup

from unshortcut.backends.batching import by_token_budget
from unshortcut.backends.hardware import repeatable
from unshortcut.backends.torch import TorchModel
from unshortcut.errors import NotFiniteError, TrainingError
from unshortcut.models.architectures import ARCHITECTURES
from unshortcut.progress import Progress, log
from unshortcut.storage import replacing
from unshortcut.tasks.base import Item
from unshortcut.training.groups import after_step, dro_weights
from unshortcut.training.losses import item_losses
from unshortcut.training.processes import from_main, is_main, own_share, summed
from unshortcut.training.settings import TrainSettings

SECONDS_BETWEEN_CHECKPOINTS = 60.0
_BATCHES_SORTED_TOGETHER = 32
_WARMUP_SHARE = 0.06


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    """One for each step."""
    dev_scores: dict[int, float] = field(default_factory=dict)
    """By step."""
    best_step: int | None = None
    seconds_before_resuming: float = 0.0
    group_losses: dict[str, float] = field(default_factory=dict)
    """For group DRO: summed over the steps."""


def _batches(items: Sequence[Item], size: int, settings: TrainSettings) -> Iterator[list[Item]]:
    """Shuffled batches whose rows are of like length."""
    pool = size * _BATCHES_SORTED_TOGETHER
    for epoch in range(settings.passes):
        random = np.random.default_rng([settings.seed, epoch])
        order = [items[index] for index in random.permutation(len(items)).tolist()]
        for start in range(0, len(order), pool):
            order[start : start + pool] = sorted(
                order[start : start + pool], key=lambda i: i.length
            )
        for start in random.permutation(range(0, len(order), size)):
            yield order[start : start + size]


def _optimizer(model: TorchModel, settings: TrainSettings) -> torch.optim.Optimizer:
    adapters = model.method.freezes_backbone
    rate = settings.learning_rate or (
        model.task.adapter_learning_rate if adapters or settings.objective == "last-layer" else 3e-5
    )
    named = [(name, p) for name, p in model.network.named_parameters() if p.requires_grad]
    groups = [
        {"params": [p for name, p in named if not name.startswith("gate.")], "lr": rate},
        {
            "params": [p for name, p in named if name.startswith("gate.")],
            "lr": settings.gate_learning_rate or rate,
        },
    ]
    # No decay on adapters: it would move the frozen experts of a grown mixture.
    return torch.optim.AdamW(groups, weight_decay=0.0 if adapters else 0.01, fused=True)


def _prepare(model: TorchModel, settings: TrainSettings) -> None:
    for module in model.network.modules():
        if model.method.freezes_backbone and isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # Slow on a CPU, and it would blur an anchor's exact target.
    for network in model.stock_networks:
        if model.device.type == "cpu" and model.dtype == torch.bfloat16:
            network.set_attn_implementation("eager")  # The fused backward pass is slow there.
        if settings.gradient_checkpointing:
            network.activation_checkpointing_enable({"use_reentrant": False})


def _backward(
    model: TorchModel,
    items: Sequence[Item],
    batch_size: int,
    damping: float | None,
    history: History,
    scaler: torch.amp.GradScaler,
) -> torch.Tensor:
    """Accumulate the gradient of these items' part of a batch's loss."""
    by_group: list[tuple[str, float]] = []
    total = torch.zeros((), device=model.device)
    rows = [len(item.windows) for item in items]
    lengths = [item.length for item in items]
    for group in by_token_budget(lengths, model.batch_tokens, model.spec.padding, rows):
        part = [items[index] for index in group]
        inputs = model.inputs([window for item in part for window in item.windows])
        losses = item_losses(model.task, model.forward(inputs), part, damping)
        weights = losses.new_tensor([item.weight for item in part])
        if history.group_losses:
            weights = weights * losses.new_tensor(dro_weights(part, history.group_losses))
            by_group += zip((item.group for item in part), losses.tolist(), strict=True)
        loss = losses @ weights
        loss = loss + len(part) * model.method.penalty(inputs["attention_mask"])
        scaler.scale(loss / batch_size).backward()
        total += loss.detach() / batch_size
    if history.group_losses:
        history.group_losses = from_main(after_step(history.group_losses, by_group))
    return total


def _diverged(step: int) -> TrainingError:
    return TrainingError(f"The loss is not finite at step {step}. Lower --learning-rate.")


def _step(
    model: TorchModel,
    batch: Sequence[Item],
    size: int,
    settings: TrainSettings,
    history: History,
    optimizer: torch.optim.Optimizer,
    scaler: torch.amp.GradScaler,
) -> float:
    """Update the weights, and return the batch's loss; NaN where training has diverged."""
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    model.network.train()
    with repeatable(model.device, model.stock_networks[0].config.model_type in ARCHITECTURES):
        own = _backward(model, own_share(batch), size, settings.damping, history, scaler)
    loss = summed(own, parameters).item()
    model.network.eval()
    scaler.unscale_(optimizer)
    norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0).item()
    # In float16 a gradient overflows now and then. The scaler then skips the step and scales less.
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
    return loss if scaler.is_enabled() or math.isfinite(norm) else math.nan


def fit(
    model: TorchModel,
    items: Sequence[Item],
    settings: TrainSettings,
    scratch: Path,
    judge: Callable[[], float] | None = None,
) -> History:
    """Train in place, resuming from `scratch`. With a `judge`, its best-scored weights are kept."""
    size = min(settings.batch_size or model.task.batch_size, len(items))
    per_epoch = math.ceil(len(items) / size)
    steps = per_epoch * settings.passes
    _prepare(model, settings)
    optimizer = _optimizer(model, settings)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARMUP_SHARE * steps), steps)
    scaler = torch.amp.GradScaler(model.device.type, 1024, enabled=model.dtype == torch.float16)
    checkpoint, history, best = scratch / "checkpoint.pt", History(), None
    if settings.objective == "dro":
        history.group_losses = dict.fromkeys(sorted({item.group for item in items} - {""}), 0.0)
    stored = torch.load(checkpoint, "cpu", weights_only=True) if checkpoint.exists() else None
    if stored := from_main(stored):
        model.network.load_state_dict(stored["weights"], strict=False)
        optimizer.load_state_dict(stored["optimizer"])
        schedule.load_state_dict(stored["schedule"])
        scaler.load_state_dict(stored["scaler"])
        history, best = History(**stored["history"]), stored["best"]
        log.info(f"Resuming at step {len(history.losses):,} of {steps:,}.")

    def out_of_patience() -> bool:
        return (
            sum(step > (history.best_step or 0) for step in history.dev_scores) >= settings.patience
        )

    remaining = list(
        islice(enumerate(_batches(items, size, settings), 1), len(history.losses), None)
    )
    progress = Progress("Training", sum(item.size for _, batch in remaining for item in batch))
    saved_at = time.monotonic()
    started = saved_at - history.seconds_before_resuming
    for step, batch in remaining:
        if out_of_patience():
            log.info(f"Stopped early: no better dev score since step {history.best_step}.")
            break
        # Mixed first, as the CPU's generator keeps only the low 32 bits of a seed.
        torch.manual_seed(np.random.SeedSequence([settings.seed, step]).generate_state(1)[0])
        loss = _step(model, batch, size, settings, history, optimizer, scaler)
        if not math.isfinite(loss):
            raise _diverged(step)
        schedule.step()
        history.losses.append(loss)
        progress.advance(
            sum(item.size for item in batch), f", loss {np.mean(history.losses[-50:]):.3f}"
        )
        if judge and (step % (settings.eval_every or per_epoch) == 0 or step == steps):
            try:
                score = from_main(judge())
            except NotFiniteError as error:
                raise _diverged(step) from error
            if score > max(history.dev_scores.values(), default=-math.inf):
                history.best_step, best = step, model.method.trained_tensors()
            history.dev_scores[step] = score
        due = time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS
        if is_main() and (due or step == steps):
            state = {
                "weights": model.method.trained_tensors(),
                "optimizer": optimizer.state_dict(),
                "schedule": schedule.state_dict(),
                "scaler": scaler.state_dict(),
                "history": asdict(history)
                | {"seconds_before_resuming": time.monotonic() - started},
                "best": best,
            }
            with replacing(checkpoint) as path, path.open("wb") as file:
                torch.save(state, file)
            saved_at = time.monotonic()
    if best is not None:
        model.network.load_state_dict(best, strict=False)
    return history
