"""From data sets to weighted training items: the multi-bias loss, anchors and soft targets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from unshortcut.backends.base import chunks
from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.errors import InputError
from unshortcut.progress import log
from unshortcut.tasks.base import Item
from unshortcut.training.settings import TrainSettings
from unshortcut.training.token_file import mapped


def as_anchor(data: DataSet) -> DataSet:
    """Rows whose target is the starting model's own prediction."""
    return data.having(replace(example, target=example) for example in data.examples)


def set_weights(sets: Sequence[DataSet], settings: TrainSettings) -> list[float]:
    weights = {data.name: 1.0 for data in sets}
    for entry in settings.weights.split(",") if settings.weights else ():
        name, _, value = (part.strip() for part in entry.rpartition("="))
        if name not in weights or not value.replace(".", "", 1).isdigit():
            raise InputError(f"--weights has {entry!r}. Write NAME=NUMBER, for {list(weights)}.")
        weights[name] = float(value)
    return list(weights.values())


def encode_set(model: TorchModel, data: DataSet, scratch: Path) -> list[Item]:
    unusable = truncated = 0

    def usable() -> Iterator[Item]:
        nonlocal unusable, truncated
        for chunk in chunks(data.examples):
            for item in model.encode(chunk, data.name):
                item.weight = item.example.weight
                # Whole models train window by window, as in the QA paper.
                parts = model.task.training_items(item, whole_passage=model.method.freezes_backbone)
                unusable, truncated = unusable + (not parts), truncated + item.truncated
                yield from parts

    items = mapped(usable(), scratch)
    if unusable:
        log.warning(f"{data.name}: skipped {unusable:,} rows whose answer is in no window.")
    if truncated:
        log.warning(f"{data.name}: {truncated:,} of {len(data):,} rows were cut to fit the model.")
    if not items:
        raise InputError(f"{data.name} has no row to train on.")
    return items


def add_teachers(model: TorchModel, items: Sequence[Item]) -> None:
    """Give each row that has a target the untrained model's scores on that target."""
    taught = [item for item in items if item.example.target is not None]
    targets = [item.example.target for item in taught if item.example.target is not None]
    shown = [
        item if item.example.texts == target.example.texts else target
        for item, target in zip(taught, model.task.encode(targets), strict=True)
    ]
    for item, scores in zip(taught, model.scores(shown, "Anchoring"), strict=True):
        item.teacher = scores


def weigh(by_set: Sequence[list[Item]], weights: Sequence[float], pooled: bool) -> list[Item]:
    """Equation 4 of the SMoA paper: the sum of the sets' mean losses, scaled to a mean weight of 1."""
    for items, weight in zip(by_set, weights, strict=True):
        for item in items:
            item.weight *= weight if pooled else weight / len(items)
    everything = [item for items in by_set for item in items]
    total = sum(item.weight for item in everything)
    if total == 0:
        raise InputError("Every row has weight 0. Check --weights.")
    for item in everything:
        item.weight *= len(everything) / total
    return everything
