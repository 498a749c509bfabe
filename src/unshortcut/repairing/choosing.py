"""Choosing the checkpoint and the mixture's strength, on dev rows alone."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from unshortcut.evaluation.intervals import mean_of
from unshortcut.evaluation.results import row_scores, score
from unshortcut.progress import log
from unshortcut.repairing.planning import Plan
from unshortcut.runtime.model import Model
from unshortcut.shortcuts.options import RepairOptions
from unshortcut.shortcuts.reliance import Predict, differs, remembering

_STRENGTHS = (1.0, 0.8, 0.6, 0.4)
_COST_OF_EXCESS = 5.0


@dataclass
class Standing:
    strength: float
    loss: float
    """On ordinary rows: the larger fall of the two metrics."""
    disagreement: float
    excess: float
    """Points by which the limits are passed."""
    gain: float | None = None
    """The mean over the probes; not measured where the limits already rule a strength out."""
    is_real: bool = False
    """Whether the gain lies beyond the noise."""


class Judge:
    def __init__(self, plan: Plan, model: Model, backbone: Predict, options: RepairOptions) -> None:
        self.plan, self.model, self.backbone, self.max_loss = (
            plan,
            model,
            backbone,
            options.max_loss,
        )
        self.ordinary = plan.context("dev").data
        self.max_disagreement = options.max_disagreement
        if self.max_disagreement is None:
            # Where the backbone leans on a cue, disagreeing with it is the aim.
            free = plan.parts.verified or plan.cues
            self.max_disagreement = 100 if free else 15 if self.ordinary.task == "qa" else 5
        self._by_score: dict[float, Standing] = {}

    def _standing(self, strength: float, always_probe: bool) -> Standing:
        predict = remembering(self.model, strength)
        ours, theirs = predict(self.ordinary), self.backbone(self.ordinary)
        loss = -min(
            change.value for change in score(self.ordinary, ours, theirs).differences.values()
        )
        disagreement = 100 * float(differs(ours, theirs).mean())
        excess = max(0.0, loss - self.max_loss - 1e-9, disagreement - (self.max_disagreement or 0))
        standing = Standing(strength, loss, disagreement, excess)
        if always_probe or not excess:
            sets = self.plan.dev_probes or [self.ordinary]
            gains = [row_scores(s, predict(s)) - row_scores(s, self.backbone(s)) for s in sets]
            standing.gain = 100 * fmean(gain.mean() for gain in gains)
            standing.is_real = mean_of(np.concatenate(gains)).low > 0
            log.info(
                "Dev probes: "
                + ", ".join(
                    f"{s.name} {100 * g.mean():+.1f}" for s, g in zip(sets, gains, strict=True)
                )
            )
        log.info(
            f"At strength {strength:g}: {self.ordinary.name} {-loss:+.1f}, {disagreement:.1f}% of them changed."
        )
        return standing

    def checkpoint_score(self) -> float:
        standing = self._standing(1.0, always_probe=True)
        self.model.set_strength(1.0)
        value = (standing.gain or 0) - _COST_OF_EXCESS * standing.excess
        self._by_score[value] = standing
        return value

    def strengths(self, best_score: float) -> list[Standing]:
        """From full strength down to the first within the limits: a weaker mixture gains less."""
        tried = [self._by_score.get(best_score) or self._standing(1.0, always_probe=True)]
        for strength in _STRENGTHS[1:]:
            if not tried[-1].excess:
                break
            tried.append(self._standing(strength, always_probe=False))
        return tried
