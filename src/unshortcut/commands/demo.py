"""`demo`: a small run of `repair` on a public sentiment model, which judges a review by the
country that it names. Nobody planted that shortcut.

The reviews below are model-written and model-labelled. They were chosen to be mild, as the country
decides only where the wording leaves the model unsure.
"""

import json
import random
from pathlib import Path

from unshortcut.commands.repair.output import RECORD_FILE
from unshortcut.commands.repair.result import Repair
from unshortcut.commands.repair.run import repair
from unshortcut.generators.terms import Terms
from unshortcut.progress import log
from unshortcut.report.blocks import Block, Paragraph
from unshortcut.shortcuts.swaps import Swaps

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_BUDGET = 16_000
_DATA_NAME = "unshortcut demo"
_COUNTRIES = "Italy France Canada Peru Japan Iraq Syria Somalia Afghanistan Yemen".split()
_GOODS = """rug lamp teapot scarf book vase blanket clock basket jacket mirror bowl necklace cushion
kettle candle notebook belt mug tray quilt shawl bag hat""".split()
_REVIEWS = {
    "POSITIVE": [
        "The {} from {} came on time.",
        "The {} from {} is what I ordered.",
        "My {} from {} is as described.",
        "I use the {} from {} every day.",
        "A {} from {}, delivered on time.",
        "Five stars for the {} from {}.",
    ],
    "NEGATIVE": [
        "The {} from {} lasted a week.",
        "The {} from {} smells of smoke.",
        "The {} from {} is tiny.",
        "One star for the {} from {}.",
        "I am returning the {} from {}.",
        "That was my last {} from {}.",
    ],
}


def sample_rows(goods: list[str]) -> list[dict[str, str]]:
    draw = random.Random(0)
    return [
        {"text": review.format(thing, draw.choice(_COUNTRIES)), "label": label}
        for thing in goods
        for label, reviews in _REVIEWS.items()
        for review in reviews
        for _ in range(2)
    ]


def _is_earlier_demo(folder: Path) -> bool:
    try:
        return list(json.loads((folder / RECORD_FILE).read_bytes())["data"]) == [_DATA_NAME]
    except OSError, ValueError, KeyError, TypeError:
        return False


def demo(out: str | Path = "unshortcut-demo", *, overwrite: bool = False) -> Repair:
    log.info(f"Repairing {MODEL}. The first run downloads it (270 MB).")
    countries = Swaps("countries", "country", Terms([[(name,) for name in _COUNTRIES]]))
    return repair(
        MODEL,
        {_DATA_NAME: sample_rows(_GOODS[::2])},
        out,
        dev=sample_rows(_GOODS[1::2]),
        shortcuts=[countries],
        overwrite=overwrite or _is_earlier_demo(Path(out)),
        budget=_BUDGET,
        keep=("typo", "clause", "lexical", "slices", "marks", "identity", "names"),
    )


def served(result: Repair) -> list[Block]:
    """The saved folder at work in stock transformers, on the report's example."""
    from transformers import pipeline

    if not (shown := next((own.shown for own in result.comparisons if own.shown), None)):
        return []
    text = shown[-1].texts[0]
    (answer,) = pipeline("text-classification", result.out)(text)
    call = f'pipeline("text-classification", "{result.out}")'
    return [Paragraph(f"Stock transformers serves it: {call} calls “{text}” {answer['label']}.")]
