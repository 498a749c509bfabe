"""One finding for each phrase or kind, in the order that matters to the reader."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unshortcut.shortcuts.base import Correlation, Finding

_SAME_ROWS = 0.85


def _go_together(first: Correlation, second: Correlation) -> bool:
    """Whether two words stand in nearly the same rows, as those of one phrase do."""
    ours, theirs = first.finding, second.finding
    most = max(ours.rows, theirs.rows)
    if (ours.column, ours.label) != (theirs.column, theirs.label):
        return False
    if min(ours.rows, theirs.rows) < _SAME_ROWS * most:
        return False
    sides = (first.agrees, second.agrees), (first.misleads, second.misleads)
    return bool(sum(np.isin(a, b, kind="table").sum() for a, b in sides) >= _SAME_ROWS * most)


def merged(correlations: Sequence[Correlation]) -> list[Correlation]:
    """Without the words that a kind or a stronger word already stands for."""
    covered = frozenset().union(*(own.words for own in correlations))
    kept: list[Correlation] = []
    for own in correlations:
        if own.finding.kind != "lexical":
            kept.append(own)
        elif covered.isdisjoint(own.finding.feature.split()):
            words = (n for n, other in enumerate(kept) if other.finding.kind == "lexical")
            if (at := next((n for n in words if _go_together(kept[n], own)), None)) is None:
                kept.append(own)
            else:
                first = kept[at].finding
                beside = [*first.beside, own.finding.feature]
                kept[at] = replace(kept[at], finding=replace(first, beside=beside))
    return kept


def most_relied_on_first(findings: Sequence[Finding]) -> list[Finding]:
    """By the gap that is certain, so that a few noisy rows do not lead the list."""
    return sorted(findings, key=lambda f: -max(f.reliance.gap.low, 0) if f.reliance else 0)
