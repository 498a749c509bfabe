"""A peft adapter, from a folder or the hub, merged into its base model."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from unshortcut.errors import InputError
from unshortcut.models.checkpoint import Origin, load_tokenizer, loading, plain_config
from unshortcut.models.source import Pretrained

ADAPTER_CONFIG = "adapter_config.json"
_HEADS = {"SEQ_CLS": "ForSequenceClassification", "QUESTION_ANS": "ForQuestionAnswering"}
_OUTPUT_LAYERS = ("classifier", "out_proj", "score")


def find_file(origin: Origin, name: str) -> str | None:
    with loading(origin.location):
        found: str | None = cached_file(
            origin.location,
            name,
            revision=origin.revision,
            _raise_exceptions_for_missing_entries=False,
        )
    return found


def adapter_settings(adapter: Origin) -> dict[str, Any]:
    with loading(adapter.location):
        settings = dict(json.loads(Path(find_file(adapter, ADAPTER_CONFIG) or "").read_bytes()))
    if not settings.get("base_model_name_or_path"):
        raise InputError(f"{adapter.location}: {ADAPTER_CONFIG} has no base_model_name_or_path.")
    return settings


def merged(model: Any, name: str) -> Any:
    if model.active_peft_config.is_prompt_learning:
        raise InputError(f"{name} learned a prompt, which cannot be merged. Give a LoRA adapter.")
    with loading(name):
        return model.merge_and_unload()


@dataclass(kw_only=True)
class PeftAdapter(Pretrained):
    """`origin` is the base model."""

    adapter: Origin

    @property
    def hub(self) -> None:
        return None

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        from peft import load_peft_weights

        with loading(self.name):
            weights = load_peft_weights(
                self.adapter.location, "cpu", revision=self.adapter.revision
            )
        return {k.removeprefix("base_model.model."): tuple(v.shape) for k, v in weights.items()}

    def config(self) -> Any:
        """The base often has no head. The adapter then says which it has, and holds its weights."""
        config = plain_config(
            self.adapter if find_file(self.adapter, "config.json") else self.origin
        )
        if head := _HEADS.get(adapter_settings(self.adapter).get("task_type", "")):
            config.architectures = [head]
        for name, shape in self._shapes.items():
            if name.split(".")[-2] in _OUTPUT_LAYERS and shape[0] != config.num_labels:
                config.id2label = {number: f"LABEL_{number}" for number in range(shape[0])}
                config.label2id = None
        return config

    def tokenizer(self) -> Any:
        has_own = find_file(self.adapter, "tokenizer_config.json")
        return load_tokenizer(self.adapter if has_own else self.origin)

    def _load(self, kind: Any, config: Any, new_head: bool) -> tuple[Any, set[str]]:
        from peft import PeftModel

        if new_head:
            raise InputError(
                f"{self.name} is an adapter, whose head cannot be replaced. "
                "Merge it first, with export --format transformers."
            )
        base, absent = super()._load(kind, config, new_head)
        with loading(self.name):
            model = PeftModel.from_pretrained(
                base, self.adapter.location, revision=self.adapter.revision, torch_device="cpu"
            )
        return merged(model, self.name).requires_grad_(), absent - self._shapes.keys()
