"""Reading a message into its parts, once, for every format."""

import re
from bisect import bisect_left

import regex

from tolka.translation.context import Context
from tolka.translation.message import OBJECT, Message, Syntax
from tolka.translation.safeguards.accelerators import accelerator_in
from tolka.translation.safeguards.branches import hoisted
from tolka.translation.safeguards.code import code_parts, command_parts, quoted_parts
from tolka.translation.safeguards.parts import UNSEEN, Kind, Part, copy_of, overlaid, shadow
from tolka.translation.safeguards.syntax import marked_up_parts

# Most sentences have none of these, and so no parts. The standard library's engine is the quicker at saying so.
_MAY_HOLD_PARTS = re.compile(r"[^a-zA-Z0-9 ,.?!;()'\"-]|[.(][a-z)]|[ (]-|^-|[a-z][A-Z]|  |''|\.[A-Z]{3}")
_RUNS_ON = regex.compile(r"(?<=[^\s\p{Sentence_Terminal}…:]) ?(?:\r?\n|\\n) *+(?=\p{Ll})(?!\S{1,3} - )")
_NEIGHBOURS = regex.compile(r"(?<!\ufffc)\ufffc++(?:[ ,;:=/|+*-]{1,3}+\ufffc++)++")
_ONLY_CODE = regex.compile(r"[^\p{L}\n]*+")


def marked_parts(message: Message, context: Context, given: list[Part]) -> list[Part] | None:
    """Those that the format's syntax marks, and those `given`. None for plain prose, which needs no more reading."""
    text, syntax = message.text, message.syntax
    if not (given or _MAY_HOLD_PARTS.search(text) or (syntax & Syntax.COMMANDS and ("'" in text or '"' in text))):
        return None if context.repertoire.reads(text) and not context.glossary else []
    parts = marked_up_parts(message, context.target_language)
    if syntax & Syntax.WRAPPED:
        given = given or [Part(wrap.start(), wrap.end(), Kind.WRAP, wrap[0]) for wrap in _RUNS_ON.finditer(text)]
    if syntax & Syntax.COMMANDS:
        parts = _instead(parts, command_parts(text))
    return hoisted(message, _instead(parts, _outside(given, [part for part in parts if part.kind is Kind.COPY])))


def all_parts(message: Message, context: Context, parts: list[Part]) -> list[Part]:
    """The marked parts, once their nested prose is translated, with those that only their look gives away."""
    text, syntax, repertoire = message.text, message.syntax, context.repertoire
    prose = shadow(text, parts)
    if syntax & Syntax.ACCELERATORS and (accelerator := _outside(accelerator_in(prose, repertoire), parts)):
        parts = _instead(parts, accelerator)
        prose = shadow(text, parts)
    parts, prose = _with(text, parts, prose, code_parts(text, prose, syntax, context.source_language))
    parts, prose = _with(text, parts, prose, _tags_without_words(text, prose, parts))
    parts, prose = _with(text, parts, prose, quoted_parts(text, prose, syntax))
    parts, prose = _with(text, parts, prose, _neighbours(text, prose, parts))
    if context.glossary:
        parts = _instead(parts, term_parts(prose, context))
        prose = shadow(text, parts)
    return overlaid(text, parts, repertoire.foreign_parts(text, prose))


def _with(text: str, parts: list[Part], prose: str, found: list[Part]) -> tuple[list[Part], str]:
    if not found:
        return parts, prose
    parts = overlaid(text, parts, found)
    return parts, shadow(text, parts)


def term_parts(prose: str, context: Context) -> list[Part]:
    """A term that the model cannot read, spell or, while it samples, be steered to is carried round it like a link."""
    assert context.glossary
    parts, repertoire = [], context.repertoire
    for span, choices, ending in context.glossary.find(prose, context.source_language):
        letters = set(repertoire.readable(prose[slice(*span)])) - {" ", UNSEEN}
        is_carried = context.settings.sample or not repertoire.writes(choices[0]) or any(map(repertoire.lacks, letters))
        parts.append(Part(*span, Kind.COPY if is_carried else Kind.TERM, choices[0], choices=choices, ending=ending))
    return parts


def _outside(wanted: list[Part], others: list[Part]) -> list[Part]:
    """Those that overlap none of the others, which are in order."""
    starts = [part.start for part in others]
    return [
        part for part in wanted if not (before := bisect_left(starts, part.end)) or others[before - 1].end <= part.start
    ]


def _instead(parts: list[Part], preferred: list[Part]) -> list[Part]:
    """A term gives way to markup within it; anything else takes the place of what it overlaps."""
    if not preferred:
        return parts
    if preferred[0].choices:
        preferred = _outside(preferred, [part for part in parts if part.kind is not Kind.SPELLING])
    return sorted([*_outside(parts, preferred), *preferred], key=lambda part: part.start)


def _tags_without_words(text: str, prose: str, parts: list[Part]) -> list[Part]:
    """<b>%s</b> and <sup>2</sup> are copied whole, which needs no alignment."""
    found, done = [], 0
    for part in parts:
        if part.kind is Kind.TAG and part.is_opening and part.partner and part.start >= done:
            inside = part.end, part.partner.start
            if _ONLY_CODE.fullmatch(prose, *inside) and prose[slice(*inside)].strip():
                start, done = part.start, part.partner.end
                while start and prose[start - 1].isdecimal():
                    start -= 1
                found.append(copy_of(text, (start, done)))
    return found


def _neighbours(text: str, prose: str, parts: list[Part]) -> list[Part]:
    """Copies side by side share one stand-in, since each is a chance to lose it. A count stays with its noun."""
    if OBJECT not in prose:
        return []
    counts = {part.end for part in parts if part.is_count and prose.startswith(" ", part.end)}
    runs = (run for run in _NEIGHBOURS.finditer(prose) if run.end() not in counts and ": " not in run[0])
    return [copy_of(text, run.span()) for run in runs if _is_plain_between(text, run)]


def _is_plain_between(text: str, run: regex.Match[str]) -> bool:
    """A tag or a line end is blank in the shadow too, and must keep its own place."""
    return all(text[index] == " " for index, letter in enumerate(run[0], run.start()) if letter == " ")
