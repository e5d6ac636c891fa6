"""Where in a draft to put what the model did not write."""

import itertools

import numpy as np
import regex

from tolka.text.scripts import UNSPACED
from tolka.translation.edits import Edit
from tolka.translation.message import OBJECT
from tolka.translation.result import Span, Token
from tolka.translation.safeguards.draft import Draft

_BETWEEN_WORDS = regex.compile(rf"\s|(?!\p{{M}}){UNSPACED}|\p{{P}}+\s*$")
_LAST_PUNCTUATION = regex.compile(r"(?r)[\s\p{P}]*\Z")
RUNS_ON = regex.compile(rf"(?!{UNSPACED})[\w/-]|[.:?]\w")
_OBJECTS = regex.compile(rf"{OBJECT}|[^{OBJECT}\s](?:[^{OBJECT}]*[^{OBJECT}\s])?")


def with_tokens(span: Span, text: str, origin: Span, source: str) -> Edit:
    """Each of a document's objects gets a token of its own, which tells it from the others."""
    if OBJECT not in text:
        start = len(text) - len(text.lstrip())
        return Edit(span, text, [Token((start, len(text.rstrip())), origin, 0.0)] if text.strip() else [])
    objects = (index for index in range(*origin) if source[index] == OBJECT)
    tokens = []
    for run in _OBJECTS.finditer(text):
        index = next(objects, None) if run[0] == OBJECT else None
        tokens.append(Token(run.span(), origin if index is None else (index, index + 1), 0.0))
    return Edit(span, text, tokens)


def cut_for(draft: Draft, origin: Span) -> int:
    """The boundary between words that best parts the translation of what comes before `origin` from the rest."""
    text, spans, source = draft.text.rstrip(" "), draft.masked.spans, draft.masked.sentence.message.text
    before = sum(end <= origin[0] for _, end in spans)
    if not before:
        return 0
    last = len(_LAST_PUNCTUATION.sub("", text, count=1)) if before < len(spans) else len(text)
    if not any(any(map(str.isalnum, source[slice(*span)])) for span in spans[before:] if span[0] >= origin[1]):
        return last
    if draft.attention is None:
        ahead = before / len(spans) - (np.arange(len(draft.pieces)) + 0.5) / len(draft.pieces)
    else:
        ahead = draft.attention[:, :before].sum(1) - draft.attention[:, before:].sum(1)
    gains, offsets = [0.0, *ahead.cumsum().tolist()], [0, *itertools.accumulate(map(len, draft.pieces))]
    cuts = [cut for cut, offset in enumerate(offsets) if offset in (0, len(text)) or _BETWEEN_WORDS.match(text, offset)]
    return min(offsets[max(cuts, key=gains.__getitem__)], last)


def outside(position: int, taken: list[Span]) -> int:
    return next((end for start, end in taken if start < position < end), position)


def insertion(draft: Draft, cut: int, written: str, origin: Span, is_word: bool) -> Edit:
    """With the spaces that keep it apart from its new neighbours."""
    text, source = draft.text, draft.masked.sentence.message.text
    was_spaced = source[origin[0] - 1 : origin[0]].isspace(), source[origin[1] : origin[1] + 1].isspace()
    lead = " " if cut and (was_spaced[0] or is_word) else ""
    runs_on = (is_word or was_spaced[1]) and (not cut or RUNS_ON.match(text, cut) or text[cut : cut + 1].isalnum())
    return with_tokens((cut, cut), lead + written + (" " if runs_on else ""), origin, source)
