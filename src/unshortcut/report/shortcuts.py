"""Shortcut tests as a first screen and as cards, for `audit` and `repair` alike."""

from collections.abc import Collection, Mapping, Sequence

from unshortcut.report.blocks import Block, Card, Examples, Heading, Paragraph, Plot
from unshortcut.report.sections import change
from unshortcut.shortcuts.probe_results import ProbeResult, Rate

_MOST_FACTS, _LEAST_STRENGTH = 3, 5.0
_MOST_RATES = 4
_DAGGER = " †"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def ranked(results: Sequence[ProbeResult]) -> list[ProbeResult]:
    """The clearest fault first: by how surely it fell, or without a baseline, how surely it is there.
    That is weighed by its strength in the data, as a shortcut on few rows does little harm."""

    def weight(own: ProbeResult) -> tuple[bool, bool, float]:
        rate = own.failure_rate
        size = max(-rate.change.high, rate.change.low) if rate.change else rate.value.low
        return (
            bool(own.subject.doubt),
            own.subject.is_minor,
            -size * (own.subject.strength + _LEAST_STRENGTH),
        )

    return sorted(results, key=weight)


def _by_shortcut(results: Sequence[ProbeResult]) -> list[list[ProbeResult]]:
    groups: dict[str, list[ProbeResult]] = {}
    for own in results:
        groups.setdefault(own.subject.name, []).append(own)
    return list(groups.values())


def _mark(result: ProbeResult, rate: Rate, marked: Collection[str]) -> str:
    return _DAGGER * (result.data in marked and rate.kind != "real")


def _in_words(rate: Rate, mark: str = "") -> str:
    text = f"{sentence(rate.of)[:-1]}{mark}: "
    if rate.baseline is None or rate.change is None:
        return f"{text}{rate.value.value:.0f}%."
    noise = "" if rate.change.is_beyond_noise else " (may be chance)"
    return f"{text}{rate.baseline.value:.0f}% before, {rate.value.value:.0f}% now{noise}."


def facts(results: Sequence[ProbeResult], marked: Collection[str]) -> dict[str, list[str]]:
    """What the model relies on and how often that makes it wrong, for the first few of `results`."""
    major = [own for own in results if not own.subject.is_minor]
    if not (groups := _by_shortcut(major or results)):
        return {}
    first, *others = [own[0] for own in groups[:_MOST_FACTS]]
    more = [own.subject.title for own in others]
    more += [f"{len(groups) - _MOST_FACTS} more in the report"] * (len(groups) > _MOST_FACTS)
    relied = f"{sentence(first.subject.title)} {first.subject.evidence}".strip()
    relied += " The dots stand for words that vary." * ("…" in first.subject.title)
    # One total would hide which label the errors have, and written rows say little of the user's.
    rates = [(first, rate) for rate in first.rates if rate.kind != "helped"][:_MOST_RATES]
    rates += [(own, own.failure_rate) for own in others]
    often = [_in_words(rate, _mark(own, rate, marked)) for own, rate in rates]
    if any(_DAGGER in line for line in often):
        often.append("† Artificial rows like the repair's own, which may flatter it.")
    return {
        "The shortcut" if major else "Upset by": [
            relied,
            *[f"Also: {'; '.join(more)}."] * bool(more),
        ],
        "How often": often,
    }


def first_example(results: Sequence[ProbeResult], fields: tuple[str, ...]) -> Examples:
    return Examples(fields, next((own.shown for own in results if own.shown), []))


def _plot(rate: Rate, mark: str) -> Plot:
    title = f"{sentence(rate.of)[:-1]}{mark} ({rate.rows:,} rows)"
    if rate.baseline is None or rate.change is None:
        return Plot(title, {"model": rate.value})
    bars = {"old model": rate.baseline, "new model": rate.value}
    return Plot(f"{title}. Change: {change(rate.change)}", bars)


def cards(
    results: Sequence[ProbeResult],
    actions: Mapping[str, str],
    fields: tuple[str, ...],
    marked: Collection[str] = (),
) -> list[Block]:
    blocks: list[Block] = []
    for group in _by_shortcut(results):
        subject = group[0].subject
        inside: list[Block] = [Paragraph(f"In the data: {subject.evidence}")] * bool(
            subject.evidence
        )
        inside.append(first_example(group, fields))
        for own in group:
            inside += [_plot(rate, _mark(own, rate, marked)) for rate in own.rates]
        inside += [Paragraph(actions[subject.name], "action")] if subject.name in actions else []
        blocks.append(Card(sentence(subject.title)[:-1], inside))
    note = (
        "Shorter bars are better. The line through the end of a bar shows how far the true figure "
        "may lie from it (a 95% interval). Brackets give the same range. The sign ≈ marks a change that may be chance."
    )
    return [Heading("Each shortcut"), Paragraph(note, "note"), *blocks] if blocks else []
