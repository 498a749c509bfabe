"""The exports of Prodigy and Label Studio, as plain records.

Every row is kept, so that `predict` answers each. One with no gold label says why under `SKIPPED`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from unshortcut.data.cells import parse_cell
from unshortcut.data.columns import column_key, names_in
from unshortcut.data.options import ReadOptions
from unshortcut.data.tables import Record
from unshortcut.errors import InputError

Row = dict[str, Any]

SKIPPED = "unlabelled_because"
_VERDICTS = ("accept", "reject", "ignore")


def _is_prodigy(top: Sequence[Row]) -> bool:
    names = set(names_in(top))
    if "answer" in names and names & {"_input_hash", "_task_hash", "_view_id"}:
        return True
    verdicts = [row["answer"] for row in top if row.get("answer")]
    is_judged = bool(verdicts) and all(verdict in _VERDICTS for verdict in verdicts)
    return is_judged and bool(names & {"label", "accept"})


def _prodigy_row(task: Row, options: ReadOptions) -> Row:
    row, verdict = dict(task), str(task.get("answer") or "").strip().lower()
    column = options.label or "label"
    if column_key(column) == "answer":  # A yes-or-no task, whose verdict is the class.
        column, is_gold = "answer", verdict in ("accept", "reject")
    else:
        row.pop("answer", None)
        is_gold = verdict == "accept"
        if task.get("accept") not in (None, "") and column == "label":  # The choice interface.
            row["label"] = row.pop("accept")
    if is_gold:
        return row
    reason = f"the answer {verdict}" if verdict else "no answer"
    emptied = {name: None for name in row if column_key(name) == column_key(column)}
    return row | emptied | {SKIPPED: reason}


def _annotations(task: Row) -> list[Row]:
    return parse_cell(task.get("annotations") or task.get("completions")) or []


def _results(task: Row, *kinds: str) -> list[list[Row]]:
    """Each annotator's results of these kinds. An annotation marked as ground truth overrules."""
    done = [a for a in _annotations(task) if not (a.get("was_cancelled") or a.get("skipped"))]
    done = [a for a in done if a.get("ground_truth")] or done
    return [[r for r in a.get("result") or () if r.get("type") in kinds] for a in done]


def _choices(task: Row) -> list[list[Row]]:
    return _results(task, "choices", "rating", "taxonomy")


def _chosen(result: Row) -> list[str]:
    value = result["value"][result["type"]]
    items = value if isinstance(value, list) else [value]
    return ["/".join(item) if isinstance(item, list) else str(item) for item in items]


def _majority(task: Row, control: str) -> tuple[list[str] | None, str | None]:
    """The labels that over half of the annotators chose, or why there are none."""
    votes = Counter(
        tuple(sorted({y for r in results if r.get("from_name", "") == control for y in _chosen(r)}))
        for results in _choices(task)
    )
    del votes[()]
    for labels, count in votes.most_common(1):
        if count > votes.total() / 2:
            return list(labels), None
    return None, "annotators who disagree" if votes else None


def _spans(task: Row, context: str) -> list[Row]:
    spans = [result["value"] for results in _results(task, "labels") for result in results]
    return [
        {"text": s.get("text") or context[s["start"] : s["end"]], "start": s["start"]}
        for s in spans
    ]


def _control(tasks: Sequence[Row], options: ReadOptions, where: str, labelled: bool) -> str | None:
    """Which of the project's questions gives the label."""
    results = (r for task in tasks for own in _choices(task) for r in own)
    controls = list(dict.fromkeys(result.get("from_name", "") for result in results))
    if options.label:
        named = [name for name in controls if column_key(name) == column_key(options.label)]
        if named or options.label != "label" or "label" in parse_cell(tasks[0]["data"]):
            return named[0] if named else None
    if len(controls) > 1 and labelled:
        raise InputError(f"{where}: any of {controls} could be the label. Pass --label.")
    return controls[0] if len(controls) == 1 else None


def _label_studio_records(
    records: list[Record], options: ReadOptions, where: str, labelled: bool
) -> Iterator[Record]:
    tasks = [task for _, task in records]
    asks = options.pair or "question" in map(column_key, parse_cell(tasks[0]["data"]))
    is_qa = asks and not options.label and any(any(_results(task, "labels")) for task in tasks)
    control = None if is_qa else _control(tasks, options, where, labelled)
    for number, task in records:
        data = parse_cell(task["data"])
        if len(data) == 1 and not options.text:
            data = {"text": next(iter(data.values()))}
        # The names with dots are the nested fields that the user asked for.
        row = data | {name: value for name, value in task.items() if name == "id" or "." in name}
        gold: Any = None
        reason = None
        if is_qa:
            context = row.get(options.pair or "context", row.get("text", ""))
            row[options.answer or "answers"] = gold = _spans(task, context)
        elif control is not None:
            gold, reason = _majority(task, control)
            row[options.label or "label"] = gold
        if not gold and (is_qa or control is not None):
            is_cancelled = _annotations(task) and not _results(task)
            row[SKIPPED] = reason or ("a cancelled annotation" if is_cancelled else "no annotation")
        yield number, row


def plain_records(
    records: Iterator[Record], top: Sequence[Row], options: ReadOptions, where: str, labelled: bool
) -> Iterator[Record]:
    """`top` is the first rows, which tell the tool. Records of any other kind pass through."""
    if _is_prodigy(top):
        return ((number, _prodigy_row(task, options)) for number, task in records)
    if "data" not in top[0] or not {"annotations", "completions"} & set(names_in(top)):
        return records
    everything = list(records)
    try:
        if not isinstance(parse_cell(top[0]["data"]), dict):
            return iter(everything)
        return iter(list(_label_studio_records(everything, options, where, labelled)))
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{where} is not in Label Studio's layout ({error!r}). Export it again as JSON."
        ) from error
