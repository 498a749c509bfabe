"""Blocks as Markdown, for a model card or a pull request. Users' text cannot mark it up."""

import re
from collections.abc import Iterable

from unshortcut.progress import printable
from unshortcut.report.blocks import Block, Heading, Paragraph, Summary, Table

_MARKUP = re.compile(r"[\\`*_<>|#!~$&]|\](?=[(\[:])|^[-+](?= )|(?<=^\d)\.(?= )")
# A code host turns these into links and notices even where they are escaped.
_LINKED = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\u2060", printable(text)))


def markdown(blocks: Iterable[Block]) -> str:
    """Without examples, as more people may read a pull request than may read the data."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{'#' * block.level} {_escaped(block.text)}")
        elif isinstance(block, Paragraph):
            stress = "**" * (block.tone in ("good", "mixed", "bad"))
            parts.append(stress + _escaped(block.text) + stress)
        elif isinstance(block, Summary):
            facts = block.facts.items()
            parts.append(
                "\n".join(f"- **{name}** {_escaped(' '.join(own))}" for name, own in facts)
            )
        elif isinstance(block, Table) and block.rows:
            cells = [list(map(_escaped, row)) for row in (block.header, *block.rows)]
            cells.insert(1, ["---"] * len(block.header))
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
    return "\n\n".join(filter(None, parts)) + "\n"
