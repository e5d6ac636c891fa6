"""WebVTT subtitles. Only each cue's text is replaced, so settings, notes, styles and regions keep their spelling."""

import html
import re
from collections.abc import Iterator

from tolka.documents.cues import Cue, cues_content
from tolka.documents.html import escape_text
from tolka.documents.interface import Content, Request
from tolka.documents.passage import Refused
from tolka.documents.textfile import TextFile, line_at

_BLOCK = re.compile(r"^.*\S.*(?:\n.+)*", re.MULTILINE)
_CUE = re.compile(r"^(?=.*-->)(.*)\n?((?:(?!.*-->).+\n?)*)", re.MULTILINE)  # an arrow always starts a new cue
_TIME = r"(?:\d+:)?\d\d?:\d\d?\.\d{3}"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
_EXPECTED = "expected a timing like 00:01.000 --> 00:02.500, a NOTE, a STYLE or a REGION. Correct it"


def read(request: Request) -> Content:
    file = TextFile(request.path, encoding=request.encoding)
    if not file.text.lstrip().startswith("WEBVTT"):
        raise Refused("a WebVTT file starts with the line WEBVTT. Add it", 1)
    return cues_content(file, list(_cues(file.text)), html.unescape, escape_text)


def _cues(text: str) -> Iterator[Cue]:
    for block in _BLOCK.finditer(text):
        cues = list(_CUE.finditer(text, *block.span()))
        is_other = _NOT_A_CUE.match(block[0])
        if not cues and not is_other:
            raise Refused(_EXPECTED, line_at(text, block.start()))
        for cue in cues:
            if timing := _TIMING.match(cue[1]):
                yield Cue(timing[1], timing[2], cue.start(2), cue.start(2) + len(cue[2].rstrip()))
            elif not is_other:
                raise Refused(_EXPECTED, line_at(text, cue.start()))
