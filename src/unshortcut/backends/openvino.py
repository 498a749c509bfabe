"""An exported model on OpenVINO."""

import threading
from pathlib import Path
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
        self._compiled: dict[int, Any] = {}
        self._lock = threading.Lock()
        return [wanted.any_name for wanted in self._graph.inputs]

    def _for_streams(self, streams: int) -> Any:
        """Compiled on first use, as each form holds a copy of the weights."""
        with self._lock:
            if streams not in self._compiled:
                settings = {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": str(self.cores)}
                # By default it would round to bfloat16 where it can, which no check has seen.
                settings |= {"INFERENCE_PRECISION_HINT": "f32"}
                self._compiled[streams] = self._core.compile_model(self._graph, "CPU", settings)
            return self._compiled[streams]

    def _logits(self, feed: dict[str, np.ndarray], is_alone: bool) -> np.ndarray:
        request = self._for_streams(1 if is_alone else self.cores).create_infer_request()
        request.start_async(feed)
        request.wait()
        logits: np.ndarray = request.get_output_tensor(0).data.copy()
        return logits
