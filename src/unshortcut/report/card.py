"""The model card. It names data sets and counts rows, and holds no text or path."""

import re
from pathlib import Path

from unshortcut.models.saved import ModelSpec
from unshortcut.progress import printable

_METHODS = {
    "smoa": "a sparse mixture of adapters on a frozen backbone",
    "adapter": "one adapter at each site of a frozen backbone",
    "full": "full fine-tuning",
    "experts": "one expert model for each domain",
}


def _code(text: str) -> str:
    shown = printable(re.sub(r"[`|\s]+", " ", text))
    # A file name that is not UTF-8 arrives with lone surrogates.
    return "`" + shown.encode(errors="backslashreplace").decode() + "`"


def write_card(folder: Path, spec: ModelSpec, rows: dict[str, int], trained: int) -> None:
    is_qa = spec.task == "qa"
    backbone = f"{_code(spec.backbone)} at `{spec.revision}`" if spec.backbone else "a local model"
    sample = '{"question": "...", "context": "..."}' if is_qa else '"A text", or ("A", "pair")'
    lines = [
        "---",
        f"pipeline_tag: {'question-answering' if is_qa else 'text-classification'}",
        *([f"base_model: {spec.backbone}"] if spec.backbone else []),
        "tags: [unshortcut]",
        "---",
        f"# {'Extractive QA' if is_qa else 'Classification'} model",
        "",
        f"Trained with unshortcut from {backbone}, by {_METHODS[spec.method or 'full']} "
        f"({trained:,} trained parameters).",
        *([] if is_qa else ["", "Labels, in output order: " + ", ".join(map(_code, spec.labels))]),
        "",
        "| Training data | Rows |",
        "|---|---|",
        *(f"| {_code(name)} | {count:,} |" for name, count in rows.items()),
        "",
        "```python",
        "import unshortcut",
        "",
        f'unshortcut.load("this/folder").predict(rows)  # Each row: {sample}',
        "```",
    ]
    (folder / "README.md").write_text("\n".join(lines) + "\n", "utf-8")
