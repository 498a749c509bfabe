"""An exported graph behind the interface of a torch network."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from unshortcut.errors import import_extra


class OnnxNetwork(nn.Module):
    def __init__(self, path: Path, config: Any) -> None:
        super().__init__()
        runtime = import_extra("onnxruntime", "export")
        runtime.disable_telemetry_events()
        # A session's threads are fixed, and callers have either one core or all.
        self._sessions = []
        for threads in sorted({1, torch.get_num_threads()}):
            settings = runtime.SessionOptions()
            settings.intra_op_num_threads = threads
            self._sessions.append(
                runtime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
            )
        self.config = config

    def forward(self, **inputs: Tensor) -> Tensor:
        session = self._sessions[0 if torch.get_num_threads() == 1 else -1]
        feed = {wanted.name: inputs[wanted.name].numpy() for wanted in session.get_inputs()}
        return torch.from_numpy(session.run(None, feed)[0])
