"""Switching off the requests that our libraries make unasked."""

import os
import sys

_SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime reads it once, as it starts.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",  # datasets reports each load to a server.
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # transformers asks a service to convert .bin weights.
}
# These keep the value that their variable had on import.
_COPIES = {
    "HF_HUB_DISABLE_TELEMETRY": "huggingface_hub.constants",
    "HF_UPDATE_DOWNLOAD_COUNTS": "datasets.config",
}


def disable_telemetry() -> None:
    """Call it before ONNX Runtime is imported, and before the hub is used.

    It holds for the whole process. A variable that the user has set is left alone.
    """
    for name, value in _SWITCHES.items():
        os.environ[name] = os.environ.get(name) or value
        if os.environ[name] == value and (module := sys.modules.get(_COPIES.get(name, ""))):
            setattr(module, name, value == "1")
    # OpenVINO has no switch of its own. It and NNCF send nothing where this module will not import.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
