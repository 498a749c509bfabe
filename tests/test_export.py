import tiny

import unshortcut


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
