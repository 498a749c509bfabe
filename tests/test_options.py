"""An option is obeyed, refused, or not listed."""

import pytest
import tiny


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export M --device cpu", "Unknown option"),
        ("export M --precision float32", "Unknown option"),
        ("export M --drift 0.1", "--drift needs --prune"),
        ("export M --tolerance 2", "--tolerance needs --check"),
        ("export M --format transformers --int8", "--int8 needs --format onnx"),
        ("export M --strength 0.5", "--strength needs --method smoa"),
        ("train M D --method full --experts 4", "--experts needs --method smoa"),
        ("train M D --method adapter --experts 4", "--experts needs --method smoa"),
        ("train M D --rank 4", "--rank needs --method lora"),
        ("train M D --patience 1", "--patience needs --dev"),
        ("repair M D --strength 0.5", "Unknown option"),
        ("repair M D --switch-off 0", "Unknown option"),
        ("repair M D --train-head", "Unknown option"),
        ("repair M D --method lora --experts 3", "--experts needs --method smoa"),
        ("repair M D --method experts", "cannot use --method experts"),
        ("repair M D --max-calls 5", "--max-calls needs a function"),
        ("evaluate M D --one-expert", "--one-expert needs --method experts"),
        ("evaluate M D --answers 3", "--answers needs a QA model"),
        ("evaluate M D --baseline M --max-calls 5", "--max-calls does not apply"),
        ("audit D --max-length 64", "--max-length needs --model"),
        ("build typo D --word walnut", "--word needs the kind cue"),
        ("build sample D --rate 0.2", "--rate needs the kind synonym"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(command, message, cli, untrained, tmp_path):
    given = {"M": untrained, "D": tiny.jsonl(tmp_path / "d.jsonl", tiny.reviews(60))}
    done = cli(*(given.get(word, word) for word in command.split()), "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err and not (tmp_path / "out").exists()
