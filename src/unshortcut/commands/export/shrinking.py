"""`export --shrink`: the smallest student that does as well as the model, shortcut tests included."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export.counter_examples import rows_and_tests
from unshortcut.commands.export.gate import Gate
from unshortcut.commands.export.options import ExportOptions
from unshortcut.commands.export.students import layer_counts, students
from unshortcut.commands.repair.sampling import take
from unshortcut.data.example import DataSet
from unshortcut.data.splitting import leak_free, sample, split
from unshortcut.errors import InputError, QualityError
from unshortcut.evaluation.results import pool
from unshortcut.evaluation.verdict import judge
from unshortcut.generators.splicing import spliced
from unshortcut.progress import log
from unshortcut.shortcuts.reliance import remembering
from unshortcut.storage import Workspace, digest
from unshortcut.training.distillation import Teacher, taught_items
from unshortcut.training.loop import fit
from unshortcut.training.lower_layers import lower_layers_kept
from unshortcut.training.settings import TrainSettings
from unshortcut.version import code_key

_FEWEST_ROWS, _MOST_ROWS, _HELD_OUT_ROWS = 200, 200_000, 500
_ORDINARY_SHARE, _MOST_SPLICED = 2 / 3, 2


@dataclass
class Trial:
    student: str
    parameters: int
    """In its layers, which set its speed."""
    loss: float
    """On ordinary rows: the largest fall of any metric."""
    faults: list[str]


@dataclass
class Shrunk:
    folder: Path
    """A plain transformers model."""
    rows: DataSet
    """All that it was trained on."""
    gate: Gate
    tried: list[Trial]
    """Its own is the last."""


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
) -> Iterator[Shrunk]:
    """Each student that passes, for as long as the caller adds a fault to its trial.

    `own_sets` are the user's counter-examples.
    """
    is_given = options.student and not options.layers
    counts = [] if is_given else layer_counts(model, options.layers)
    rest, held_out = _split(data, check)
    # What only judges or writes a student is left out, so that a refusal can be tried again.
    training = replace(options, tolerance=0, format="onnx", int8=False)
    start = code_key(), model.weights_digest(), model.spec
    scratch = space.resumable(digest(*start, rest, held_out, own_sets, training))
    teacher = Teacher(model, scratch / "teacher.jsonl")
    ordinary = _ORDINARY_SHARE * options.budget
    rows, used = take(iter(Random(0).sample(rest.examples, len(rest))), ordinary, model)
    train = teacher.labelled(rest.having(rows, "your rows"))
    # A model knows its training rows by heart, so its answers there show little of how it reads.
    more, added = take(spliced(rows), min(ordinary - used, _MOST_SPLICED * used), model)
    held_out = check or teacher.labelled(held_out.having(held_out.examples, "held-out rows"))
    made, suite = rows_and_tests(train, held_out, teacher, (used + added) / 2)
    sets = [train, *(leak_free(own, [held_out]) for own in own_sets)]
    if not options.no_counter_examples:
        sets += [*made, *[rest.having(more, "spliced rows")] * bool(more)]
    gate = Gate(suite, teacher, options.tolerance if check else None, model.task.max_disagreement)
    settings = TrainSettings(epochs=options.epochs, learning_rate=options.learning_rate)
    tried: list[Trial] = []
    for name, student in students(model, counts, options.student):
        (folder := scratch / digest(name)).mkdir(exist_ok=True)
        log.info(f"Training a student: {name}.")
        with lower_layers_kept(student):
            fit(student, taught_items(student, teacher, sets, folder), settings, folder)
        predict = remembering(student)
        loss = judge([gate.change(predict)]).loss
        tried.append(Trial(name, student.layer_parameters, loss, gate.faults(predict)))
        if not tried[-1].faults:
            student.method.save(student.tokenizer, folder / "model")
            yield Shrunk(folder / "model", pool(sets), gate, tried)
        log.info(f"It does not pass: {tried[-1].faults[0]}.")
    raise _refusal(tried)
