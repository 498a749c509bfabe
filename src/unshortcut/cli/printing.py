"""Printing a result, and the command that would come next."""

import dataclasses
import json
import os
import shlex
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from unshortcut.errors import InputError
from unshortcut.options import flag


def check_format(as_json: bool, as_markdown: bool) -> None:
    if as_json and as_markdown:
        raise InputError("Give either --json or --markdown.")


def show(result: Any, blocks: Callable[[], Any], as_json: bool, as_markdown: bool = False) -> None:
    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        print(json.dumps(result, indent=2, default=dataclasses.asdict))
    elif as_markdown:
        print(result.to_markdown(), end="")
    else:
        from unshortcut.report.terminal import print_blocks

        print_blocks(blocks())


def command_line(words: Sequence[Any], *groups: Any, **named: Any) -> str:
    """With each option of `groups` that the user changed, and each of `named` that is set."""
    changed = {
        field.name: getattr(group, field.name)
        for group in filter(None, groups)
        for field in dataclasses.fields(group)
        if getattr(group, field.name) != field.default
    }
    parts = ["unshortcut", *map(str, words)]
    for name, value in (changed | named).items():
        for own in value if isinstance(value, tuple) else [value]:
            if own is not None and own is not False:
                parts += [flag(name)] if own is True else [flag(name), str(own)]
    return shlex.join(parts)


def ending(report: Path | str | None, lead: str, line: str) -> list[Any]:
    from unshortcut.report.blocks import Command

    where = [Command("The whole report:", str(Path(report) / "report.html"))] if report else []
    return [*where, Command(lead, line)]


def unused(name: str) -> str:
    """A folder to suggest, which does not exist yet."""
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(own for own in names if not Path(own).exists())
