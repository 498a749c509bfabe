"""Choosing the checkpoint and the repair's strength, on dev rows alone."""

from dataclasses import dataclass

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.repair.options import RepairOptions
from unshortcut.commands.repair.plan import Plan
from unshortcut.evaluation.verdict import Change, Verdict, judge
from unshortcut.progress import log
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.reliance import remembering

_STRENGTHS = (1.0, 0.8, 0.6, 0.4)


@dataclass
class Trial:
    strength: float
    loss: float
    """On ordinary rows: the largest fall of any metric."""
    disagreement: float
    gain: float | None
    """The mean over the probes; not measured where the limits already rule a strength out."""
    faults: list[str]


class Chooser:
    def __init__(
        self, plan: Plan, model: TorchModel, backbone: Predict, options: RepairOptions
    ) -> None:
        self.plan, self.model, self.backbone = plan, model, backbone
        self.ordinary = plan.context("dev").data
        disagreement = options.max_disagreement
        if disagreement is None:
            # Where the backbone leans on a cue, disagreeing with it is the aim.
            free = plan.splits.verified or plan.leaks
            disagreement = 100 if free else model.task.max_disagreement
        self.max_loss, self.max_disagreement = options.max_loss, disagreement
        self._by_score: dict[float, Verdict] = {}

    def _verdict(self, strength: float) -> Verdict:
        predict = remembering(self.model, strength)
        kept = [Change(self.ordinary, self.backbone(self.ordinary), predict(self.ordinary))]
        verdict = judge(kept, max_loss=self.max_loss, max_disagreement=self.max_disagreement)
        if strength == 1 or not verdict.faults:
            probes = [Change(s, self.backbone(s), predict(s)) for s in self.plan.dev_probes]
            verdict = judge(
                kept, probes or kept, max_loss=self.max_loss, max_disagreement=self.max_disagreement
            )
        gained = f"probes {verdict.gain.value:+.1f}, " if verdict.gain else ""
        log.debug(
            f"At strength {strength:g}: {gained}{self.ordinary.name} {-verdict.loss:+.1f}, "
            f"{verdict.disagreement:.1f}% of them changed."
        )
        return verdict

    def checkpoint_score(self) -> float:
        verdict = self._verdict(1.0)
        self._by_score[verdict.score] = verdict
        self.model.set_strength(1)  # Asking the backbone has switched it off.
        return verdict.score

    def strengths(self, best_score: float) -> list[Trial]:
        """From full strength down to the first that does no harm: a weaker repair gains less."""
        tried = []
        for strength in _STRENGTHS:
            known = self._by_score.get(best_score) if strength == 1 else None
            verdict = known or self._verdict(strength)
            gain = verdict.gain.value if verdict.gain else None
            tried.append(
                Trial(strength, verdict.loss, verdict.disagreement, gain, verdict.faults[:2])
            )
            if not (verdict.harms or verdict.losses):
                break
        return tried
