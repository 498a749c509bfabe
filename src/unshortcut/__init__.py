"""Find a text model's shortcuts, train them out, prove it, and ship the model."""

import importlib
from typing import TYPE_CHECKING, Any

from unshortcut.errors import InputError
from unshortcut.models.config import MixtureConfig

if TYPE_CHECKING:
    from unshortcut.backends.table import load
    from unshortcut.commands.audit.run import audit
    from unshortcut.commands.build.run import build
    from unshortcut.commands.demo import demo
    from unshortcut.commands.evaluate import evaluate
    from unshortcut.commands.export.run import export
    from unshortcut.commands.predict import predict
    from unshortcut.commands.repair.run import repair
    from unshortcut.commands.routes import routes
    from unshortcut.commands.train import train
    from unshortcut.methods.sites import add_mixture
    from unshortcut.studies.study import study

__all__ = [
    "InputError", "MixtureConfig", "add_mixture", "audit", "build", "demo", "evaluate", "export",
    "load", "predict", "repair", "routes", "study", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Imported on first use: torch takes seconds, which `--help` and `audit` need not pay.
    if name not in __all__:
        raise AttributeError(f"module 'unshortcut' has no attribute {name!r}")
    homes = {
        "add_mixture": "methods.sites", "load": "backends.table", "study": "studies.study",
        "audit": "commands.audit.run",
        "build": "commands.build.run", "repair": "commands.repair.run", "export": "commands.export.run",
    }  # fmt: skip
    module = importlib.import_module(f"unshortcut.{homes.get(name, f'commands.{name}')}")
    return getattr(module, name)
