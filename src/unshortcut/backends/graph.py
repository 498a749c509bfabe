"""What the backends of an exported graph share. They start in a fraction of the time that torch takes."""

import json
import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import joblib
import numpy as np
from tokenizers import Tokenizer

from unshortcut.backends.batching import collate
from unshortcut.backends.network import CPU_BATCH_TOKENS, NetworkModel, apply_options
from unshortcut.backends.options import ModelOptions, RunOptions
from unshortcut.data.example import Example
from unshortcut.errors import InputError, load_errors
from unshortcut.models.saved import ModelSpec, read_spec
from unshortcut.tasks.base import Window
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_named


class GraphModel(NetworkModel):
    options = ("device", "precision", *(field.name for field in fields(ModelOptions)))

    def __init__(
        self, folder: Path, spec: ModelSpec, run: RunOptions, answers: AnswerOptions
    ) -> None:
        wanted = os.environ.get("OMP_NUM_THREADS", "")  # As torch does.
        self._cores = int(wanted) if wanted.isdigit() and int(wanted) else joblib.cpu_count(True)
        with load_errors(folder):
            config, words = (
                json.loads((folder / name).read_text("utf-8"))
                for name in ("config.json", "tokenizer_config.json")
            )
            tokenizer = SimpleNamespace(
                backend_tokenizer=Tokenizer.from_file(str(folder / "tokenizer.json")),
                truncation_side=words.get("truncation_side", "right"),
            )
            self._input_names = self._load(folder)
        self.folder = folder.resolve()
        self._pad_id = config.get("pad_token_id") or 0
        sizes = SimpleNamespace(**config | config.get("text_config", {}))
        apply_options(run, spec, sizes)
        task = task_named(spec.task)(spec, tokenizer, answers)
        super().__init__(tokenizer, task, sizes, run.batch_tokens or CPU_BATCH_TOKENS)

    @abstractmethod
    def _load(self, folder: Path) -> list[str]:
        """Open the graph, and return the names of its inputs."""

    @abstractmethod
    def _logits(self, feed: dict[str, np.ndarray], is_alone: bool) -> np.ndarray:
        """Unless it `is_alone`, each other core is running a batch too."""

    @classmethod
    def open(
        cls, model: Any, run: RunOptions, answers: AnswerOptions, rows: Sequence[Example]
    ) -> Self:
        if run.device not in ("auto", "cpu") or run.precision not in ("auto", "float32"):
            raise InputError(
                "An export runs on the CPU as it was written. Leave out --device and --precision."
            )
        spec = read_spec(Path(model))
        assert spec is not None
        opened = cls(Path(model), spec, run, answers)
        opened.task.calibrate(opened.stream)
        return opened

    @property
    def cores(self) -> int:
        return self._cores

    def _scores(self, is_alone: bool, windows: Sequence[Window]) -> np.ndarray:
        feed = collate(windows, self._pad_id, self._input_names)
        return self.task.alternatives(np.array(self._logits(feed, is_alone)))

    def _on_all_cores(self, windows: Sequence[Window]) -> np.ndarray:
        return self._scores(True, windows)

    def _on_one_core_each(self, batches: Iterable[Sequence[Window]]) -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(self.cores) as pool:
            yield from pool.map(partial(self._scores, False), batches)
