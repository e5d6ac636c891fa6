"""Hard-wrapped text: which line ends are only wrapping, and wrapping the translation to the same width."""

import itertools
from typing import NamedTuple

import regex

from tolka.translation.edits import Edit, edited
from tolka.translation.result import Translation
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.repertoire import Repertoire

NARROWEST = 30  # characters; shorter lines are an address or a list, unless the next goes on in lower case
FULL = 0.8  # of the paragraph's width: a line was wrapped if the next word would have taken it past this
_PARAGRAPH = regex.compile(r"(?:^[ \t>]*+[^\s>].*+\n?)++", regex.MULTILINE)
_LINE = regex.compile(r"(?P<margin>[ \t>]*+)(?P<words>.*\S)")
_STANDS_ALONE = regex.compile(r"[-*•+#=|]++(?:\s|$)|\(?(?:\d{1,3}|[a-z])[.)]\s|.*\t")
_HYPHENATED = regex.compile(r"(?r)\p{L}{1,40}-")
_FIRST_WORD = regex.compile(r"\p{Ll}{1,40}")


class Wrapping(NamedTuple):
    width: int
    line_end: str  # with the next line's margin


def unwrapped(text: str, repertoire: Repertoire | None = None) -> tuple[list[Part], dict[int, Wrapping]]:
    """The line ends that only wrap, and how each line that is left was wrapped, by its number."""
    parts: list[Part] = []
    wrappings, number, counted = {}, 0, 0
    for paragraph in _PARAGRAPH.finditer(text):
        lines = list(_LINE.finditer(text, *paragraph.span()))
        width = max(len(line[0]) for line in lines)
        for line, following in itertools.pairwise(lines):
            if _is_wrapped(line, following, width):
                number += text.count("\n", counted, line.end())
                counted = following.start()
                wrappings[number] = Wrapping(width, text[line.end() : following.start("words")].lstrip(" \t"))
                parts.append(_join(line, following, repertoire))
    return parts, wrappings


def _is_wrapped(line: regex.Match[str], following: regex.Match[str], width: int) -> bool:
    words = following["words"]
    if (
        _STANDS_ALONE.match(words)
        or "\t" in line["words"]
        or line["margin"].count(">") != following["margin"].count(">")
    ):
        return False
    is_full = width >= NARROWEST and len(line[0]) + 1 + len(words.split(None, 1)[0]) > FULL * width
    return is_full or words[0].islower()


def _join(line: regex.Match[str], following: regex.Match[str], repertoire: Repertoire | None) -> Part:
    """A hyphen at the line's end goes too, if the model knows the word better without it."""
    start, end = line.end(), following.start("words")
    head, tail = _HYPHENATED.match(line["words"]), _FIRST_WORD.match(following["words"])
    if not (head and tail):
        return Part(start, end, Kind.SPELLING, " ")
    first, second = head[0][:-1], tail[0]
    is_one_word = not repertoire or repertoire.size(first + second) < repertoire.size(first) + repertoire.size(second)
    return Part(start - is_one_word, end, Kind.SPELLING, "")


def wrapped(translation: Translation, wrappings: dict[int, Wrapping]) -> Translation:
    edits, offset = [], 0
    for number, line in enumerate(translation.text.split("\n")):
        if wrapping := wrappings.get(number):
            margin, words = len(wrapping.line_end.rpartition("\n")[2]), list(regex.finditer(r"[^ \r]+", line))
            line_start = 0
            for word, following in itertools.pairwise(words):
                if following.end() - line_start > wrapping.width and word[0].strip(">"):
                    edits.append(Edit((offset + word.end(), offset + following.start()), wrapping.line_end))
                    line_start = following.start() - margin
        offset += len(line) + 1
    return edited(translation, edits)[0]
