"""Writing a trained model's folder."""

from dataclasses import replace
from pathlib import Path

import torch
import xxhash
from safetensors.torch import save_file
from torch import Tensor

from unshortcut.models.backbone import load_backbone, loading
from unshortcut.models.saved import BACKBONE_FOLDER, WEIGHTS_FILE, write_spec
from unshortcut.models.settings import set_output_names
from unshortcut.runtime.model import Model


def trained_tensors(model: Model) -> dict[str, Tensor]:
    return {
        name: parameter.detach().to("cpu", copy=True).contiguous()
        for name, parameter in model.network.named_parameters()
        if parameter.requires_grad
    }


def save_tokenizer(model: Model, folder: Path) -> None:
    tokenizer = model.tokenizer
    tokenizer.model_max_length = model.spec.max_length
    # Loading leaves the paths of the source files in the settings that get saved.
    for name in [name for name in tokenizer.init_kwargs if name.endswith(("_file", "_path"))]:
        del tokenizer.init_kwargs[name]
    tokenizer.save_pretrained(folder)


def save_model(model: Model, folder: Path) -> None:
    """Fill `folder`. The caller makes the write atomic."""
    spec, backbone = model.spec, None
    if spec.method == "full":
        spec = replace(spec, backbone=None, revision=None, new_head=False)
        backbone = model.network
    else:
        save_file(trained_tensors(model), folder / WEIGHTS_FILE)
        if spec.backbone is None:  # Read again: the weights in memory may have been cast.
            classes = spec.labels if spec.new_head else None
            backbone = load_backbone(model.origin, spec.task, classes).network
    if backbone is not None:
        with loading(model.origin.location):
            save_tokenizer(model, folder / BACKBONE_FOLDER)
        set_output_names(backbone.config, spec.labels)
        backbone.save_pretrained(folder / BACKBONE_FOLDER)
    write_spec(spec, folder)


def weights_digest(model: Model) -> str:
    """Tells one starting point from another, so that a checkpoint is never resumed on the wrong one."""
    hashed = xxhash.xxh3_64()
    for parameter in model.network.parameters():
        hashed.update(parameter.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return hashed.hexdigest()
