"""The plan as a file that a user reads, edits and passes back."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from unshortcut.commands.repair.options import RepairOptions
from unshortcut.data.files import read_text
from unshortcut.errors import InputError
from unshortcut.options import validated
from unshortcut.progress import log
from unshortcut.shortcuts.columns import group_name
from unshortcut.storage import beside, write_json


@dataclass
class Decision:
    shortcut: str
    countered: bool
    reason: str = ""
    names: list[str] = field(default_factory=list)
    """What --counter or --keep takes for it."""
    title: str = ""
    """The shortcut in plain words."""


def write_plan(path: Path, decisions: Sequence[Decision]) -> None:
    write_json(path, [asdict(decision) for decision in decisions])


def offer_plan(out: str | Path, decisions: Sequence[Decision], overwrite: bool) -> str | None:
    """Write a dry run's plan beside `out`, and return its path."""
    path = beside(out, "plan.json")
    if path.exists() and not overwrite:
        log.warning(f"{path} may hold your edits, so it is kept. Pass --overwrite to replace it.")
        return None
    write_plan(path, decisions)
    return str(path)


def following(path: str | Path, options: RepairOptions) -> RepairOptions:
    """`options` with each decision of the plan added. What the flags name comes first."""
    try:
        entries = json.loads(read_text(Path(path)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    given, prefix = {*options.keep, *options.counter}, group_name("")
    keep, counter, group = list(options.keep), list(options.counter), list(options.group)
    for decision in validated(list[Decision], entries, str(path)):
        for name in (own for own in decision.names or [decision.shortcut] if own not in given):
            if not name.startswith(prefix):
                (counter if decision.countered else keep).append(name)
            elif decision.countered:
                group.append(name.removeprefix(prefix))
    keep = [name for name in keep if name not in counter]  # A word may be listed for each text.
    return replace(options, keep=tuple(keep), counter=tuple(counter), group=tuple(group))
