"""An exported model on ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np

from unshortcut.backends.graph import GraphModel
from unshortcut.errors import import_extra
from unshortcut.models.saved import ONNX_FILE


class OnnxModel(GraphModel):
    description = "an ONNX export"

    def _load(self, folder: Path) -> list[str]:
        runtime = import_extra("onnxruntime", "export")
        runtime.disable_telemetry_events()
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = self.cores
        # One session serves every caller, so the weights are held once. Its threads must then
        # sleep when idle, or they would take cores from the callers that run batches of their own.
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session: Any = runtime.InferenceSession(
            folder / ONNX_FILE, settings, providers=["CPUExecutionProvider"]
        )
        return [wanted.name for wanted in self._session.get_inputs()]

    def _logits(self, feed: dict[str, np.ndarray], is_alone: bool) -> np.ndarray:
        logits: np.ndarray = self._session.run(None, feed)[0]
        return logits
