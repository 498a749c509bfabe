"""Where a network comes from. Each call builds a new one, on the CPU and in float32."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from unshortcut.errors import InputError
from unshortcut.models.architectures import head_names
from unshortcut.models.checkpoint import Origin, load_network, load_tokenizer, plain_config
from unshortcut.models.saved import ModelSpec


@dataclass(kw_only=True)
class Source(ABC):
    name: str
    folder: Path | None = None
    spec: ModelSpec | None = None
    """Stored, where the folder is one of ours."""

    @property
    def hub(self) -> Origin | None:
        """Where these very weights can be downloaded again."""
        return None

    @abstractmethod
    def config(self) -> Any: ...

    @abstractmethod
    def tokenizer(self) -> Any: ...

    @abstractmethod
    def _load(self, kind: Any, config: Any, new_head: bool) -> tuple[Any, set[str]]:
        """The network, and the names of the tensors that the source had no values for."""

    def check_saveable(self) -> None:
        """Refuse a network that stock transformers would not load as it is."""
        return

    def network(self, head: str, new_outputs: list[str] | None = None) -> Any:
        """Given `new_outputs`, which QA leaves empty, the head is new. Otherwise it must exist."""
        config, new_head = self.config(), new_outputs is not None
        if new_head:
            config.id2label = dict(enumerate(new_outputs or ["LABEL_0", "LABEL_1"]))
            config.label2id = config.problem_type = None
        network, absent = self._load(getattr(transformers, f"AutoModel{head}"), config, new_head)
        own = head_names(network) if new_head else set()
        if broken := absent - own:
            raise InputError(
                f"{self.name} lacks a tensor, or has it in another shape: {min(broken)}."
            )
        linears = [
            part
            for name, part in network.named_modules()
            if isinstance(part, torch.nn.Linear)
            and f"{name}.weight" in own
            and "pooler" not in name
        ]
        for last in linears[-1:]:  # An old head of the same size would bring its meaning along.
            torch.nn.init.normal_(last.weight, std=0.02)
            if last.bias is not None:
                torch.nn.init.zeros_(last.bias)
        return network.eval()


@dataclass(kw_only=True)
class Pretrained(Source):
    """A transformers folder or hub id."""

    origin: Origin

    @property
    def hub(self) -> Origin | None:
        return self.origin if self.origin.revision else None

    def config(self) -> Any:
        return plain_config(self.origin)

    def tokenizer(self) -> Any:
        return load_tokenizer(self.origin)

    def _load(self, kind: Any, config: Any, new_head: bool) -> tuple[Any, set[str]]:
        network, report = load_network(
            kind, self.origin, config, ignore_mismatched_sizes=True, output_loading_info=True
        )
        return network, {*report["missing_keys"], *(own[0] for own in report["mismatched_keys"])}
