"""How QA answers are read off a model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval


@dataclass(frozen=True, kw_only=True)
class AnswerOptions:
    decode: Literal["expected", "likeliest"] = "expected"
    """Return the span of best expected F1 plus exact match, or the most probable one."""
    answers: Annotated[int, Interval(ge=1, le=100)] = 1
    """How many distinct answers to return."""
    max_answer_tokens: Annotated[int, Interval(ge=1, le=512)] = 100
    """The longest answer."""
    overlap: Annotated[int, Interval(ge=0, le=8192)] = 128
    """Tokens that neighbouring windows share; at most half of a window's context."""
    no_answer: Literal["auto", "allow", "never"] = "auto"
    """Whether the answer may be empty. auto: only if the model was trained to abstain."""
