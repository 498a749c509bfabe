"""Training a student towards a teacher's probabilities, on rows that need no labels."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import batched
from pathlib import Path

from unshortcut.backends.base import Predictor
from unshortcut.backends.torch import TorchModel
from unshortcut.data.example import DataSet
from unshortcut.data.predictions import Prediction
from unshortcut.options import validated
from unshortcut.progress import Progress
from unshortcut.storage import digest
from unshortcut.tasks.base import Item
from unshortcut.training.targets import encode_set

_ROWS_AT_ONCE, _TEMPERATURE = 1024, 3.0


class Teacher:
    """Runs each distinct row once. The answers are kept in `path`, so that a killed run resumes."""

    def __init__(self, model: Predictor, path: Path) -> None:
        self.model, self.path = model, path
        self._known: dict[str, Prediction] = {}
        for line in path.read_text("utf-8").splitlines() if path.exists() else ():
            with suppress(ValueError):  # A kill may have cut a line.
                key, stored = json.loads(line)
                self._known[key] = validated(Prediction, stored)

    def __call__(self, data: DataSet) -> list[Prediction]:
        keys = [digest(row.texts) for row in data.examples]
        new = {
            key: row for key, row in zip(keys, data.examples, strict=True) if key not in self._known
        }
        progress = Progress("Asking the teacher", len(new))
        for chunk in batched(new, _ROWS_AT_ONCE, strict=False):
            said = dict(
                zip(chunk, self.model.answer([new[key] for key in chunk], data.name), strict=True)
            )
            with self.path.open("a", encoding="utf-8") as file:
                file.writelines("\n" + json.dumps([key, asdict(own)]) for key, own in said.items())
            self._known |= said
            progress.advance(len(chunk))
        return [self._known[key] for key in keys]

    def labelled(self, data: DataSet) -> DataSet:
        return data.having(map(self.model.task.answered_as, data.examples, self(data), strict=True))


def taught_items(
    student: TorchModel, teacher: Teacher, sets: Sequence[DataSet], scratch: Path
) -> list[Item]:
    items = []
    for data in map(teacher.labelled, sets):
        plain = data.having(replace(row, weight=1.0, target=None) for row in data.examples)
        own = encode_set(student, plain, scratch)
        for item, said in zip(own, teacher(data.having(item.example for item in own)), strict=True):
            item.teacher = student.task.scores_like(item, said)
            item.temperature = _TEMPERATURE
        items += own
    return items
