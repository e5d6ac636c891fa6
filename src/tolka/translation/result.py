"""What a translator returns when asked for more than the text."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tolka.translation.memory import Match

Span = tuple[int, int]  # start and end, in characters
Origin = Literal["model", "memory", "guided"]  # the model alone, a memory's exact match, or the model near a close one


class Token(NamedTuple):
    """One piece of a translation."""

    span: Span  # in the translation
    source: Span | None  # the piece of the source that it attended to most; None for a model without attention
    log_probability: float


class Word(NamedTuple):
    """One way to go on from a prefix."""

    text: str
    probability: float


@dataclass(slots=True)
class TranslatedSentence:
    source: Span  # in the text
    span: Span  # in its translation
    flags: list[str] = field(default_factory=list)
    confidence: float = 1.0
    origin: Origin = "model"
    match: Match | None = None  # the memory's entry, unless the origin is the model alone
    alternatives: list["Translation"] = field(default_factory=list)  # each text could take the place of `span`


@dataclass
class Translation:
    text: str
    score: float = 0.0  # what the search ranks by
    tokens: list[Token] = field(default_factory=list)
    alternatives: list["Translation"] = field(default_factory=list)  # the rest of the n-best list, best first
    flags: list[str] = field(default_factory=list)  # short names of what is in doubt
    confidence: float = 1.0  # from 0 to 1
    sentences: list[TranslatedSentence] = field(default_factory=list)  # none for a text without words

    @property
    def origin(self) -> Origin:
        origins = {sentence.origin for sentence in self.sentences} or {"model"}
        return "guided" if len(origins) > 1 else origins.pop()

    def word_alignment(self, source: str) -> list[tuple[int, int]]:
        """Pairs of a source word's number and a target word's, from 0, where words are what white space parts."""
        ends = [[word.end() for word in re.finditer(r"\S+", text)] for text in (source, self.text)]
        pairs = {
            (min(bisect_right(ends[0], token.source[0]), len(ends[0]) - 1), bisect_right(ends[1], token.span[0]))
            for token in self.tokens
            if token.source
        }
        return sorted(pairs)
