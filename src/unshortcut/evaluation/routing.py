"""Which experts handle which data (section 4.2 of the SMoA paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.errors import InputError

if TYPE_CHECKING:
    from unshortcut.backends.torch import TorchModel

_SHUFFLES = 200


@dataclass
class SiteRoutes:
    site: str
    usage: dict[str, list[float]]
    """For each data set, the percentage of choices (for a gate, of weight) on each expert."""
    correlation: list[list[float]]
    """Pearson's r between the sets' usage; 0 where one of them is flat."""
    specialisation: float
    """How far the sets' usage lies from their mean: total variation distance, in percent."""
    shuffled: float
    """The 95th percentile of the same, with rows dealt to the sets at random."""


@dataclass
class Routes:
    sets: list[str]
    sites: list[SiteRoutes]


def _row_usage(model: TorchModel, data: DataSet) -> dict[str, np.ndarray]:
    """For each site, each window's share of choices on each expert: [windows, experts]."""
    import torch

    windows = [window for item in model.task.encode(data.examples) for window in item.windows]
    found: dict[str, list[np.ndarray]] = {}
    for group in model.batches(windows):
        with torch.inference_mode():
            inputs = model.inputs([windows[index] for index in group])
            usage = model.method.expert_usage(inputs, model.forward)
        if not usage:
            raise InputError(
                "This model routes nothing. Give one with a learned gate, or one that was trained "
                "or repaired with --method smoa and is switched on."
            )
        for site, shares in usage.items():
            found.setdefault(site, []).append(shares.cpu().numpy())
    return {site: np.concatenate(parts) for site, parts in found.items()}


def _spread(parts: Sequence[np.ndarray]) -> float:
    means = np.array([part.mean(0) for part in parts])
    return 50 * float(np.abs(means - means.mean(0)).sum(1).mean())


def measure_routes(model: TorchModel, sets: Sequence[DataSet]) -> Routes:
    by_set = [_row_usage(model, data) for data in sets]
    random = np.random.default_rng(0)
    sites = []
    for site in by_set[0]:
        parts = [usage[site] for usage in by_set]
        means = np.array([part.mean(0) for part in parts], dtype=float)
        with np.errstate(invalid="ignore", divide="ignore"):
            correlation = np.nan_to_num(np.atleast_2d(np.corrcoef(means)))
        rows, cuts = np.concatenate(parts), np.cumsum([len(part) for part in parts])[:-1]
        control = [_spread(np.split(random.permutation(rows), cuts)) for _ in range(_SHUFFLES)]
        usage = {data.name: (100 * mean).tolist() for data, mean in zip(sets, means, strict=True)}
        sites.append(
            SiteRoutes(
                site, usage, correlation.tolist(), _spread(parts), float(np.percentile(control, 95))
            )
        )
    return Routes([data.name for data in sets], sites)
