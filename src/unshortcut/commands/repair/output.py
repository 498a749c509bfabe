"""What a repair leaves on disk: a model that can be published, and a report that quotes rows."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.repair.plan import Plan
from unshortcut.commands.repair.plan_file import write_plan
from unshortcut.commands.repair.result import Repair
from unshortcut.data.example import DataSet
from unshortcut.data.writing import write_examples
from unshortcut.errors import InputError
from unshortcut.evaluation.results import pool
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.report.card import write_card
from unshortcut.report.markdown import markdown
from unshortcut.report.page import write_page
from unshortcut.report.sections import INTERVALS, SHARED, change_table
from unshortcut.storage import beside, write_json

RECORD_FILE = "repair.json"
_RECORDED = """repaired improved verdict strength verified rows tried ordinary probes tests share_templates
seconds trainable_parameters""".split()


def report_folder(out: str | Path, report: str | Path | None) -> Path:
    model = Path(out).resolve()
    if report is None:
        return beside(out, "report")
    if Path(report).resolve().is_relative_to(model) or model.is_relative_to(Path(report).resolve()):
        raise InputError(
            f"--report {report} and --out {out} must lie apart: the report quotes rows of the "
            "data, and the model's folder may be published."
        )
    return Path(report)


def _unquoted(text: str, public: dict[str, str]) -> str:
    for name in sorted(public, key=len, reverse=True):
        text = text.replace(name, public[name])
    return text


def _about(result: Repair, public: dict[str, str]) -> str:
    if not result.strength:
        return "The repair gained nothing, so this model answers as the old one does.\n"
    kinds = ", ".join(dict.fromkeys(own["kind"] for own in result.countered)) or "none"
    outcome = "Repaired" if result.repaired else "Mixed result: a test got worse"
    scores = [
        replace(own, data=_unquoted(own.data, public))
        for own in (*result.probes, *result.tests, *result.ordinary)
    ]
    shared = [_unquoted(name, public) for name in result.share_templates]
    blocks: list[Block] = [
        Paragraph(f"{outcome}. Kinds of shortcut that were countered: {kinds}."),
        *[Paragraph("A kind with a number stands for a name that would quote the data.")]
        * bool(public),
        change_table(scores, shared, metric=result.balanced_metric),
        INTERVALS,
    ]
    return markdown(blocks + [SHARED] * bool(shared))


def write_model(
    result: Repair, model: TorchModel, plan: Plan, sets: Sequence[DataSet], folder: Path
) -> None:
    model.set_strength(result.strength)
    model.method.save(model.tokenizer, folder)
    # Some shortcuts' names quote the data, so a kind and a number stand for them.
    quoting = enumerate((own for own in plan.countered if "“" in own.name), 1)
    public = {own.name: f"{own.countered_as[0]} {number}" for number, own in quoting}
    write_card(folder, model, result.rows, result.trainable_parameters, _about(result, public))
    record = json.dumps({k: v for k, v in asdict(result).items() if k in _RECORDED})
    record = _unquoted(record, {json.dumps(name)[1:-1]: own for name, own in public.items()})
    write_json(folder / RECORD_FILE, json.loads(record) | {"data": {s.name: len(s) for s in sets}})


def write_report(result: Repair, training: Sequence[DataSet], folder: Path) -> None:
    write_page(folder, f"Repair of {result.model}", result.blocks())
    write_plan(folder / "plan.json", result.decisions)
    if training:
        write_examples(pool(training), folder / "rows.jsonl")
