"""The tasks, and choosing one for a model or for data."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from unshortcut.data.example import DataSet, Example
from unshortcut.errors import InputError
from unshortcut.models.saved import ModelSpec
from unshortcut.tasks.options import AnswerOptions

if TYPE_CHECKING:
    from unshortcut.tasks.base import Task

# By import path, so that the command line can list them without loading them.
TASKS = {
    "single-label": "unshortcut.tasks.single_label:SingleLabel",
    "multi-label": "unshortcut.tasks.multi_label:MultiLabel",
    "qa": "unshortcut.tasks.qa:QuestionAnswering",
}


def task_named(name: str) -> type[Task]:
    if name not in TASKS:
        raise InputError(f"--task is {name!r}; use one of {', '.join(TASKS)}.")
    task: type[Task] = resolve_name(TASKS[name])
    return task


def task_of(data: DataSet) -> type[Task]:
    """The task whose gold answers the rows hold. The first in the table takes all other rows."""
    default, *others = map(task_named, TASKS)
    return next((task for task in others if task.holds(data)), default)


def has_head(config: Any) -> bool:
    return any(task_named(name).has_head(config) for name in TASKS)


def task_for(config: Any, where: str, named: str | None, rows: Sequence[Example]) -> type[Task]:
    """The task of a checkpoint. Where its config fits several, `rows` may tell which."""
    tasks = [task for task in map(task_named, [named] if named else TASKS) if task.has_head(config)]
    if not tasks:
        raise InputError(f"{where} has no {named or 'classification or QA'} head. Train it first.")
    fitting = tasks if named else [task for task in tasks if task.fits(config)]
    if not fitting:
        raise InputError(
            f"{where} is a regression model. If its one output is a logit, pass --task single-label; "
            "or train its encoder for classes with --new-head."
        )
    return next((task for task in fitting if task.is_suggested(config, rows)), fitting[0])


def task_without_model(
    named: str | None, rows: Sequence[Example], labels: list[str], answers: AnswerOptions
) -> Task:
    """For a system whose network we do not hold: it checks data and reads outputs, and no more."""
    task = task_named(named) if named else task_of(DataSet("", list(rows[:1])))
    return task(ModelSpec(task=task.name, labels=labels, max_length=0), None, answers)
