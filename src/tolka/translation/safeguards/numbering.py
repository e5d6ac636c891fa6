"""Numbering printf's directives, where a translation has them in another order than its source."""

import regex

from tolka.translation.edits import Edit, edited
from tolka.translation.message import Message, Syntax
from tolka.translation.result import Token, Translation
from tolka.translation.safeguards.parts import Part
from tolka.translation.safeguards.syntax import POSITIONAL

_DIRECTIVE = regex.compile(rf"%%|({POSITIONAL.pattern})")
_UNNUMBERABLE = regex.compile(r"%[-+#0'\d.]{0,20}\*|\{[}:!]")  # a star takes an argument of its own


def may_be_numbered(message: Message) -> bool:
    return bool(message.syntax & Syntax.NUMBERED) and not _UNNUMBERABLE.search(message.text)


def in_numbered_order(translation: Translation, parts: list[Part]) -> Translation:
    """If one directive has moved, all are numbered, as printf demands. Their tokens say where each came from."""
    positional = {part.start: part for part in parts if part.is_positional}
    firsts, number = {}, 1
    for start, part in positional.items():
        firsts[start] = number
        number += sum(bool(found[1]) for found in _DIRECTIVE.finditer(part.text))
    tokens = [
        token
        for token in translation.tokens
        if token.source
        and token.source[0] in positional
        and positional[token.source[0]].text == translation.text[slice(*token.span)]
    ]
    order = [token.source[0] for token in tokens if token.source]
    if order == sorted(order):
        return translation
    edits = []
    for token, start in zip(tokens, order, strict=True):
        text = _numbered(positional[start].text, firsts[start])
        edits.append(Edit(token.span, text, [Token((0, len(text)), token.source, 0.0)]))
    return edited(translation, edits)[0]


def _numbered(text: str, first: int) -> str:
    numbers = iter(range(first, first + len(text)))
    return _DIRECTIVE.sub(lambda found: f"%{next(numbers)}${found[0][1:]}" if found[1] else found[0], text)
