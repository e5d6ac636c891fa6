"""Which spans of a message are sentences. The rest is layout, and is kept as it is."""

import itertools
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import regex

from tolka.text.sentences import sentence_starts
from tolka.translation.message import OBJECT
from tolka.translation.result import Span
from tolka.translation.safeguards.parts import UNSEEN, Kind, Part, shadow

_MAY_BE_SEVERAL = re.compile(r"[.!?;].|^\W|^\w\)")  # for text in ASCII
_WORD = regex.compile(r"\p{L}\P{L}*+\p{L}|\p{Lo}")  # a lone letter is a label
_CELL = regex.compile(r"[^\n]+")
_DOUBLE_QUOTE = regex.compile(r'["“”„«»「」]')
_BRACKETED = regex.compile(r"(?<=^|[\p{Sentence_Terminal}] )\([^()]*+\)")
_SINGLE_QUOTED = regex.compile(r"(?<!\S)['‘]\p{Lu}(?:[^'‘’]++|(?<=\w)['’](?=\w))*+(?<=[.,!?…])['’](?!\w)")
# Who spoke, after a question in quotes; or a second full stop.
_GOES_ON = regex.compile(r"""(?<=[?!]["”»] )[\w'’]++(?: [\w'’]++){1,3}\.|["”»]?[.,]""")
_ENDS_SPEECH = regex.compile(r"(?r)[\p{Sentence_Terminal},…]\s?")
_BEGINS_SPEECH = regex.compile(r"(?r)(?:^|[\p{Sentence_Terminal},:\n])\s{0,4}")
# A bullet or a label before a sentence, and a value after it: "- ", "%s: ", ": %s".
_LEAD = regex.compile(r"(?:[-*•·+>#=|]++|\(?[a-z0-9]\))\s++|[^\p{L}]{0,200}\ufffc:\s++")
_TAIL = regex.compile(r"(?r)\s?:\s++\W{0,2}\ufffc[^\p{L}]{0,200}")
_LEFT_AT_ENDS = (Kind.SYMBOL, Kind.TAG, Kind.QUOTE, Kind.WRAP)
_PAUSES = [regex.compile(pause) for pause in (r"[;:.!?]\s+|[；：。]", r",\s+|[、，]|\s[-–—]+\s", r"\s+", r"\X")]


class Segment(NamedTuple):
    """A sentence or a piece of one."""

    start: int
    end: int
    parts: list[Part]


def plain_sentences(text: str, language: str | None) -> list[Segment]:
    """For a text without parts."""
    if _MAY_BE_SEVERAL.search(text) or text[-1:] == " ":
        return sentences(text, [], language)
    return [Segment(0, len(text), [])] if _WORD.search(text) else []


def sentences(text: str, parts: list[Part], language: str | None) -> list[Segment]:
    """Those with words, or with a part that holds words."""
    prose, starts = shadow(text, parts), [part.start for part in parts]
    found = []
    for cell in _CELL.finditer(prose):
        inside = parts[bisect_left(starts, cell.start()) : bisect_left(starts, cell.end())]
        for segment in _split(prose, Segment(cell.start(), cell.end(), inside), language):
            segment = trimmed(text, segment)
            if _WORD.search(prose, segment.start, segment.end) or any(map(holds_words, segment.parts)):
                found.append(segment)
    return found


def holds_words(part: Part) -> bool:
    return part.is_foreign or bool(part.inner or part.nested or part.choices)


def _split(prose: str, cell: Segment, language: str | None) -> Iterator[Segment]:
    line = prose[cell.start : cell.end]
    enclosures = _enclosures(line)
    letters = list(line.replace(OBJECT, "X").replace(UNSEEN, "x"))
    for position in itertools.chain(*enclosures):
        if 0 <= position < len(line):
            letters[position] = " "
    for part in cell.parts:
        if part.kind is Kind.TERM:
            letters[part.start - cell.start : part.end - cell.start] = "X" * (part.end - part.start)
    cuts = [cut for cut in sentence_starts("".join(letters), language) if not _GOES_ON.match(line, cut)]

    parts = list(cell.parts)
    for opening, closing in enclosures:
        if bisect_left(cuts, opening + 2) < bisect_left(cuts, closing + 1) or opening < 0 or closing == len(line):
            ends = [(cell.start + at, at == opening) for at in (opening, closing) if 0 <= at < len(line)]
            parts += [Part(at, at + 1, Kind.QUOTE, prose[at], is_opening=opens) for at, opens in ends]
    parts.sort(key=lambda part: part.start)
    # What opens the next sentence belongs to it, though it looked blank to the splitter.
    openers = {part.end: part.start for part in parts if part.is_opening}
    openers |= {cell.start + opening + 1: cell.start + opening for opening, _ in enclosures if opening >= 0}
    positions = []
    for cut in cuts:
        position = cell.start + cut
        while position in openers or (position - 1 in openers and prose[position - 1].isspace()):
            position = openers.get(position, position - 1)
        positions.append(position)
    return cut_at(cell._replace(parts=_without_overlaps(parts)), positions)


def _without_overlaps(parts: list[Part]) -> list[Part]:
    """A quotation mark may be spelt as an escape, which then is the part to keep."""
    spelt = {part.start: part for part in parts if part.kind is Kind.SPELLING}
    return [part for part in parts if part.kind is not Kind.QUOTE or part.start not in spelt]


def _enclosures(line: str) -> list[Span]:
    """The two ends of each quotation or bracket that may hold whole sentences, unlike a title within one."""
    marks = [mark.start() for mark in _DOUBLE_QUOTE.finditer(line)]
    if len(marks) % 2 and not _BEGINS_SPEECH.match(line, 0, marks[0]):
        marks = [-1, *marks]  # it began before this text
    elif len(marks) % 2:
        marks.append(len(line))  # it goes on after this text
    found = [
        (opening, closing)
        for opening, closing in zip(marks[::2], marks[1::2], strict=False)
        if (opening >= 0 and _BEGINS_SPEECH.match(line, 0, opening))
        or _ENDS_SPEECH.match(line, max(opening, 0), closing)
    ]
    return found + [
        (each.start(), each.end() - 1) for pattern in (_BRACKETED, _SINGLE_QUOTED) for each in pattern.finditer(line)
    ]


def cut_at(segment: Segment, positions: list[int]) -> Iterator[Segment]:
    """A position within a part is passed over."""
    parts, starts, start = segment.parts, [part.start for part in segment.parts], segment.start
    for end in [*positions, segment.end]:
        first, last = bisect_left(starts, start), bisect_left(starts, end)
        if start < end and not (last and parts[last - 1].end > end):
            yield Segment(start, end, parts[first:last])
            start = end


def trimmed(text: str, segment: Segment) -> Segment:
    """Without the space, symbols, bullets, labels and tags at its ends, which need no alignment to keep their place."""
    start, end = segment.start, segment.end
    parts, prose, offset = deque(segment.parts), shadow(text, segment.parts, start, end), start

    def is_loose(part: Part) -> bool:
        if part.kind is Kind.SPELLING:
            return part.text.isspace()
        return part.kind in _LEFT_AT_ENDS and not (part.partner and start <= part.partner.start < end)

    while start < end:
        first = parts[0] if parts and parts[0].start == start else None
        last = parts[-1] if parts and parts[-1].end == end else None
        if first and (is_loose(first) or (first.kind is Kind.TAG and first.partner is last)):
            start = parts.popleft().end
        elif last and is_loose(last):
            end = parts.pop().start
        elif text[start].isspace():
            start += 1
        elif text[end - 1].isspace():
            end -= 1
        elif (lead := _LEAD.match(prose, start - offset, end - offset)) and _shed(parts, lead.end() + offset, True):
            start = lead.end() + offset
        elif (tail := _TAIL.match(prose, start - offset, end - offset)) and _shed(parts, tail.start() + offset, False):
            end = tail.start() + offset
        else:
            break
    return Segment(start, end, list(parts))


def _shed(parts: deque[Part], cut: int, is_lead: bool) -> bool:
    """Drop the parts on the outer side of the cut, if all are plain copies: a tag has a partner, a branch its flags."""
    outer = itertools.takewhile(
        lambda part: part.start < cut if is_lead else part.end > cut, parts if is_lead else reversed(parts)
    )
    shed = list(outer)
    if any(part.kind is not Kind.COPY or holds_words(part) or part.start < cut < part.end for part in shed):
        return False
    for _ in shed:
        parts.popleft() if is_lead else parts.pop()
    return True


def halves(text: str, segment: Segment, pauses: int = len(_PAUSES)) -> list[Segment]:
    """Cut near the middle, at the strongest of the first `pauses` kinds of pause. Just the segment if there is none."""
    start, end, parts = segment
    middle, reach = (start + end) // 2, min((end - start) // 4 if pauses > 2 else (end - start) * 3 // 8, 1000)
    starts = [part.start for part in parts]

    def is_free(position: int) -> bool:
        before = bisect_left(starts, position)
        return start < position < end and (not before or parts[before - 1].end <= position)

    for pause in _PAUSES[:pauses]:
        cuts = [found.end() for found in pause.finditer(text, middle - reach, middle + reach) if is_free(found.end())]
        if cuts:
            return list(cut_at(segment, [min(cuts, key=lambda cut: abs(cut - middle))]))
    if pauses > 2 and parts:  # one long part fills the middle
        around = parts[max(bisect_left(starts, middle) - 1, 0)]
        return list(cut_at(segment, [around.start if around.start > start else around.end]))
    return [segment]
