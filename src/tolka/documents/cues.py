"""The text of subtitle cues, as SRT and WebVTT share it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tolka.documents.interface import Content, Unit
from tolka.documents.line_breaking import columns, within_width
from tolka.documents.passage import SENTENCE_END, Escape, Fragment, Passage, Role, is_changed, render, runs_on
from tolka.documents.textfile import TextFile

_MAX_JOINED = 4  # cues translated as one sentence; any more, and words drift far from their time
_MAX_PAUSE = 2.0  # seconds between them
_USUAL_WIDTH, _LEAST_WIDTH = 42, 32  # the streaming services' line, and broadcast captions'
_ENOUGH_TO_TELL = 20  # cues of several lines, which show that a file keeps to a shorter line
_MARKUP = re.compile(r"<(/?)([a-zA-Z]++|(?=\d[\d:.]+>))[^<>\n]*>|\{(?:\\|\w:)[^{}\n]*\}|\\h")
_LINE_END = re.compile(r"(\n|\\[Nn]|<br ?/?>)")
_LEAD = re.compile(r"\s*(?:-(?!\d)|[–—♪]|>>|&gt;&gt;)\s*")  # a new speaker, or singing

Unescape = Callable[[str], str]


class Cue(NamedTuple):
    shown: str  # times, as the file spells them
    hidden: str
    start: int  # of its text in the file
    end: int


def cues_content(file: TextFile, cues: Sequence[Cue], unescape: Unescape, escape: Escape) -> Content:
    text, units = file.text, []
    width, done = _line_width([text[cue.start : cue.end] for cue in cues], unescape), 0
    for sentence in _sentences(text, cues):
        passage: Passage = []
        for cue in sentence:
            passage.append(Fragment(Role.BREAK if passage else Role.BARRIER, text[done : cue.start]))
            passage += _fragments(text[cue.start : cue.end], unescape)
            done = cue.end
        longest = max(_longest_line(text[cue.start : cue.end], unescape) for cue in sentence)
        units.append((Unit(passage, sentence[0].shown, "cue"), max(width, longest)))
    rest, file.text = text[done:], ""

    def write() -> bytes:
        passages = (
            within_width(unit.passage, limit, _ends_line) if is_changed(unit.passage) else unit.passage
            for unit, limit in units
        )
        return file.encode("".join(render(passage, escape) for passage in passages) + rest)

    return Content([unit for unit, _ in units], write)


def _ends_line(fragment: Fragment) -> bool:
    return fragment.role is not Role.TEXT and bool(_LINE_END.search(fragment.markup))


def _longest_line(payload: str, unescape: Unescape) -> int:
    return max(columns(unescape(_MARKUP.sub("", line))) for line in _LINE_END.split(payload)[::2])


def _line_width(payloads: list[str], unescape: Unescape) -> int:
    if sum("\n" in payload for payload in payloads) < _ENOUGH_TO_TELL:
        return _USUAL_WIDTH
    return min(max(_LEAST_WIDTH, *(_longest_line(payload, unescape) for payload in payloads)), _USUAL_WIDTH)


def _sentences(text: str, cues: Sequence[Cue]) -> Iterator[list[Cue]]:
    """The cues in groups that one sentence runs through."""
    group: list[Cue] = []
    for cue in cues:
        if group:
            before, after = text[group[-1].start : group[-1].end], text[cue.start : cue.end]
            joins = len(group) < _MAX_JOINED and runs_on(before, after) and not _MARKUP.search(before + after)
            if not joins or not -_MAX_PAUSE <= _seconds(cue.shown) - _seconds(group[-1].hidden) <= _MAX_PAUSE:
                yield group
                group = []
        group.append(cue)
    if group:
        yield group


def _seconds(time: str) -> float:
    """Of 01:02:03,456, or of WebVTT's 02:03.456; some SRT files have no milliseconds."""
    numbers = [float(number) for number in re.findall(r"\d+", time)]
    milliseconds = numbers.pop() if len(numbers) > 3 or "." in time else 0
    return sum(number * 60**place for place, number in enumerate(reversed(numbers))) + milliseconds / 1000


def _fragments(payload: str, unescape: Unescape) -> Iterator[Fragment]:
    first, *others = _LINE_END.split(payload)
    yield from _line_fragments(first, unescape)
    previous = _MARKUP.sub("", first).strip()
    for line_end, line in zip(others[::2], others[1::2], strict=True):
        words = _MARKUP.sub("", line).strip()
        ended = not previous or SENTENCE_END.match(previous) or previous[-1] in ")]"
        if ended or _LEAD.match(words) or not words:
            yield Fragment(Role.BARRIER, line_end)
        else:
            yield Fragment(Role.WRAP if line_end == "\n" else Role.BREAK, line_end)
        yield from _line_fragments(line, unescape)
        previous = words


def _line_fragments(line: str, unescape: Unescape) -> Iterator[Fragment]:
    done, at_start = 0, True
    for match in [*_MARKUP.finditer(line), None]:
        between = line[done : match.start() if match else None]
        if at_start and (lead := _LEAD.match(between)):
            yield Fragment(Role.BARRIER, lead[0], unescape(lead[0]))
            between = between[lead.end() :]
        if between:
            yield Fragment(Role.TEXT, between, unescape(between))
            at_start = False
        if match:
            role = Role.CLOSE if match[1] else Role.OPEN if match[2] else Role.MARK
            if match[0] == r"\h":  # a hard space
                yield Fragment(Role.TEXT, match[0], " ")
            else:
                yield Fragment(role, match[0], name=(match[2] or "").lower())
            done = match.end()
