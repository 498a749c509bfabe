"""The rows that a student learns from, and the shortcut tests that it must pass.

A smaller model leans on shortcuts again unless it meets rows on which they fail. The teacher gives
every row its answer, so no edit can teach a wrong label.
"""

from collections.abc import Iterator, Mapping, Sequence

from unshortcut.commands.repair.sampling import take
from unshortcut.data.example import DataSet, Example
from unshortcut.generators.context import Context
from unshortcut.shortcuts.base import Correlation, Evidence, Leak, Shortcut, Supply
from unshortcut.shortcuts.probe_rows import draw_tests
from unshortcut.shortcuts.probing import Suite, fit_shortcuts, rows_in_a_probe
from unshortcut.shortcuts.table import measure_all, shortcuts_for
from unshortcut.training.distillation import Teacher

_LEAK_SHARE, _MINOR_SHARE = 20, 0.25


def _edited(leak: Leak, context: Context) -> Iterator[Example]:
    rows = context.data.examples
    for row in context.random.sample(rows, len(rows)):
        if (made := leak.edited(row, context)).texts != row.texts:
            yield made


def _supplies(
    shortcuts: Sequence[Shortcut], context: Context, measured: Mapping[str, list[Correlation]]
) -> Iterator[Supply]:
    for own in shortcuts:
        if isinstance(own, Leak):
            yield Supply(own.name, _LEAK_SHARE, _edited(own, context))
        for supply in own.counter(context, measured.get(own.name, [])):
            supply.share *= _MINOR_SHARE if own.is_last_resort else 1
            yield supply


def rows_and_tests(
    train: DataSet, held_out: DataSet, teacher: Teacher, tokens: float
) -> tuple[list[DataSet], Suite]:
    """About `tokens` tokens of counter-examples from `train`, and tests from `held_out`."""
    every, labels = shortcuts_for(train), sorted({*train.labels, *held_out.labels})
    measured = measure_all(train, every)
    context = Context(train.numbered(), labels, shuffled=True)
    fitted, _ = fit_shortcuts(every, Evidence(context, train, measured, teacher))
    shortcuts = [own for own in fitted if not own.objection]
    supplies = list(_supplies(shortcuts, context, measured))
    # A few minor supplies are not worth the whole budget.
    each = tokens / max(sum(own.share for own in supplies), _LEAK_SHARE)
    drawn = (
        train.having(take(iter(own.rows), each * own.share, teacher.model)[0], own.name)
        for own in supplies
    )
    testing, count = (
        Context(held_out.numbered(), labels, "test", shuffled=True),
        rows_in_a_probe(train),
    )
    # Any smaller model is a little more easily upset by a typo, which is no shortcut of the data.
    major = (own for own in shortcuts if not own.is_last_resort)
    tests = [test for own in major for test in draw_tests(own, testing, count, measured)]
    return [rows for rows in drawn if len(rows)], Suite(held_out, tests, [])
