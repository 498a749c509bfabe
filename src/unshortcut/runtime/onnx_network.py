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
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        self.session = runtime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
        self.config = config

    def forward(self, **inputs: Tensor) -> Tensor:
        feed = {wanted.name: inputs[wanted.name].numpy() for wanted in self.session.get_inputs()}
        return torch.from_numpy(self.session.run(None, feed)[0])
