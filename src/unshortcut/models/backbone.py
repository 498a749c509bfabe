"""Loading a stock transformers checkpoint, with the checks that transformers leaves out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
import xxhash
from huggingface_hub import hf_hub_download

from unshortcut.data.example import TaskName
from unshortcut.errors import InputError, load_errors
from unshortcut.models.architectures import architecture_of, head_names
from unshortcut.models.settings import set_output_names
from unshortcut.telemetry import disable_telemetry

_HEADS = {"classification": "ForSequenceClassification", "qa": "ForQuestionAnswering"}


@dataclass(frozen=True)
class Origin:
    """A local folder, or a hub id with the commit that it is pinned to."""

    location: str
    revision: str | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "pretrained_model_name_or_path": self.location,
            "revision": self.revision,
            "trust_remote_code": False,
        }


@dataclass
class Backbone:
    origin: Origin
    network: Any
    tokenizer: Any
    task: TaskName
    new_head: bool


@contextmanager
def loading(name: object) -> Iterator[None]:
    """Keep transformers quiet, and its failures clear."""
    disable_telemetry()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with load_errors(name):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def find_origin(name: str | Path) -> Origin:
    """Resolve a folder, `ID` or `ID@REVISION`."""
    folder = Path(name)
    if (folder / "adapter_config.json").exists():
        raise InputError(
            f"{name} is a peft checkpoint. Merge it first: "
            "AutoPeftModel.from_pretrained(...).merge_and_unload().save_pretrained(...)"
        )
    if folder.exists() or isinstance(name, Path) or str(name).startswith((".", "/")):
        if not (folder / "config.json").is_file():
            raise InputError(f"{name} is not a model folder: it has no config.json.")
        return Origin(str(folder))
    repository, _, revision = str(name).partition("@")
    with loading(name):
        config = hf_hub_download(repository, "config.json", revision=revision or None)
    return Origin(repository, Path(config).parent.name)


def plain_config(origin: Origin) -> Any:
    """A checkpoint's config, without its say in which code runs or what that returns."""
    with loading(origin.location):
        config = transformers.AutoConfig.from_pretrained(
            **origin.arguments,
            # Either may name a kernel on the hub, which transformers would fetch and run.
            attn_implementation=None,
            experts_implementation=None,
            return_dict=True,
            output_attentions=False,
            output_hidden_states=False,
        )
        # transformers saves no id2label for two nameless outputs, and then drops label2id on loading.
        config.label2id = config.get_config_dict(**origin.arguments)[0].get("label2id")
    if getattr(config, "quantization_config", None):  # Quantisers fetch kernels too.
        raise InputError(f"{origin.location} is quantised. Give the model that it was made from.")
    return config


def load_network(kind: Any, origin: Origin, config: Any, **options: Any) -> Any:
    """`kind.from_pretrained` in float32, running neither pickled nor fetched code."""
    with loading(origin.location):
        return kind.from_pretrained(
            **origin.arguments,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            use_kernels=False,
            **options,
        )


def read_config(origin: Origin) -> Any:
    config = plain_config(origin)
    architecture_of(config)
    return config


def trained_task(config: Any) -> TaskName | None:
    """The task that a checkpoint has a head for."""
    names = " ".join(config.architectures or [])
    return (
        "qa"
        if _HEADS["qa"] in names
        else "classification"
        if _HEADS["classification"] in names
        else None
    )


def load_tokenizer(origin: Origin, fast: bool = True) -> Any:
    with loading(origin.location):
        tokenizer = transformers.AutoTokenizer.from_pretrained(**origin.arguments)
    # With its files missing, transformers builds a tokenizer of special tokens and says nothing.
    if (fast and not hasattr(tokenizer, "backend_tokenizer")) or len(tokenizer) <= len(
        tokenizer.all_special_ids
    ) + 1:
        raise InputError(f"{origin.location} has no tokenizer. Save it there with save_pretrained.")
    return tokenizer


def load_backbone(origin: Origin, task: TaskName, classes: Sequence[str] | None = None) -> Backbone:
    """Load in float32. Given `classes` (empty for QA), the head is new; otherwise it must exist."""
    config = read_config(origin)
    if classes is not None and task == "classification":
        set_output_names(config, list(classes))
        config.problem_type = None
    elif task == "qa":
        config.num_labels = 2
    elif config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
        kind = config.problem_type or "regression"
        raise InputError(
            f"{origin.location} is a {kind.replace('_', ' ')} model, and only single-label "
            "classifiers are supported. Its encoder can be trained for one with --new-head."
        )
    kind = getattr(transformers, "AutoModel" + _HEADS[task])
    network, report = load_network(
        kind, origin, config, ignore_mismatched_sizes=True, output_loading_info=True
    )
    absent = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
    if broken := absent - (set() if classes is None else head_names(network)):
        raise InputError(
            f"{origin.location} lacks a tensor, or has it in another shape: {min(broken)}."
        )
    if classes is not None:  # An old head of the same size would bring its old meaning along.
        head = head_names(network)
        last = [
            part
            for name, part in network.named_modules()
            if isinstance(part, torch.nn.Linear)
            and f"{name}.weight" in head
            and "pooler" not in name
        ][-1]
        torch.nn.init.normal_(last.weight, std=0.02)
        torch.nn.init.zeros_(last.bias)
    return Backbone(origin, network.eval(), load_tokenizer(origin), task, classes is not None)


def fingerprint(network: Any, with_head: bool) -> str:
    """Tells one backbone from another. Taken in float32, before any mixture is added."""
    hashed = xxhash.xxh3_64()
    left_out = set() if with_head else head_names(network)
    # Sorted digests, as transformers may rename or reorder tensors between releases.
    for part in sorted(
        xxhash.xxh3_64_digest(parameter.detach().contiguous().numpy().data)
        for name, parameter in network.named_parameters()
        if name not in left_out
    ):
        hashed.update(part)
    return hashed.hexdigest()
