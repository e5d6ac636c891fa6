"""The text of subtitle cues, as SRT and WebVTT share it."""

import re
from collections.abc import Callable, Iterable

from tolka.documents.passage import SENTENCE_END, Fragment, Passage, Role, runs_on
from tolka.translation.result import Span

_MAX_JOINED = 4  # cues translated as one sentence; any more, and words drift far from their time
_MARKUP = re.compile(r"<(/?)([a-zA-Z]++|(?=\d[\d:.]+>))[^<>\n]*>|\{\\[^{}\n]*\}")
_LEAD = re.compile(r"\s*(?:-(?!\d)|[–—♪]|>>|&gt;&gt;)\s*")  # a new speaker, or singing


def cues_passage(text: str, payloads: Iterable[Span], unescape: Callable[[str], str]) -> Passage:
    """The whole file as one passage, given where its cues' texts lie."""
    passage: Passage = []
    done, previous, joined = 0, "", 1
    for start, end in payloads:
        payload = text[start:end]
        joins = joined < _MAX_JOINED and runs_on(previous, payload) and not _MARKUP.search(previous + payload)
        joined = joined + 1 if joins else 1
        passage.append(Fragment(Role.BREAK if joins else Role.BARRIER, text[done:start]))
        passage += _cue(payload, unescape)
        done, previous = end, payload
    return [*passage, Fragment(Role.BARRIER, text[done:])]


def _cue(payload: str, unescape: Callable[[str], str]) -> Passage:
    fragments: Passage = []
    previous = ""
    for number, line in enumerate(payload.split("\n")):
        words = _MARKUP.sub("", line).strip()
        if number:
            ended = not previous or SENTENCE_END.match(previous) or previous[-1] in ")]"
            fragments.append(Fragment(Role.BARRIER if ended or _LEAD.match(words) or not words else Role.WRAP, "\n"))
        previous, done, at_start = words, 0, True
        for match in [*_MARKUP.finditer(line), None]:
            between = line[done : match.start() if match else None]
            if at_start and (lead := _LEAD.match(between)):
                fragments.append(Fragment(Role.BARRIER, lead[0]))
                between = between[lead.end() :]
            if between:
                fragments.append(Fragment(Role.TEXT, between, unescape(between)))
                at_start = False
            if match:
                role = Role.CLOSE if match[1] else Role.OPEN if match[2] else Role.MARK
                fragments.append(Fragment(role, match[0], name=(match[2] or "").lower()))
                done = match.end()
    return fragments
