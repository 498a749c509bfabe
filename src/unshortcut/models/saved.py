"""The saved format: `unshortcut.json` beside a plain model, an export, or weights and a backbone."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Final, Literal

from unshortcut.errors import InputError
from unshortcut.models.config import GateConfig, MixtureConfig
from unshortcut.options import validated
from unshortcut.storage import write_json

FORMAT = 2
SPEC_FILE = "unshortcut.json"
WEIGHTS_FILE = "weights.safetensors"
ONNX_FILE, OPENVINO_FILE = "model.onnx", "openvino_model.xml"
BACKBONE_FOLDER: Final = "backbone"


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    task = {"classification": "single-label"}.get(stored["task"], stored["task"])
    exported = {"onnx": {"method": None, "backend": "onnx"}}.get(stored["method"], {})
    return stored | exported | {"task": task, "backbone_folder": BACKBONE_FOLDER}


# Each turns a stored spec of its format into one of the next.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_format_1}


@dataclass(kw_only=True)
class ModelSpec:
    task: str
    labels: list[str]
    method: str | None = None
    """None for a stock checkpoint and for an export."""
    backend: str = "torch"
    max_length: int
    texts: int | None = None
    """Whether a classifier was trained on one text (1) or on pairs (2). None where unknown."""
    padding: bool = True
    """False where padding would change the answers, so that only rows of one length share a batch."""
    backbone: str | None = None
    """A hub id, or None where the backbone is in the folder."""
    revision: str | None = None
    backbone_folder: Literal["", "backbone"] = ""
    backbone_variant: Literal["backbone"] | None = None
    fingerprint: str | None = None
    new_head: bool = False
    mixture: MixtureConfig | None = None
    strength: float = 1.0
    gate: GateConfig | None = None
    domains: list[str] = field(default_factory=list)
    no_answer: bool | None = None
    """Whether a QA model may say that there is no answer. None: find out by asking it."""

    def plain(self) -> ModelSpec:
        """Of the same model as one whole network."""
        kept = ("task", "labels", "max_length", "texts", "padding", "no_answer")
        return ModelSpec(**{name: getattr(self, name) for name in kept})

    @property
    def owns_head(self) -> bool:
        """Whether the head comes from our weights, not the backbone's."""
        return self.new_head or (self.mixture is not None and self.mixture.train_head)


def write_spec(spec: ModelSpec, folder: Path) -> None:
    write_json(folder / SPEC_FILE, {"format": FORMAT, **asdict(spec)})


def read_spec(folder: Path) -> ModelSpec | None:
    """None where the folder is not one of ours."""
    path = folder / SPEC_FILE
    if not path.is_file():
        return None
    try:
        stored: dict[str, Any] = json.loads(path.read_text("utf-8-sig"))
        version = stored.pop("format")
        if version == FORMAT or version in _MIGRATIONS:
            for step in range(version, FORMAT):
                stored = _MIGRATIONS[step](stored)
            return validated(ModelSpec, stored, SPEC_FILE)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from error
    raise InputError(
        f"{path} has format {version}; this release reads 1 to {FORMAT}. Upgrade unshortcut."
    )
