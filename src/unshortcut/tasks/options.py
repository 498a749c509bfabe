"""How QA answers are read off a model."""

from dataclasses import dataclass
from typing import Literal

from unshortcut.options import check_options


@dataclass(frozen=True, kw_only=True)
class AnswerOptions:
    decode: Literal["expected", "likeliest"] = "expected"
    """Return the span of best expected F1 plus exact match, or the most probable one."""
    answers: int = 1
    """How many distinct answers to return."""
    max_answer_tokens: int = 100
    """The longest answer."""
    overlap: int = 128
    """Tokens that neighbouring windows share; at most half of a window's context."""
    no_answer: Literal["auto", "allow", "never"] = "auto"
    """Whether the answer may be empty. auto: only if the model was trained to abstain."""
    one_expert: bool = False
    """For gated experts: run only the heaviest."""

    def __post_init__(self) -> None:
        check_options(self, answers=(1, 100), max_answer_tokens=(1, 512), overlap=(0, 8192))
