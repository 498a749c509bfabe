"""How to read a file whose columns or labels do not explain themselves."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text: str | None = None
    """Column of the text, the first text of a pair, or the question."""
    pair: str | None = None
    """Column of the second text of a pair, or the context."""
    label: str | None = None
    """Column of the label or list of labels; or one 0/1 column for each label, as in a,b,c."""
    answer: str | None = None
    """Column of the answer, for QA."""
    label_names: str | None = None
    """Renames the data's labels, as in 0=negative,1=positive. The name - skips the rows."""
    encoding: str | None = None
    """Encoding of text files, where it is not recognised."""
