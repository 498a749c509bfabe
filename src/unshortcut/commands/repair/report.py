"""A repair's story: a first screen for a reviewer, then the evidence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from unshortcut.commands.repair import advice
from unshortcut.report import sections, shortcuts
from unshortcut.report.blocks import Block, Examples, Heading, Paragraph, Summary, Table
from unshortcut.shortcuts.probe_results import ProbeResult

if TYPE_CHECKING:
    from unshortcut.commands.repair.plan_file import Decision
    from unshortcut.commands.repair.result import Repair

_LONGEST_NAME = 60


def _tests(result: Repair) -> list[ProbeResult]:
    """Those worth a card, with the countered ones first."""
    tests = shortcuts.ranked(result.comparisons or result.weaknesses)
    told = (own for own in tests if own.is_notable or own.subject.name in result.remedies)
    return sorted(told, key=lambda own: own.subject.name not in result.remedies)


def _headline(result: Repair, tests: Sequence[ProbeResult]) -> Paragraph:
    if result.out is None or result.rows_file:
        return Paragraph(result.verdict)
    if not result.strength:
        return Paragraph(f"Not repaired. {shortcuts.sentence('; '.join(result.faults))}", "bad")
    if not result.repaired:
        return Paragraph("Mixed result. The model was changed, and a test got worse.", "bad")
    shortcut = tests[0].subject.title if tests else "a shortcut"
    if advice.doubts(result):
        return Paragraph(f"Repaired in part. {result.model} relied on {shortcut}.", "mixed")
    return Paragraph(f"Repaired. {result.model} relied on {shortcut}.", "good")


def _first_screen(result: Repair) -> list[Block]:
    tests = [own for own in _tests(result) if own.subject.name in result.remedies]
    facts = shortcuts.facts(tests, result.share_templates)
    if result.strength:
        facts["What it cost"] = advice.cost(result)
    if result.out and not result.rows_file:
        facts["Ship it?"] = [advice.shipping(result)]
    return [_headline(result, tests), Summary(facts, shortcuts.first_example(tests, result.fields))]


def _decisions(decisions: Sequence[Decision]) -> Table:
    def short(name: str) -> str:
        return (
            name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME].rpartition(",")[0] + " …"
        )

    rows = [
        [short(d.title or d.shortcut), "countered" if d.countered else "left alone", d.reason]
        for d in sorted(decisions, key=lambda own: not own.countered)
    ]
    return Table(["Shortcut", "Action", "Why"], rows)


def summary(result: Repair) -> list[Block]:
    if result.out is None:
        return [_headline(result, []), _decisions(result.decisions)]
    left = [
        own.subject.title
        for own in _tests(result)
        if own.subject.name not in result.remedies and not own.subject.doubt
    ]
    also = f"Also found, and left alone: {'; '.join(dict.fromkeys(left))}."
    return _first_screen(result) + [Paragraph(also, "note")] * bool(left)


def _action(result: Repair, decision: Decision) -> str:
    if not decision.countered:
        return f"Left alone: {decision.reason}."
    done = "" if result.strength else "Planned, and not in effect. "
    return f"{done}{result.remedies[decision.shortcut]} Why: {decision.reason}."


def _scores(result: Repair) -> list[Block]:
    metric, marked = result.balanced_metric, result.share_templates
    blocks: list[Block] = [
        Heading("Scores before and after"),
        Paragraph("Ordinary rows are your own rows, unedited and not used in the repair.", "note"),
        sections.change_table(result.ordinary[::-1] + result.tests, marked, every_metric=True),
        sections.change_table(result.probes, marked, metric=metric),
        sections.INTERVALS,
    ]
    if result.groups:
        note = "Ordinary rows by label, and by any --group column, with the new model's worst group first."
        blocks += [Heading("Groups"), Paragraph(note, "note"), sections.change_table(result.groups)]
    blocks.append(Heading("Rows that were fixed, and rows that were broken"))
    for flips in result.flips:
        heading = shortcuts.sentence(
            f"{flips.data}: {flips.fixed:,} fixed, {flips.broken:,} broken"
        )
        blocks += [
            Heading(heading[:-1], 3),
            Examples(result.fields, flips.fixed_examples + flips.broken_examples),
        ]
    return blocks


def _method(result: Repair) -> list[Block]:
    source = "your --dev rows" if result.verified else "rows held out of the training file"
    made = [own.data for own in result.probes + result.tests]
    shared = [name for name in made if name in result.share_templates]
    others = [name for name in made if name not in shared]
    lines = [
        f"The repair has {sum(result.rows.values()):,} training rows, which are in rows.jsonl. "
        f"One half of {source} chose what to counter and how strongly."
        + " The scores of the new model are from the other half."
        * bool(result.ordinary),
        *[
            f"† Made by the same rules as the training rows, so a gain may not carry "
            f"over to other text: {'; '.join(shared)}."
        ]
        * bool(shared),
        *[f"Not made as the training rows were: {'; '.join(others)}."] * bool(others),
    ]
    blocks: list[Block] = [Heading("Method"), *map(Paragraph, lines)]
    if result.tried:
        rows = [
            [
                f"{own.strength:.0%}",
                "" if own.gain is None else f"{own.gain:+.1f}",
                f"{-own.loss:+.1f}",
                "; ".join(own.faults) or "none",
            ]
            for own in result.tried
        ]
        kept = "Where the shortcut is no help" if len(result.ordinary) > 1 else "Ordinary rows"
        header = ["Scale of the change", "Shortcut tests", f"{kept}, at worst", "Limits passed"]
        note = (
            "If the cost passes --max-loss, the change to the weights is scaled down until it does not. "
            "These are changes in points, on the first half, so they differ from those above."
        )
        blocks += [Paragraph(note), Table(header, rows)]
    return blocks


def whole(result: Repair) -> list[Block]:
    tests = _tests(result)
    actions = {own.shortcut: _action(result, own) for own in result.decisions}
    carded = {own.subject.name for own in tests}
    blocks = _first_screen(result)
    blocks += shortcuts.cards(tests, actions, result.fields, result.share_templates)
    if rest := [own for own in result.decisions if own.shortcut not in carded]:
        blocks += [Heading("Everything else that was checked"), _decisions(rest)]
    if result.strength:
        blocks += _scores(result)
    blocks += [
        Heading("What gives the answer away in the data"),
        *sections.finding_blocks(result.findings[:15], result.fields, 0),
    ]
    if result.routes:
        blocks += [Heading("Routing"), *sections.route_blocks(result.routes, every_site=False)]
    return blocks + (_method(result) if result.rows else [])
