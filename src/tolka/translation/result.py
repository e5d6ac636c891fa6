"""What a translator returns when asked for more than the text."""

from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int]  # start and end, in characters


class Token(NamedTuple):
    """One piece of a translation."""

    span: Span  # in the translation
    source: Span | None  # the piece of the source that it attended to most; None for a model without attention
    log_probability: float


@dataclass
class Translation:
    text: str
    score: float = 0.0  # what the search ranks by
    tokens: list[Token] = field(default_factory=list)
    alternatives: list["Translation"] = field(default_factory=list)  # the rest of the n-best list, best first
