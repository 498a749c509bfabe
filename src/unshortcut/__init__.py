"""Find a text model's shortcuts, train them out, prove it, and ship the model."""

import importlib
from typing import TYPE_CHECKING, Any

from unshortcut.errors import InputError
from unshortcut.models.config import MixtureConfig

if TYPE_CHECKING:
    from unshortcut.models.attach import add_mixture
    from unshortcut.runtime.loading import load
    from unshortcut.studies.study import study
    from unshortcut.workflows.audit import audit
    from unshortcut.workflows.build import build
    from unshortcut.workflows.demo import demo
    from unshortcut.workflows.evaluate import evaluate
    from unshortcut.workflows.export import export
    from unshortcut.workflows.predict import predict
    from unshortcut.workflows.repair import repair
    from unshortcut.workflows.routes import routes
    from unshortcut.workflows.train import train

__all__ = [
    "InputError", "MixtureConfig", "add_mixture", "audit", "build", "demo", "evaluate", "export",
    "load", "predict", "repair", "routes", "study", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Imported on first use: torch takes seconds, which `--help` and `audit` need not pay.
    if name not in __all__:
        raise AttributeError(f"module 'unshortcut' has no attribute {name!r}")
    homes = {"add_mixture": "models.attach", "load": "runtime.loading", "study": "studies.study"}
    module = importlib.import_module(f"unshortcut.{homes.get(name, f'workflows.{name}')}")
    return getattr(module, name)
