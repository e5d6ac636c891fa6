"""SRT subtitles. The library's grammar finds each cue's text; all else is copied as it stands."""

import re
from collections.abc import Iterator

import srt

from tolka.documents.cues import Cue, cues_content
from tolka.documents.interface import Content, Request
from tolka.documents.passage import Refused
from tolka.documents.textfile import TextFile, line_at

# The grammar reads a cue with a damaged timing as more text of the cue before.
_DAMAGED_TIMING = re.compile(r"^(?:\d+:\d\S* *-+ ?>|\S+ *--> *\d+:|\d+:\d+:\d+[,.]\d+\W+\d+:\d)", re.MULTILINE)
# SRT has no escapes, so what a player would read as markup is written with look-alikes.
_LOOK_ALIKES = {"<": "‹", "{": "｛", "-->": "→"}
_SPECIAL = re.compile(r"<(?![\s\d=])|\{(?=\\|\w:)|-->")


def read(request: Request) -> Content:
    file = TextFile(request.path, encoding=request.encoding)
    return cues_content(file, list(_cues(file.text.rstrip())), str, _escape)


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: _LOOK_ALIKES[match[0]], text)


def _cues(text: str) -> Iterator[Cue]:
    if digits := re.search(r"[0-9]{200}", text):  # the grammar takes quadratic time over these
        raise Refused("a run of 200 digits or more is past the limit. Shorten it", line_at(text, digits.start()))
    position = 0
    while position < len(text):
        cue = srt.SRT_REGEX.match(text, position)
        damaged = cue and _DAMAGED_TIMING.search(text, *cue.span(5))
        if damaged or not cue:
            line = line_at(text, damaged.start() if damaged else len(text) - len(text[position:].lstrip()))
            raise Refused("expected a cue's number and a timing like 00:00:01,000 --> 00:00:02,500. Correct it", line)
        yield Cue(cue[2], cue[3], cue.start(5), cue.start(5) + len(cue[5].rstrip()))
        position = cue.end()
