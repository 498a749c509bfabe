"""Reading and writing a stock transformers checkpoint, with the checks that transformers leaves out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
import xxhash
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from unshortcut.errors import InputError, load_errors
from unshortcut.models.architectures import head_names
from unshortcut.models.saved import ModelSpec
from unshortcut.telemetry import disable_telemetry


@dataclass(frozen=True)
class Origin:
    """A local folder, or a hub id with the commit that it is pinned to."""

    location: str
    revision: str | None = None
    variant: str | None = None
    """In the name of the weights' file."""

    @property
    def arguments(self) -> dict[str, Any]:
        return {
            "pretrained_model_name_or_path": self.location,
            "revision": self.revision,
            "trust_remote_code": False,
        }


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


def find_origin(name: str | os.PathLike[str], *other_configs: str) -> Origin:
    """Resolve a folder, `ID` or `ID@REVISION` that has config.json, or one of `other_configs`."""
    folder, configs = Path(name), ["config.json", *other_configs]
    if folder.exists() or not isinstance(name, str) or name.startswith((".", "/")):
        if not any((folder / config).is_file() for config in configs):
            raise InputError(f"{name} is not a model folder: it has no config.json.")
        return Origin(str(folder))
    repository, _, revision = name.partition("@")
    download = partial(hf_hub_download, repository, revision=revision or None)
    with loading(name):
        for config in configs[:-1]:
            with suppress(EntryNotFoundError):
                return Origin(repository, Path(download(config)).parent.name)
        return Origin(repository, Path(download(configs[-1])).parent.name)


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
            variant=origin.variant,
            dtype=torch.float32,
            weights_only=True,
            use_kernels=False,
            **options,
        )


def load_tokenizer(origin: Origin) -> Any:
    with loading(origin.location):
        tokenizer = transformers.AutoTokenizer.from_pretrained(**origin.arguments)
    # With its files missing, transformers builds a tokenizer of special tokens and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"{origin.location} has no tokenizer. Save it there with save_pretrained.")
    return tokenizer


def save_tokenizer(tokenizer: Any, spec: ModelSpec, folder: Path) -> None:
    tokenizer.model_max_length = spec.max_length
    # Loading leaves the paths of the source files in the settings that get saved.
    for name in [name for name in tokenizer.init_kwargs if name.endswith(("_file", "_path"))]:
        del tokenizer.init_kwargs[name]
    tokenizer.save_pretrained(folder)


def save_checkpoint(
    network: Any, tokenizer: Any, spec: ModelSpec, folder: Path, variant: str | None
) -> None:
    transformers.logging.disable_progress_bar()
    save_tokenizer(tokenizer, spec, folder)
    network.save_pretrained(folder, variant=variant)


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
