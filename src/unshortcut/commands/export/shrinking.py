"""`export --shrink`: the smallest student that does as well as the model, shortcut tests included."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from unshortcut.backends.base import Predictor
from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export.counter_examples import rows_and_tests
from unshortcut.commands.export.options import ExportOptions
from unshortcut.commands.export.students import layer_counts, students
from unshortcut.commands.repair.sampling import take
from unshortcut.data.example import DataSet
from unshortcut.data.splitting import leak_free, sample, split
from unshortcut.errors import InputError, QualityError
from unshortcut.evaluation.gate import regressions
from unshortcut.evaluation.results import pool
from unshortcut.evaluation.verdict import Change, judge
from unshortcut.progress import log
from unshortcut.shortcuts.base import Predict
from unshortcut.shortcuts.probing import Suite
from unshortcut.shortcuts.reliance import remembering
from unshortcut.storage import Workspace, digest
from unshortcut.training.distillation import Teacher, taught_items
from unshortcut.training.loop import fit
from unshortcut.training.settings import TrainSettings
from unshortcut.version import code_key

_FEWEST_ROWS, _MOST_ROWS, _HELD_OUT_ROWS = 200, 200_000, 500
_MOST_DROP = 2.0  # Points on a shortcut test, which has too few rows for a tighter limit.


@dataclass
class Trial:
    student: str
    parameters: int
    """In its layers, which set its speed."""
    loss: float
    """On ordinary rows: the largest fall of any metric."""
    faults: list[str]


@dataclass(frozen=True)
class Gate:
    """What a student, and the export that is made of it, must pass."""

    suite: Suite
    teacher: Predict
    tolerance: float | None
    """None without labelled rows. The teacher's answers are then the right ones."""

    def trial(self, name: str, model: Predictor) -> Trial:
        predict, rows = remembering(model), self.suite.ordinary
        change = [Change(rows, self.teacher(rows), predict(rows))]
        if self.tolerance is None:
            most_drop = model.task.max_disagreement
            verdict = judge(change, max_disagreement=most_drop)
        else:
            most_drop = max(self.tolerance, _MOST_DROP)
            verdict = judge(change, max_loss=self.tolerance)
        faults = verdict.faults + regressions(self.suite.checks(predict, self.teacher), most_drop)
        return Trial(name, model.layer_parameters, verdict.loss, faults)


@dataclass
class Shrunk:
    folder: Path
    """A plain transformers model."""
    rows: DataSet
    """All that it was trained on."""
    gate: Gate
    tried: list[Trial]


def _split(data: DataSet, check: DataSet | None) -> tuple[DataSet, DataSet]:
    data = data.having(sample(data.examples, _MOST_ROWS, 0))
    if check:
        held_out, rest = check, leak_free(data, [check])
    else:
        held_out, rest = split(data, [min(_HELD_OUT_ROWS, len(data) // 5)], 0)
    if len(rest) < _FEWEST_ROWS or not len(held_out):
        raise InputError(
            f"--shrink needs {_FEWEST_ROWS} rows or more to train on, beside those that check it; "
            f"it has {len(rest)}."
        )
    return rest, held_out


def _refusal(tried: Sequence[Trial]) -> QualityError:
    reasons = " ".join(f"With {own.student}, {own.faults[0]}." for own in tried)
    return QualityError(
        f"no smaller model passes. {reasons} Give more rows and a higher --budget, or a higher "
        "--tolerance, which reuses this training."
    )


def shrink(
    model: TorchModel,
    data: DataSet,
    check: DataSet | None,
    own_sets: Sequence[DataSet],
    options: ExportOptions,
    space: Workspace,
) -> Shrunk:
    """`own_sets` are the user's counter-examples."""
    is_given = options.student and not options.layers
    counts = [] if is_given else layer_counts(model, options.layers)
    rest, held_out = _split(data, check)
    # What only judges or writes a student is left out, so that a refusal can be tried again.
    training = replace(options, tolerance=0, format="onnx", int8=False)
    start = code_key(), model.weights_digest(), model.spec
    scratch = space.resumable(digest(*start, rest, held_out, own_sets, training))
    teacher = Teacher(model, scratch / "teacher.jsonl")
    rows, used = take(iter(Random(0).sample(rest.examples, len(rest))), options.budget / 2, model)
    train = teacher.labelled(rest.having(rows, "your rows"))
    held_out = check or teacher.labelled(held_out.having(held_out.examples, "held-out rows"))
    made, suite = rows_and_tests(train, held_out, teacher, used)
    sets = [
        train,
        *(leak_free(own, [held_out]) for own in own_sets),
        *made * (not options.no_counter_examples),
    ]
    gate, tried = Gate(suite, teacher, options.tolerance if check else None), []
    for name, student in students(model, counts, options.student):
        (folder := scratch / digest(name)).mkdir(exist_ok=True)
        log.info(f"Training a student: {name}.")
        settings = TrainSettings(epochs=options.epochs, learning_rate=options.learning_rate)
        fit(student, taught_items(student, teacher, sets, folder), settings, folder)
        tried.append(gate.trial(name, student))
        if not tried[-1].faults:
            student.method.save(student.tokenizer, folder / "model")
            return Shrunk(folder / "model", pool(sets), gate, tried)
        log.info(f"It does not pass: {tried[-1].faults[0]}.")
    raise _refusal(tried)
