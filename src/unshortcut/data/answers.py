"""QA records: flatten SQuAD and MRQA, and check every answer against its context."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from unshortcut.data.columns import column_key
from unshortcut.data.example import Answer
from unshortcut.data.tables import Record
from unshortcut.errors import InputError


def _questions(passage: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for question in passage["qas"]:
        kept = ("id", "qid", "question", "answers", "detected_answers")
        yield {key: question[key] for key in kept if key in question} | {
            "context": passage["context"]
        }


def flatten(records: Iterable[Record], where: str) -> Iterator[Record]:
    """One record for each question. Records of any other kind pass through."""
    for number, record in records:
        try:
            if "paragraphs" in record and "text" not in record:
                for passage in record["paragraphs"]:
                    yield from ((number, question) for question in _questions(passage))
            elif "qas" in record:
                yield from ((number, question) for question in _questions(record))
            elif record.keys() != {"header"}:
                yield number, record
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{where}, entry {number}: not in the SQuAD or MRQA layout ({error!r})."
            ) from error


def _locate(text: str, start: Any, context: str, notes: Counter[str]) -> Answer:
    number = re.fullmatch(r"(\d+)(\.0+)?", str(start).strip())
    stated = int(number[1]) if number else None
    if stated is not None:
        stated += len(text) - len(text.lstrip())
    text = text.strip()
    if stated is not None and context.startswith(text, stated):
        return Answer(text, stated)
    escaped = re.escape(text)
    for pattern in (rf"(?<!\w){escaped}(?!\w)", escaped, f"(?i){escaped}"):
        if matches := list(re.finditer(pattern, context)):
            notes["answers had a wrong offset and were found again"] += stated is not None
            nearest = min(matches, key=lambda match: abs(match.start() - (stated or 0)))
            return Answer(nearest.group(), nearest.start())
    notes["answers are not in their context: scored, never trained on"] += 1
    return Answer(text, None)


def read_answers(
    record: dict[str, Any], column: str, context: str, notes: Counter[str]
) -> tuple[Answer, ...] | None:
    if column not in record:
        return None
    value = record[column]
    given: list[tuple[Any, Any]]
    if isinstance(value, dict):  # The hub's layout: parallel lists.
        texts = [value["text"]] if isinstance(value["text"], str) else list(value["text"])
        starts = value.get("answer_start", [None] * len(texts))
        given = list(zip(texts, [starts] if isinstance(starts, int) else starts, strict=True))
    elif isinstance(value, Iterable) and not isinstance(value, str):
        given = [
            (item["text"], item.get("answer_start")) if isinstance(item, dict) else (item, None)
            for item in value
        ]
    else:
        start = next((v for k, v in record.items() if column_key(k) == "answerstart"), None)
        given = [(int(value) if isinstance(value, float) and value.is_integer() else value, start)]
    if isinstance(detected := record.get("detected_answers"), list):  # MRQA
        spans = {item["text"]: item["char_spans"][0][0] for item in detected}
        given = [(text, spans.get(text)) for text, _ in given]
    filled = [(str(text), start) for text, start in given if text is not None and str(text).strip()]
    return tuple(dict.fromkeys(_locate(text, start, context, notes) for text, start in filled))
