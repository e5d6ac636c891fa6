"""Changing a translation's text while its tokens and sentences keep their places."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tolka.translation.result import Span, Token, Translation


class Edit(NamedTuple):
    span: Span
    text: str
    tokens: Sequence[Token] = ()  # with spans in `text`


def without_first_space(pieces: list[str]) -> list[str]:
    for index, piece in enumerate(pieces):
        pieces[index] = piece.lstrip(" ")
        if pieces[index]:
            break
    return pieces


def tokens_of(pieces: Iterable[str], sources: Iterable[Span | None], values: Iterable[float]) -> list[Token]:
    """The tokens of the text that `pieces` make when joined."""
    tokens, end = [], 0
    for piece, source, value in zip(pieces, sources, values, strict=True):
        start, end = end, end + len(piece)
        if core := piece.strip(" "):
            start += piece.index(core)
            tokens.append(Token((start, start + len(core)), source, value))
    return tokens


def edited(translation: Translation, edits: Sequence[Edit]) -> tuple[Translation, list[Span]]:
    """The result, and where each edit's text lies in it. The edits are in order, and do not overlap."""
    written, places, tokens = [], [], []
    done = size = 0
    for (start, end), text, new_tokens in edits:
        size += start - done
        written += [translation.text[done:start], text]
        tokens += [Token((size + low, size + high), source, value) for (low, high), source, value in new_tokens]
        places.append((size, size + len(text)))
        done, size = end, size + len(text)
    whole, sentences = "".join(written) + translation.text[done:], []
    if translation.tokens or translation.sentences:
        moved = _Moves([edit.span for edit in edits], places)
        for span, source, value in translation.tokens:
            start, end = moved.span(span)
            if start < end:
                tokens.append(Token((start, end), source, value))
        tokens.sort(key=lambda token: token.span)
        sentences = [replace(sentence, span=moved.span(sentence.span)) for sentence in translation.sentences]
    return Translation(
        whole, translation.score, tokens, [], translation.flags, translation.confidence, sentences
    ), places


class _Moves:
    def __init__(self, old: list[Span], new: list[Span]) -> None:
        self.old, self.new, self.starts = old, new, [start for start, _ in old]

    def span(self, span: Span) -> Span:
        """What is left of a span, without the edits at its ends."""
        start, end = span
        if (last := bisect_right(self.starts, start) - 1) >= 0:
            start = self.new[last][1] + max(start - self.old[last][1], 0)
        if (last := bisect_left(self.starts, end) - 1) >= 0:
            beyond = end - self.old[last][1]
            end = self.new[last][1] + beyond if beyond > 0 else self.new[last][0]
        return start, end
