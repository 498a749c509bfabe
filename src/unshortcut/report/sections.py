"""Scores, findings and routes as blocks."""

import math
from collections.abc import Collection, Sequence

from unshortcut.evaluation.intervals import Estimate
from unshortcut.evaluation.results import Result
from unshortcut.evaluation.routing import Routes
from unshortcut.report.blocks import Block, Chart, Examples, Heading, Paragraph, Table
from unshortcut.shortcuts.base import Finding
from unshortcut.shortcuts.hygiene import Hygiene

INTERVALS = Paragraph(
    "Figures are percentages, with 95% intervals in brackets. ≈ marks a change that may be chance.",
    "note",
)
SHARED = Paragraph(
    "† Made in the same way as the training rows, so a gain may not carry over to other text."
)
_TITLES = {"f1": "F1", "macro_f1": "Macro F1", "micro_f1": "Micro F1", "auc": "AUC"}


def title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def _ends(estimate: Estimate) -> tuple[float, float]:
    """Rounded outwards, so that a narrow interval never reads as a certainty."""
    low, high = (round(10 * end, 6) for end in (estimate.low, estimate.high))
    return math.floor(low) / 10, math.ceil(high) / 10


def figure(estimate: Estimate) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(estimate.value, *_ends(estimate))


def change(estimate: Estimate) -> str:
    noise = "" if estimate.is_beyond_noise else " ≈"
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(estimate.value, *_ends(estimate)) + noise


def score_table(results: Sequence[Result], first: str = "Data") -> Table:
    metrics = list(dict.fromkeys(name for result in results for name in result.metrics))

    def cell(result: Result, name: str) -> str:
        if name in result.intervals:
            return figure(result.estimate(name))
        return f"{result.metrics[name]:.1f}" if name in result.metrics else ""

    def counted(result: Result) -> str:
        notes = [
            f"{n:,} {what}"
            for what, n in (("skipped", result.skipped), ("cut", result.truncated))
            if n
        ]
        return f"{result.rows:,}" + (f" ({', '.join(notes)})" if notes else "")

    rows = [[r.data, counted(r), *(cell(r, name) for name in metrics)] for r in results]
    return Table([first, "Rows", *map(title, metrics)], rows)


def change_table(
    results: Sequence[Result],
    marked: Collection[str] = (),
    every_metric: bool = False,
    metric: str | None = None,
) -> Table:
    rows = [
        [
            r.data + " †" * (r.data in marked),
            figure(r.baseline.estimate(name)),
            figure(r.estimate(name)),
            change(r.differences[name]),
            title(name),
            f"{r.rows:,}",
        ]
        for r in results
        if r.baseline
        for name in (r.differences if every_metric else [metric or r.main_metric])
    ]
    return Table(["Data", "Before", "After", "Change", "Metric", "Rows"], rows)


def detail_blocks(result: Result) -> list[Block]:
    """Classes, slices and kinds of answer."""
    blocks: list[Block] = [Heading(result.data, 3)]
    if result.per_class:
        shares = ["precision", "recall", "f1", *["auc"] * ("auc" in result.metrics)]
        rows = [
            [name, f"{own['rows']:,}", *(f"{own[s]:.1f}" if s in own else "" for s in shares)]
            for name, own in result.per_class.items()
        ]
        blocks.append(Table(["Label", "Rows", *map(title, shares)], rows))
    if answers := result.answers:
        figures = answers["kinds"] | {f"{k}_words": v for k, v in answers["mean_words"].items()}
        lengths = {"predicted": answers["predicted_lengths"], "gold": answers["gold_lengths"]}
        blocks += [
            Table(list(map(title, figures)), [[f"{value:.1f}" for value in figures.values()]]),
            Chart(
                "Answers by length in words (%)",
                list(lengths["gold"]),
                {k: list(v.values()) for k, v in lengths.items()},
            ),
        ]
    if result.worst_group:
        worst = figure(result.estimate("worst_group"))
        blocks.append(Paragraph(f"Worst group: {result.worst_group}, at {worst}."))
    for column, parts in result.slices.items():
        blocks.append(change_table(parts) if result.baseline else score_table(parts, column))
    return blocks


def finding_blocks(
    findings: Sequence[Finding], fields: tuple[str, ...], illustrated: int
) -> list[Block]:
    """A ranked table, then rows on which the first `illustrated` mislead."""
    if not findings:
        return [Paragraph("Nothing that was measured gives the answer away beyond chance.", "good")]
    header, rows = ["Finding", "Rows"], [[f.summary, f"{f.rows:,}"] for f in findings]
    if any(finding.reliance for finding in findings):
        header += ["Model's score where it holds", "Where it misleads", "Gap"]
        for row, own in zip(rows, (finding.reliance for finding in findings), strict=True):
            scores = own and [f"{own.agrees.value:.1f}", f"{own.misleads.value:.1f}"]
            row += [*scores, change(own.gap)] if own and scores else ["not measured", "", ""]
    blocks: list[Block] = [Table(header, rows)]
    for finding in (own for own in findings[:illustrated] if own.examples):
        is_answered = finding.examples[0].predicted is not None
        wrong = "The model goes wrong on these:" if is_answered else "It misleads on these:"
        blocks += [Paragraph(f"{finding.summary} {wrong}"), Examples(fields, finding.examples)]
    return blocks


def hygiene_block(hygiene: Hygiene) -> Paragraph:
    ids = f" (ids {', '.join(hygiene.conflicting_ids)})" if hygiene.conflicts else ""
    leaks = "".join(
        f" {n:,} rows of {name} stand in the data too." for name, n in hygiene.leaks.items()
    )
    return Paragraph(
        f"{hygiene.duplicates:,} duplicate rows; {hygiene.conflicts:,} rows with conflicting labels{ids}.{leaks}"
    )


def route_blocks(routes: Routes, every_site: bool) -> list[Block]:
    """Expert use, and the heat map of the last site."""
    rows = [[s.site, f"{s.specialisation:.1f}", f"{s.shuffled:.1f}"] for s in routes.sites]
    blocks: list[Block] = []
    if len(routes.sets) > 1:
        blocks += [
            Paragraph(
                "Specialisation is how far the sets' use of the experts lies from their mean. "
                "It counts only above the shuffled control.",
                "note",
            ),
            Table(["Site", "Specialisation", "Shuffled control"], rows),
        ]
    for site in routes.sites if every_site else routes.sites[-1:]:
        usage = list(site.usage.values())
        cells = [
            [name, *(f"{share:.0f}" for share in shares)] for name, shares in site.usage.items()
        ]
        header = ["Data", *(f"Expert {n}" for n in range(len(usage[0])))]
        blocks += [
            Heading(f"Expert use: {site.site}", 3),
            Table(header, cells, [[s / 100 for s in row] for row in usage]),
        ]
    if len(routes.sets) > 1:
        last = routes.sites[-1]
        cells = [
            [name, *(f"{r:.2f}" for r in row)]
            for name, row in zip(routes.sets, last.correlation, strict=True)
        ]
        blocks += [
            Heading(f"Pearson's r between the sets: {last.site}", 3),
            Table(["", *routes.sets], cells, last.correlation),
        ]
    return blocks


def gate_blocks(failures: Sequence[str], max_drop: float | None) -> list[Block]:
    if failures or max_drop is None:
        return [Paragraph(f"Failed: {failure}.", "bad") for failure in failures]
    passed = f"Passed: no score fell by more than {max_drop:g} points, beyond what chance allows."
    return [Paragraph(passed, "good")]
