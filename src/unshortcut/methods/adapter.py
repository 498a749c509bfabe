"""One bottleneck adapter at each site: the SMoA paper's baseline, and a mixture of one."""

from collections.abc import Sequence
from dataclasses import replace

from unshortcut.methods.options import MethodOptions
from unshortcut.methods.smoa import Smoa


class Adapter(Smoa):
    name, description = "adapter", "one adapter at each site of a frozen backbone"
    options = ("layers", "train_head", "width", "strength", "switch_off")

    def attach(self, options: MethodOptions, sets: Sequence[str]) -> None:
        super().attach(replace(options, mixture=replace(options.mixture, experts=1)), sets)

    @classmethod
    def learns_routes(cls, options: MethodOptions) -> bool:
        return False
