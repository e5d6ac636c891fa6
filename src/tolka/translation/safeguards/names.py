"""Names that the model garbled. One that it translates or transliterates with assurance is its own business."""

import re
from typing import NamedTuple

import regex

from tolka.translation.context import Context
from tolka.translation.result import Span, Token

UNSURE = -0.6  # the mean log-probability of what the model wrote for a name
SPELT_OUT = 3.0  # letters for each token, at most, in a word that the model made up
NOUNS_HAVE_CAPITALS = {"de", "lb", "gsw", "nds"}
_CAPITALISED = re.compile(r"[A-ZÀ-ÞĀ-ž](?<!\w.)[^\W\dA-Z_]{3,30}(?![\w-])")
_WITH_CAPITAL = regex.compile(r"(?<!\p{L})\p{Lu}[\p{L}-]*+")
_LATIN = regex.compile(r"\p{Latin}")


class Garbled(NamedTuple):
    name: str
    origin: Span  # in the message
    place: Span | None  # of what the model made of it


def missing_names(source: str, translation: str, context: Context) -> list[re.Match[str]]:
    """The words with a capital that the model does not know as a whole, and did not copy."""
    if context.source_language in NOUNS_HAVE_CAPITALS:
        return []
    repertoire = context.repertoire
    return [
        word
        for word in _CAPITALISED.finditer(source)
        if (repertoire.is_rare if word.start() else repertoire.is_unknown)(word[0]) and word[0] not in translation
    ]


def garbled(
    name: re.Match[str], origin: Span, written: list[Token], translation: str, context: Context
) -> Garbled | None:
    """`written` attended to the name. An ordinary word among them may be its translation, and is never replaced."""
    is_unsure = sum(token.log_probability for token in written) <= UNSURE * len(written)
    if not (
        name[0].istitle() and is_unsure and 2 * len(_LATIN.findall(translation)) > sum(map(str.isalpha, translation))
    ):
        return None
    is_unknown = context.repertoire.is_unknown(name[0])
    for word in _WITH_CAPITAL.finditer(translation):
        count = sum(word.start() <= token.span[0] < word.end() for token in written)
        is_alike = word[0][0] == name[0][0]
        is_attempt = count > 1 and (is_alike or name.start()) if is_unknown else count > 2 and is_alike
        if is_attempt and len(word[0]) / count <= SPELT_OUT:
            return Garbled(name[0], origin, word.span())
    return Garbled(name[0], origin, None) if is_unknown and name.start() else None
