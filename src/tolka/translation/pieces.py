"""A translation as a list of pieces, and the edits that put protected items back into it."""

import itertools
from typing import NamedTuple

import numpy as np
import regex

from tolka.text.scripts import UNSPACED
from tolka.translation.result import Span, Token, Translation

_BETWEEN_WORDS = regex.compile(rf"\s|(?!\p{{M}}){UNSPACED}|\p{{P}}+\s*$")


class Piece(NamedTuple):
    text: str  # with the space before it
    source: Span | None
    log_probability: float = 0.0


def text_of(pieces: list[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def replace_span(pieces: list[Piece], span: Span, new: Piece) -> list[Piece]:
    """Put `new` in place of these characters of the pieces' text."""
    before, after, start = [], [], 0
    for piece in pieces:
        if start < span[0]:
            before.append(piece._replace(text=piece.text[: span[0] - start]))
        if start + len(piece.text) > span[1]:
            after.append(piece._replace(text=piece.text[max(span[1] - start, 0) :]))
        start += len(piece.text)
    return [*before, new, *after]


def best_cut(pieces: list[Piece], ahead: np.ndarray) -> int:
    """The boundary between words that best parts the pieces about the source before some point from the rest.

    `ahead` is each piece's attention on the source before that point, less its attention on the source after it.
    """
    gains, text = np.concatenate([[0], ahead.cumsum()]), text_of(pieces)
    offsets = [0, *itertools.accumulate(len(piece.text) for piece in pieces)]
    cuts = [cut for cut, offset in enumerate(offsets) if offset in (0, len(text)) or _BETWEEN_WORDS.match(text, offset)]
    return offsets[max(cuts, key=gains.__getitem__)]


def as_translation(pieces: list[Piece], score: float, tidy: bool = True) -> Translation:
    """With `tidy`, spaces that edits have doubled or left at the ends are dropped."""
    text, tokens = "", []
    for piece in pieces:
        written = piece.text.lstrip(" ") if tidy and (text.endswith(" ") or not text) else piece.text
        text += written
        if core := written.strip(" "):
            start = len(text) - len(written.lstrip(" "))
            tokens.append(Token((start, start + len(core)), piece.source, piece.log_probability))
    return Translation(text.rstrip(" "), score, tokens)
