"""Which experts handle which data (section 4.2 of the SMoA paper)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from unshortcut.data.example import DataSet
from unshortcut.errors import InputError

if TYPE_CHECKING:
    from unshortcut.runtime.model import Model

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


def _row_usage(model: "Model", data: DataSet) -> dict[str, np.ndarray]:
    """For each site, each window's share of choices on each expert: [windows, experts]."""
    import torch

    from unshortcut.models.attach import mixtures

    gate = getattr(model.network, "gate", None)
    sites = {name: site for name, site in mixtures(model.network).items() if site.experts > 1}
    if gate is None and (not sites or model.spec.strength == 0):
        raise InputError("This model routes nothing. Give one with SMoA switched on, or a gate.")
    windows = [window for item in model.encode(data.examples) for window in item.windows]
    kept_before = [site.keep_routing for site in sites.values()]
    found: dict[str, list[np.ndarray]] = {}
    for site in sites.values():
        site.keep_routing = True
    with torch.inference_mode():
        for group in model.batches(windows):
            inputs = model.inputs([windows[index] for index in group])
            mask = inputs["attention_mask"]
            if gate is not None:
                found.setdefault("gate", []).append(
                    gate(inputs["input_ids"], mask).exp().cpu().numpy()
                )
                continue
            model.forward(inputs)
            for name, site in sites.items():
                assert site.routing is not None
                logits = site.routing[0]
                chosen = torch.zeros_like(logits).scatter(-1, logits.topk(site.top_k).indices, 1)
                counts = (chosen * mask[:, : logits.shape[1], None]).sum(1)
                kind = "attention" if re.search(r"\d\.att", name) else "feed-forward"
                title = f"layer {re.findall(r'[0-9]+', name)[0]} {kind}"
                found.setdefault(title, []).append((counts / counts.sum(1, True)).cpu().numpy())
    for site, kept in zip(sites.values(), kept_before, strict=True):
        site.keep_routing, site.routing = kept, None
    return {title: np.concatenate(parts) for title, parts in found.items()}


def _spread(parts: Sequence[np.ndarray]) -> float:
    means = np.array([part.mean(0) for part in parts])
    return 50 * float(np.abs(means - means.mean(0)).sum(1).mean())


def measure_routes(model: "Model", sets: Sequence[DataSet]) -> Routes:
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
