"""The model card. It names data sets and counts rows, and holds no text or path."""

import re
from pathlib import Path

from unshortcut.backends.torch import TorchModel
from unshortcut.progress import printable


def _code(text: str) -> str:
    shown = printable(re.sub(r"[`|\s]+", " ", text))
    # A file name that is not UTF-8 arrives with lone surrogates.
    return "`" + shown.encode(errors="backslashreplace").decode() + "`"


def _usage(model: TorchModel) -> list[str]:
    if model.method.stays_attached:
        return ["import unshortcut", "", 'model = unshortcut.load("this/folder")']
    kind = f"AutoModel{model.task.head}"
    return [
        f"from transformers import {kind}, AutoTokenizer",
        "",
        f'model = {kind}.from_pretrained("this/folder")',
        'tokenizer = AutoTokenizer.from_pretrained("this/folder")',
    ]


def write_card(
    folder: Path, model: TorchModel, rows: dict[str, int], trained: int, about: str = ""
) -> None:
    """`about` is Markdown to put before the training data."""
    spec, tag = model.spec, model.task.pipeline_tag
    backbone = f"{_code(spec.backbone)} at `{spec.revision}`" if spec.backbone else "a local model"
    lines = [
        "---",
        f"pipeline_tag: {tag}",
        *([f"base_model: {spec.backbone}"] if spec.backbone else []),
        "tags: [unshortcut]",
        "---",
        f"# {tag.replace('-', ' ').capitalize()} model",
        "",
        f"Trained with unshortcut from {backbone}, by {model.method.description} "
        f"({trained:,} trained parameters).",
        *(
            ["", "Labels, in output order: " + ", ".join(map(_code, spec.labels))]
            if spec.labels
            else []
        ),
        "",
        *[about] * bool(about),
        "| Training data | Rows |",
        "|---|---|",
        *(f"| {_code(name)} | {count:,} |" for name, count in rows.items()),
        "",
        "```python",
        *_usage(model),
        "```",
    ]
    (folder / "README.md").write_text("\n".join(lines) + "\n", "utf-8")
