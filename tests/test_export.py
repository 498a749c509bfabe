import json
import os
import shutil
import subprocess
import sys

import pytest
import tiny
import torch

import unshortcut
from unshortcut.commands.export import onnx, quantising
from unshortcut.models.architectures import ARCHITECTURES, layers_of


def test_int8_is_smaller_checked_and_refused_beyond_the_tolerance(cli, sentiment, tmp_path):
    data = tiny.jsonl(tmp_path / "d.jsonl", tiny.reviews(200, seed=3))
    command = ["export", sentiment, "--int8", "--check", data, "--json", "--out"]
    result = cli(*command, tmp_path / "int8").json()
    assert (
        result["check"]["metrics"]["accuracy"]
        == unshortcut.evaluate(tmp_path / "int8", data).overall.metrics["accuracy"]
        > 85
    )
    assert b"MatMulInteger" in (tmp_path / "int8" / "model.onnx").read_bytes()
    refused = cli(*command, tmp_path / "strict", "--tolerance=-5")
    assert (
        refused.status == 1
        and "the export loses" in refused.err
        and not (tmp_path / "strict").exists()
    )


def test_an_export_predicts_on_several_cores_without_torch(sentiment, tmp_path):
    rows = tiny.reviews(400, seed=3)
    unshortcut.export(sentiment, tmp_path / "onnx")
    script = (
        "import json, sys, unshortcut; found = unshortcut.predict(*sys.argv[1:]);"
        "print(json.dumps([list(p.probabilities.values()) for p in found]));"
        "sys.exit(bool({'torch', 'transformers'} & sys.modules.keys()))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "onnx", tiny.jsonl(tmp_path / "d.jsonl", rows)],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    expected = tiny.probabilities(unshortcut.load(sentiment), rows)
    torch.testing.assert_close(torch.tensor(json.loads(printed)), expected, atol=1e-4, rtol=0)

    for options, message in [
        ({"max_length": 500}, "takes 400"),
        ({"strength": 0}, "does not apply to an ONNX export"),
    ]:
        with pytest.raises(unshortcut.InputError, match=message):
            unshortcut.load(tmp_path / "onnx", **options)
    with pytest.raises(unshortcut.InputError, match="cannot show its routes"):
        unshortcut.routes(tmp_path / "onnx", rows)
    (tmp_path / "onnx" / "model.onnx").write_bytes(b"cut")
    with pytest.raises(unshortcut.InputError, match="Cannot load the model"):
        unshortcut.load(tmp_path / "onnx")


@pytest.mark.parametrize("name", ["bert", "deberta-v2", "modernbert"])
def test_int8_survives_a_huge_channel(name, tmp_path, monkeypatch):
    network, rows = tiny.network(name), tiny.reviews(40)
    with torch.no_grad():  # As in real encoders: one channel far above the rest, and weakly read.
        for layer in layers_of(network):
            layer.get_submodule(ARCHITECTURES[name].feed_forward_in).weight[0] *= 60
            layer.get_submodule(ARCHITECTURES[name].feed_forward_out).weight[:, 0] /= 60
    network.save_pretrained(tiny.save(tmp_path / "model", name))
    exact = tiny.probabilities(unshortcut.load(tmp_path / "model"), rows)

    def error(out):
        unshortcut.export(tmp_path / "model", out, int8=True, check=rows, tolerance=100)
        return (tiny.probabilities(unshortcut.load(out), rows) - exact).abs().mean()

    # Tracing takes seconds, so both exports start from one graph.
    onnx.write_graph(unshortcut.load(tmp_path / "model"), tmp_path / "graph.onnx")
    monkeypatch.setattr(
        onnx, "write_graph", lambda _, path: shutil.copy(tmp_path / "graph.onnx", path)
    )
    smoothed = error(tmp_path / "smoothed")
    monkeypatch.setattr(quantising, "_smooth", lambda *_: None)
    assert smoothed < error(tmp_path / "plain") / 2
    assert [path.name for path in (tmp_path / "smoothed").glob("model.*")] == ["model.onnx"]


def test_an_openvino_export_agrees_and_sends_no_telemetry(cli, sentiment, tmp_path):
    rows = tiny.reviews(400, seed=3)
    data, out = tiny.jsonl(tmp_path / "d.jsonl", rows), tmp_path / "int8"
    unshortcut.export(sentiment, tmp_path / "exact", format="openvino")
    done = cli(
        "export", sentiment, "--format=openvino", "--int8", "--check", data, "--json", "--out", out
    )
    assert done.json()["check"]["metrics"]["accuracy"] > 85
    assert "FakeQuantize" in (out / "openvino_model.xml").read_text() and not list(
        out.glob("*.onnx")
    )
    script = (
        "import json, sys, unshortcut; found = unshortcut.predict(*sys.argv[1:]);"
        "print(json.dumps([list(p.probabilities.values()) for p in found]));"
        "sys.exit(any(map(sys.modules.get, ['torch', 'openvino_telemetry'])))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "exact", data],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    expected = tiny.probabilities(unshortcut.load(sentiment), rows)
    torch.testing.assert_close(torch.tensor(json.loads(printed)), expected, atol=1e-4, rtol=0)
