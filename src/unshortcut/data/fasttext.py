"""fastText's lines: a text, and its labels as words that open with `__label__`."""

import re
from collections.abc import Iterable, Iterator

from unshortcut.data.columns import count_known
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record

_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)\s*(?:,\s*)?")


def is_fasttext(opening: str, options: ReadOptions) -> bool:
    """The first lines may be unlabelled, but a header of known columns makes it a table."""
    top = opening.splitlines()[:30]
    if not any(map(_LABEL.search, top)):
        return False
    return bool(_LABEL.search(top[0])) or not any(
        count_known(re.split(r"[\t,;|]", line), options) for line in top if not _LABEL.search(line)
    )


def fasttext_records(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = list(dict.fromkeys(_LABEL.findall(line)))
            label = labels[0] if len(labels) == 1 else labels or None
            yield number, {"text": _LABEL.sub("", line).strip(), "label": label}
