"""An exported model on OpenVINO."""

import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from unshortcut.backends.graph import GraphModel
from unshortcut.errors import import_extra
from unshortcut.models.saved import OPENVINO_FILE


class OpenVinoModel(GraphModel):
    description = "an OpenVINO export"

    def _load(self, folder: Path) -> list[str]:
        self._core = import_extra("openvino", "openvino").Core()
        self._graph = self._core.read_model(folder / OPENVINO_FILE)
        self._requests: dict[int, SimpleQueue[Any]] = {}
        self._lock = threading.Lock()
        return [wanted.any_name for wanted in self._graph.inputs]

    def _idle_requests(self, streams: int) -> SimpleQueue[Any]:
        """One for each stream. Compiled on first use, as each form holds a copy of the weights."""
        with self._lock:
            if streams not in self._requests:
                settings = {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": str(self.cores)}
                # By default it would round to bfloat16 where it can, which no check has seen.
                settings |= {"INFERENCE_PRECISION_HINT": "f32"}
                compiled = self._core.compile_model(self._graph, "CPU", settings)
                self._requests[streams] = SimpleQueue()
                for _ in range(streams):
                    self._requests[streams].put(compiled.create_infer_request())
            return self._requests[streams]

    def _logits(self, feed: dict[str, np.ndarray], is_alone: bool) -> np.ndarray:
        idle = self._idle_requests(1 if is_alone else self.cores)
        request = idle.get()
        try:
            logits: np.ndarray = request.infer(feed)[0]
        finally:
            idle.put(request)
        return logits
