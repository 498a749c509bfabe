"""A caller's own model and tokenizer. Only copies of them are used, so they stay as they are."""

import copy
from dataclasses import dataclass
from typing import Any

import torch

from unshortcut.errors import InputError
from unshortcut.models.checkpoint import Origin, load_tokenizer
from unshortcut.models.peft_adapter import merged
from unshortcut.models.source import Source


def pipeline_settings(pipeline: Any) -> dict[str, Any]:
    """Those that change its answers, as fields of `InMemory`. It has no public way to read them."""
    if "ZeroShot" in type(pipeline).__name__:
        raise InputError(
            "A zero-shot pipeline has no labels of its own. Give a function that calls it with yours."
        )
    function = getattr(pipeline, "_postprocess_params", {}).get("function_to_apply")
    return {
        "sigmoid": getattr(function, "value", None) == "sigmoid",
        "max_length": getattr(pipeline, "_preprocess_params", {}).get("max_length"),
    }


@dataclass(kw_only=True)
class InMemory(Source):
    model: Any
    words: Any = None
    """The tokenizer. By default, that of the checkpoint which the model was loaded from."""
    sigmoid: bool = False
    max_length: int | None = None

    @property
    def _inner(self) -> Any:
        return self.model.get_base_model() if hasattr(self.model, "get_base_model") else self.model

    def config(self) -> Any:
        config = copy.deepcopy(self._inner.config)
        # The config still names the class of the checkpoint, which may have had no head.
        config.architectures = [kind.__name__ for kind in type(self._inner).__mro__]
        config.return_dict, config.output_hidden_states, config.output_attentions = (
            True,
            False,
            False,
        )
        if self.sigmoid and config.num_labels > 1:
            config.problem_type = "multi_label_classification"
        return config

    def tokenizer(self) -> Any:
        if self.words is None and not self._inner.name_or_path:
            raise InputError("The model has no tokenizer. Give both, as (model, tokenizer).")
        words = (
            load_tokenizer(Origin(self._inner.name_or_path))
            if self.words is None
            else copy.deepcopy(self.words)
        )
        words.model_max_length = self.max_length or words.model_max_length
        return words

    def _copy(self) -> Any:
        own = copy.deepcopy(self.model).to("cpu").float()
        return (own if self._inner is self.model else merged(own, self.name)).requires_grad_()

    def check_saveable(self) -> None:
        kind = type(self._inner)
        if kind.__module__.startswith("transformers."):
            with torch.device("meta"):
                stock = kind(self.config())
            if stock.state_dict().keys() == self._copy().state_dict().keys():
                return
        raise InputError(
            f"{self.name} has code or modules of its own, so stock transformers could not load the "
            "result. Give a stock model; or give repair a function, for rows to train on yourself."
        )

    def _load(self, kind: Any, config: Any, new_head: bool) -> tuple[Any, set[str]]:
        own = self._copy()
        if not new_head:
            own.config.return_dict, own.config.dtype = True, torch.float32
            return own, set()
        network = kind.from_config(config, dtype=torch.float32)
        missing = network.base_model.load_state_dict(
            own.base_model.state_dict(), False
        ).missing_keys
        return network, {f"{network.base_model_prefix}.{name}" for name in missing}
