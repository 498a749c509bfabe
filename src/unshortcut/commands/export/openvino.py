"""A model as an OpenVINO graph, by way of ONNX, with int8 by NNCF."""

import io
import logging
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from unshortcut.backends.torch import TorchModel
from unshortcut.commands.export.onnx import feeds_of, write_beside_graph, write_graph
from unshortcut.data.example import Example
from unshortcut.data.splitting import sample
from unshortcut.errors import import_extra
from unshortcut.models.saved import ONNX_FILE, OPENVINO_FILE

_RANGE_ROWS = 128  # Its ranges are fixed, so it needs more rows than ONNX Runtime's quantiser.


def _convert(source: Path, target: Path, model: TorchModel, rows: Sequence[Example]) -> None:
    openvino = import_extra("openvino", "openvino")
    graph = openvino.Core().read_model(source)
    if feeds := feeds_of(model, sample(rows, _RANGE_ROWS, 0)):
        # NNCF imports this module of torch, which remarks on the missing CUDA compiler.
        logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
        nncf = import_extra("nncf", "openvino")
        nncf.set_log_level(logging.ERROR)
        with redirect_stdout(io.StringIO()):  # Its progress bars would spoil --json.
            graph = nncf.quantize(
                graph,
                nncf.Dataset(feeds),
                model_type=nncf.ModelType.TRANSFORMER,
                subset_size=len(feeds),
            )
    openvino.save_model(graph, target, compress_to_fp16=False)


def write_openvino(model: TorchModel, folder: Path, int8_rows: Sequence[Example]) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        write_graph(model, Path(scratch) / ONNX_FILE)
        _convert(Path(scratch) / ONNX_FILE, folder / OPENVINO_FILE, model, int8_rows)
    write_beside_graph(model, folder, "openvino")
