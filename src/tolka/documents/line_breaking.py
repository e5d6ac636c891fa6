"""Breaking a subtitle's lines again where its translation is too wide for them."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import groupby

import regex

from tolka.documents.passage import Fragment, Passage, Role, new_text, plain_text
from tolka.text.scripts import UNSPACED

# A space, unless French punctuation follows; or between two letters of a script without spaces.
_BREAK = regex.compile(rf"((?<! ) ++(?![!?:;»])|(?<={UNSPACED})(?=[\p{{Lo}}\p{{Ps}}])(?={UNSPACED}))")


def columns(text: str) -> int:
    """An ideograph takes two, and a combining mark none."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.category(character) in ("Mn", "Cf") for character in text)


def within_width(passage: Passage, width: int, ends_line: Callable[[Fragment], bool]) -> Passage:
    """Between the line ends that must stay, as few lines as will do, of even length."""
    result: Passage = []
    start = 0
    for index, fragment in enumerate(passage):
        if fragment.role is not Role.WRAP and ends_line(fragment):
            result += *_fitted(passage[start:index], width), fragment
            start = index + 1
    return result + _fitted(passage[start:], width)


def _fitted(fragments: Passage, width: int) -> Passage:
    lines = "".join("\n" if fragment.role is Role.WRAP else fragment.text for fragment in fragments).split("\n")
    if all(columns(line) <= width for line in lines):
        return fragments
    words = list(_words(fragments))
    sizes = [(columns(gap), columns(plain_text(word))) for gap, word in words]
    fewest = len(_line_starts(sizes, width))
    narrowest = bisect_left(range(width), True, key=lambda tried: len(_line_starts(sizes, tried)) <= fewest)
    starts = _line_starts(sizes, narrowest)
    fitted: Passage = []
    for number, (gap, word) in enumerate(words):
        fitted += Fragment(Role.WRAP, "\n") if number in starts else new_text(gap), *word
    return list(_joined(fitted))


def _words(fragments: Passage) -> Iterator[tuple[str, Passage]]:
    """Each run that may not be broken, with the space before it."""
    gap, word = "", Passage()
    for fragment in fragments:
        if fragment.role not in (Role.TEXT, Role.WRAP):
            word.append(fragment)
            continue
        for index, part in enumerate(_BREAK.split(fragment.text)):
            if index % 2 and plain_text(word).strip():
                yield gap, word
                gap, word = part, []
            elif part:
                word.append(new_text(part))
    yield gap, word


def _line_starts(sizes: list[tuple[int, int]], width: int) -> set[int]:
    starts, used = set(), 0
    for number, (gap, size) in enumerate(sizes):
        if used and size and used + gap + size > width:
            starts.add(number)
            used = size
        else:
            used += gap + size
    return starts


def _joined(fragments: Passage) -> Iterator[Fragment]:
    """New text is escaped a line at a time, so that no sign of markup arises between two words."""
    for is_new, run in groupby(fragments, key=lambda fragment: fragment.markup is None):
        alike = list(run)
        yield from [new_text(plain_text(alike))] if is_new else alike
