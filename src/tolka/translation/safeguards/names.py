"""Names that the model garbled. A name that it translates or transliterates with assurance is its own business."""

import re
from typing import TYPE_CHECKING, NamedTuple

import regex

from tolka.translation.result import Span
from tolka.translation.safeguards.casing import LETTERS_PER_TOKEN

if TYPE_CHECKING:
    from tolka.translation.safeguards.draft import Draft

UNSURE = -0.6  # the mean log-probability of what the model wrote for a name
NOUNS_HAVE_CAPITALS = {"de", "lb", "gsw", "nds"}
_CAPITALISED = re.compile(r"\b[^\W\da-z_][^\W\dA-Z_]{3,30}\b")


class Garbled(NamedTuple):
    name: str
    origin: Span  # in the message


def garbled_names(draft: "Draft") -> list[Garbled]:
    masked, context = draft.masked, draft.masked.sentence.context
    if context.source_language in NOUNS_HAVE_CAPITALS or masked.is_in_capitals:
        return []
    found = []
    for match in _CAPITALISED.finditer(masked.words):
        name = match[0]
        if name in draft.text or not name.istitle():
            continue
        size = min(context.repertoire.size(name), context.repertoire.size(name.lower()))
        if size < 3 or (not match.start() and len(name) / size >= LETTERS_PER_TOKEN):
            continue
        origin = masked.origin(match.span())
        written = draft.tokens_for(origin)
        is_unsure = sum(token.log_probability for token in written) <= UNSURE * len(written)
        if is_unsure and _shares_script(name, draft.text):
            found.append(Garbled(name, origin))
    return found


def _shares_script(name: str, text: str) -> bool:
    script = next((each for each in ("Latin", "Cyrillic", "Greek") if regex.match(rf"\p{{{each}}}", name)), None)
    return bool(script) and 2 * len(regex.findall(rf"\p{{{script}}}", text)) > sum(map(str.isalpha, text))
