"""What everything else knows of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Final

from safetensors.torch import load_file, save_file
from torch import Tensor

from unshortcut.data.example import Example
from unshortcut.errors import InputError
from unshortcut.methods.options import MethodOptions
from unshortcut.models.checkpoint import fingerprint, loading, save_checkpoint
from unshortcut.models.saved import BACKBONE_FOLDER, WEIGHTS_FILE, ModelSpec, write_spec
from unshortcut.models.source import Source
from unshortcut.tasks.base import Task

_BACKBONE_VARIANT: Final = "backbone"


class Method(ABC):
    """An instance holds one network. It is saved as a plain transformers model, unless it is
    `Unmerged`."""

    name: ClassVar[str]
    description: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ()
    """Those that it obeys, of the options that not every method does."""
    freezes_backbone: ClassVar[bool] = True
    can_be_weakened: ClassVar[bool] = True
    """Whether `set_strength` works, which `repair` needs."""
    anchor_weight: ClassVar[float] = 1.0
    """Multiplies the weight of a repair's anchor rows, for a method that drifts more."""
    can_be_traced: ClassVar[bool] = True
    stays_attached: ClassVar[bool] = False
    """Whether a saved model comes back with the method attached, to go on training."""

    def __init__(self, network: Any, task: Task, source: Source) -> None:
        self.network, self.task, self.source = network, task, source

    @property
    def spec(self) -> ModelSpec:
        return self.task.spec

    @abstractmethod
    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        """Add what trains on the sets of these names, and freeze the rest."""

    def restore(self) -> None:
        """Rebuild what `save` stored beside the backbone."""
        return

    def resume(self) -> None:
        """Make a restored model ready for more training."""
        return

    def set_strength(self, strength: float) -> None:
        """0 gives the starting model's answers, and 1 the trained one's."""
        return

    def silence(self, switch_off: str | None, one_expert: bool) -> None:
        """Leave some experts out of prediction."""
        return

    def grow(self, experts: int) -> int:
        """Add experts. Returns how many of the saved weights then stay as they are."""
        raise NotImplementedError

    @property
    def extra_inputs(self) -> list[str]:
        return []

    def domain_of(self, example: Example, default: str) -> int:
        """The value of the input `domain`, where that is among `extra_inputs`."""
        return 0

    def penalty(self, attention_mask: Tensor) -> Tensor | float:
        """Added to each row's loss in the batch that has just run."""
        return 0.0

    @classmethod
    def learns_routes(cls, options: MethodOptions) -> bool:
        return False

    def expert_usage(
        self, inputs: dict[str, Tensor], forward: Callable[..., Tensor]
    ) -> dict[str, Tensor]:
        """For each site that routes, each row's share on each expert: [batch, experts]."""
        return {}

    def trained_tensors(self) -> dict[str, Tensor]:
        return {
            name: parameter.detach().to("cpu", copy=True).contiguous()
            for name, parameter in self.network.named_parameters()
            if parameter.requires_grad
        }

    def backbone(self) -> Any:
        """Read again, as the weights in memory may have been cast and the network hooked."""
        self.source.check_saveable()
        return self.source.network(self.task.head, self.spec.labels if self.spec.new_head else None)

    def _write(
        self, network: Any, tokenizer: Any, folder: Path, variant: str | None = None
    ) -> None:
        self.task.configure(network.config)
        save_checkpoint(network, tokenizer, self.spec, folder, variant)

    def merged(self) -> Any:
        """A stock network that answers as this one does."""
        network = self.backbone()
        network.load_state_dict(self.trained_tensors(), strict=False)
        return network

    def save_merged(self, tokenizer: Any, folder: Path) -> None:
        self._write(self.merged(), tokenizer, folder)
        method = None if self.stays_attached else self.spec.method
        write_spec(replace(self.spec.plain(), method=method), folder)

    def save(self, tokenizer: Any, folder: Path) -> None:
        """Fill `folder`. The caller makes the write atomic."""
        self.save_merged(tokenizer, folder)


class Unmerged(Method):
    """Saved as the trained tensors, beside a pinned or copied backbone."""

    stays_attached = True

    @abstractmethod
    def _add_modules(self) -> None:
        """As `spec` describes them."""

    def _start(self) -> None:
        self.spec.fingerprint = fingerprint(self.network, with_head=not self.spec.owns_head)
        self._add_modules()

    def restore(self) -> None:
        stored, path = self.spec.fingerprint, Path(self.source.name) / WEIGHTS_FILE
        self._start()
        if self.spec.fingerprint != stored:
            raise InputError(
                f"{path.parent} was trained on another backbone than the one it now points to."
            )
        with loading(path.parent):
            weights = load_file(path)
            expected = {name for name, own in self.network.named_parameters() if own.requires_grad}
            if odd := expected ^ weights.keys():
                raise InputError(f"{path} lacks or adds a tensor: {min(odd)}.")
            self.network.load_state_dict(weights, strict=False)

    def merged(self) -> Any:
        if self.spec.strength == 0 and not self.spec.owns_head:
            return self.backbone()
        raise InputError(
            f"{self.source.name} was trained by {self.description}, which cannot be merged into "
            "its backbone. Train with --method lora for a plain transformers model."
        )

    def save(self, tokenizer: Any, folder: Path) -> None:
        save_file(self.trained_tensors(), folder / WEIGHTS_FILE)
        if self.spec.backbone is None:
            # Under the usual file name, a server pointed at this folder would run the untrained model.
            self._write(self.backbone(), tokenizer, folder / BACKBONE_FOLDER, _BACKBONE_VARIANT)
        write_spec(
            replace(self.spec, backbone_folder=BACKBONE_FOLDER, backbone_variant=_BACKBONE_VARIANT),
            folder,
        )
