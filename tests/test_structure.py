"""A kind is known only in its own folder, so that adding one touches nothing else."""

import ast
from pathlib import Path

import pytest

import unshortcut
from unshortcut.backends.table import BACKENDS
from unshortcut.methods.table import METHODS
from unshortcut.tasks.table import TASKS

SOURCE = Path(unshortcut.__file__).parent
TABLES = {"tasks": TASKS, "methods": METHODS, "backends": BACKENDS}
HOLDERS = {"task", "method", "backend", "name"}


def _names(node):
    return {getattr(part, "attr", getattr(part, "id", None)) for part in ast.walk(node)}


def branches(code, table):
    """The lines that compare something with a kind's name, or test for a kind's class."""
    classes = {path.rpartition(":")[2] for path in table.values()}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Compare | ast.Match):
            texts = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            if texts & table.keys() and _names(node) & HOLDERS:
                yield node.lineno
        elif isinstance(node, ast.Call) and {"isinstance", "issubclass"} & _names(node.func):
            yield from [node.lineno] * bool(_names(node.args[1]) & classes)


@pytest.mark.parametrize("folder", TABLES)
def test_no_code_outside_a_folder_asks_for_its_kind(folder):
    assert [
        f"{path.relative_to(SOURCE)}:{line}"
        for path in SOURCE.rglob("*.py")
        if path.parent.name != folder
        for line in branches(path.read_text("utf-8"), TABLES[folder])
    ] == []


@pytest.mark.parametrize(
    "code", ['x = spec.task == "qa"', 'x = model.task.name in ("qa",)', "isinstance(t, MultiLabel)"]
)
def test_the_check_sees_a_branch(code):
    assert list(branches(code, TASKS)) == [1]
