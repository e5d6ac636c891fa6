"""Names that the model garbled. One that it translates or transliterates with assurance is its own business."""

import re

import regex

from tolka.translation.context import Context
from tolka.translation.result import Token

UNSURE = -0.6  # the mean log-probability of what the model wrote for a name
NOUNS_HAVE_CAPITALS = {"de", "lb", "gsw", "nds"}
_CAPITALISED = re.compile(r"[A-ZÀ-ÞĀ-ž](?<!\w.)[^\W\dA-Z_]{3,30}(?![\w-])")
_LATIN = regex.compile(r"\p{Latin}")


def missing_names(source: str, translation: str, context: Context) -> list[re.Match[str]]:
    """The words with a capital that the model does not know, and did not copy."""
    if context.source_language in NOUNS_HAVE_CAPITALS:
        return []
    is_unknown = context.repertoire.is_unknown
    return [word for word in _CAPITALISED.finditer(source) if is_unknown(word[0]) and word[0] not in translation]


def is_garbled(name: re.Match[str], written: list[Token], translation: str) -> bool:
    """`written` attended to the name. A sentence's first word may be no name, and then has an ordinary translation."""
    if not name[0].istitle() or (not name.start() and len(written) < 3):
        return False
    is_unsure = sum(token.log_probability for token in written) <= UNSURE * len(written)
    return is_unsure and 2 * len(_LATIN.findall(translation)) > sum(map(str.isalpha, translation))
