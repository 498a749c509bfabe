"""QA records: flatten SQuAD and MRQA, and check every answer against its context."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

from unshortcut.data.answer_text import answer_words, mentions
from unshortcut.data.cells import parse_cell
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
    flags = re.NOFLAG if text in context else re.IGNORECASE
    found = mentions(text, context, bool(flags)) or [
        Answer(match[0], match.start()) for match in re.finditer(re.escape(text), context, flags)
    ]
    if not found:
        notes["answers are not in their context: scored, never trained on"] += 1
        return Answer(text, None)
    notes["answers had a wrong offset and were found again"] += stated is not None
    return min(found, key=lambda answer: abs((answer.start or 0) - (stated or 0)))


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _given(record: dict[str, Any], column: str, context: str) -> list[tuple[Any, Any]]:
    """Each answer's text and offset, in any of the layouts."""
    value = record[column]
    if isinstance(value, str) and value.strip() not in context:  # There, [1] is an answer.
        value = parse_cell(value)
    if isinstance(value, dict):  # The hub's layout: parallel lists.
        value, starts = value["text"], value.get("answer_start", value.get("start"))
    elif any(isinstance(item, dict) for item in _as_list(value)):
        return [(item["text"], item.get("answer_start", item.get("start"))) for item in value]
    else:
        starts = next((v for k, v in record.items() if column_key(k).endswith("answerstart")), None)
    texts, starts = _as_list(value), _as_list(parse_cell(starts))
    return list(zip(texts, starts if len(starts) == len(texts) else repeat(None), strict=False))


def _detected(detected: Any, context: str) -> Iterator[tuple[str, int]]:
    """MRQA's spans, whose ends are inclusive, as the context spells them."""
    if isinstance(detected, dict):  # The hub's layout: parallel lists.
        detected = [
            {"text": text, "char_spans": zip(spans["start"], spans["end"], strict=True)}
            for text, spans in zip(detected["text"], detected["char_spans"], strict=True)
        ]
    for item in detected:
        for start, end in item["char_spans"]:
            text, there = item["text"], context[start : end + 1]
            respelt = not context.startswith(text, start) and there.strip()
            yield (there if respelt and answer_words(there) == answer_words(text) else text), start


def read_answers(
    record: dict[str, Any], column: str, context: str, notes: Counter[str], checked: bool = False
) -> tuple[Answer, ...] | None:
    """With `checked`, as in the rows that `build` wrote, an answer with no offset gets none."""
    if column not in record:
        return None
    given = [
        (str(int(text) if isinstance(text, float) and text.is_integer() else text), start)
        for text, start in _given(record, column, context)
        if text is not None and str(text).strip()
    ]
    if detected := parse_cell(record.get("detected_answers")):
        # MRQA's other answers are aliases: they score, but a match in the context is by chance.
        given, checked = [*_detected(detected, context), *((text, None) for text, _ in given)], True
    placed = [
        _locate(text, start, context, notes)
        for text, start in given
        if start is not None or not checked
    ]
    known = {answer.text for answer in placed}
    aliases = [
        Answer(t, None) for t, start in given if checked and start is None and t not in known
    ]
    return tuple(dict.fromkeys(placed + aliases))
