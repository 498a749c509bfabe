"""What tells one state of this package from another."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from unshortcut.storage import digest


@cache
def code_key() -> str:
    """Changes with the source and with the libraries that compute its results. A version number
    would not: it stays the same between the commits of a clone."""
    paths = sorted(p for end in ("py", "toml") for p in Path(__file__).parent.rglob(f"*.{end}"))
    sources = [path.read_bytes() for path in paths]
    return digest(sources, [version(name) for name in ("torch", "transformers", "tokenizers")])
