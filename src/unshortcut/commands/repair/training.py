"""Training on the drawn rows, and settling on a strength."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.selection import Chooser, Trial
from unshortcut.commands.repair.setup import Setup
from unshortcut.commands.repair.splits import Splits
from unshortcut.data.example import DataSet
from unshortcut.progress import expect, log
from unshortcut.shortcuts.base import Predict
from unshortcut.storage import Workspace, digest
from unshortcut.training.loop import History, fit
from unshortcut.training.targets import add_teachers, encode_set, weigh
from unshortcut.version import code_key

# Forward passes' worth of work in a whole run, for each token that is trained on or held out.
_TRAINED_PASSES, _HELD_OUT_PASSES = 3.4, 3.0


def announce_time(splits: Splits, backbone: Predict) -> None:
    timed = splits.dev.having(splits.dev.examples[: math.ceil(4000 / splits.row_tokens)])
    started = time.monotonic()
    backbone(timed)
    each = (time.monotonic() - started) / (len(timed) * splits.row_tokens)
    tokens = min(splits.budget, 10 * len(splits.train) * splits.row_tokens)
    held_out = (len(splits.dev) + len(splits.test)) * splits.row_tokens
    work = tokens * _TRAINED_PASSES + held_out * _HELD_OUT_PASSES
    expect(each * work)


def _are_anchors(data: DataSet) -> bool:
    return all(row.target is not None and row.target.texts == row.texts for row in data.examples)


def train_and_choose(
    model: TorchModel,
    sets: Sequence[DataSet],
    plan: Plan,
    backbone: Predict,
    setup: Setup,
    space: Workspace,
) -> tuple[list[Trial], History]:
    """Leaves the best checkpoint in `model`. The last trial is the strength to use, if it has no fault."""
    log.debug("Training on " + ", ".join(f"{len(rows):,} {rows.name}" for rows in sets) + " rows.")
    scratch = space.resumable(
        digest(code_key(), model.weights_digest(), setup, sets, plan.splits.dev, plan.dev_probes)
    )
    by_set = [encode_set(model, rows, scratch) for rows in sets]
    weights = [model.method.anchor_weight if _are_anchors(rows) else 1.0 for rows in sets]
    items = weigh(by_set, weights, pooled=True)
    model.set_strength(0)
    add_teachers(model, items)
    model.set_strength(1)
    steps = math.ceil(len(items) / model.task.batch_size)
    settings = replace(setup.training, eval_every=math.ceil(0.7 * steps))
    chooser = Chooser(plan, model, backbone, setup.options)
    history = fit(model, items, settings, scratch, chooser.checkpoint_score)
    return chooser.strengths(max(history.dev_scores.values())), history


def faults_of(tried: Sequence[Trial]) -> list[str]:
    """Why no strength will do; empty where the last one does."""
    first, last = tried[0].faults[:1], tried[-1].faults[:1]
    return (
        [*first, f"at strength {tried[-1].strength:g}, {last[0]}"]
        if last and first != last
        else last
    )
