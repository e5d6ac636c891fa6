"""Markdown: CommonMark with GitHub's extensions. The file is cut at the parser's offsets and never rebuilt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from tolka.documents.html import escape_text, html_passage
from tolka.documents.interface import Content, Request, Unit
from tolka.documents.passage import (
    LINK,
    MAX_DEPTH,
    TOO_DEEP,
    Fragment,
    Passage,
    Refused,
    Role,
    is_changed,
    render,
)
from tolka.documents.textfile import TextFile

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_WIKILINKS
)
_EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_LEAVES = {
    **dict.fromkeys(["Code", "InlineMath", "DisplayMath", "FootnoteReference"], Role.OBJECT),
    "SoftBreak": Role.WRAP,
    "HardBreak": Role.BREAK,
}
_SPECIAL = re.compile(
    r"""(?P<address>https?://[\w./~%&=?\#:+@-]*[^\W_])  # a backslash would become part of a bare link
    | [\\`*\[\]|~] | (?<![^\W_])_ | _(?![^\W_]) | <(?!\s) | &(?=\#?\w+;) | (?<!\s)\$ | \{(?=[\#.])
    | !\Z | (?<!\#)\#(?=\#*+\s*\Z)""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"\A(\s*\d{1,9}(?=[.)](?:\s|\Z))|\s*(?=>|(?:\#+|[-+])(?:\s|\Z)|[-=:][-=:\s]*\Z))")


class _Event(NamedTuple):
    kind: str  # of a leaf, or of the element that starts or ends
    step: int  # 1 at a start, -1 at an end
    detail: Any
    start: int  # in bytes
    end: int


def read(request: Request) -> Content:
    path = request.path
    file = TextFile(path)
    reader = _Reader(file.text)
    return Content(
        [Unit(passage, "") for passage in reader.passages],
        lambda: file.encode("".join(map(reader.write, reader.passages))),
    )


def _escape(text: str) -> str:
    text = _SPECIAL.sub(lambda match: match["address"] or f"\\{match[0]}", text)
    return _BLOCK_START.sub(r"\1\\", text) if text.strip() else text


def _events(text: str) -> Iterator[_Event]:
    def split(value: Any) -> tuple[str, Any]:
        return (value, None) if isinstance(value, str) else next(iter(value.items()))

    depth = 0
    for event, span in pyromark.events_with_range(text, options=_OPTIONS):
        kind, detail = split(event)
        if step := {"Start": 1, "End": -1}.get(kind, 0):
            kind, detail = split(detail)
        if (depth := depth + step) > MAX_DEPTH:
            raise Refused(TOO_DEEP, text.encode().count(b"\n", 0, span["start"]) + 1)
        yield _Event(kind, step, detail, span["start"], span["end"])


class _Reader:
    def __init__(self, text: str) -> None:
        self.source, self.done = text.encode(), 0
        self.events = _events(text)
        self.labelled: dict[Fragment, str] = {}  # the end of a [shortcut] link, once its text is no longer its label
        self.verbatim: dict[str, tuple[Passage, int]] = {}  # where each untranslatable HTML element started
        self.passages: list[Passage] = [[Fragment(Role.BARRIER, "")]]
        for event in self.events:
            self.read(event, self.passages[-1])
        self.passages.append([Fragment(Role.BARRIER, self.take(len(self.source)))])

    def take(self, end: int) -> str:
        start, self.done = self.done, max(self.done, end)
        return self.source[start : self.done].decode()

    def inside(self) -> Iterator[_Event]:
        """The events up to the end of the element that has just started; the caller deals with nested starts."""
        for event in self.events:
            if event.step < 0:
                return
            yield event

    def skip(self) -> list[_Event]:
        return [found for event in self.inside() for found in (self.skip() if event.step else [event])]

    def read(self, event: _Event, passage: Passage) -> None:
        # What lies between events is syntax: an opening delimiter, a line's prefix, or the backslash of an escape.
        escaped = event.kind == "Text" and self.source[self.done : event.start].endswith(b"\\")
        if passage[-1].role is not Role.TEXT and not passage[-1].inner and event.step >= 0:
            passage[-1].markup += self.take(event.start - escaped)
        if event.kind == "Text":
            passage.append(Fragment(Role.TEXT, self.take(event.end), event.detail))
        elif event.kind in _LEAVES:
            passage.append(Fragment(_LEAVES[event.kind], self.take(event.end)))
        elif event.kind == "InlineHtml":
            self.read_tag(event, passage)
        elif event.kind in ("Link", "Image", *_EMPHASES):
            self.read_span(event, passage)
        elif event.kind == "HtmlBlock":
            self.read_html_block(event)
        else:
            verbatim = event.kind in ("CodeBlock", "MetadataBlock")
            if verbatim:
                self.skip()
            markup = self.take(event.start if event.step > 0 and not verbatim else event.end)
            self.passages.append([Fragment(Role.BARRIER, markup, name=event.kind)])

    def read_span(self, event: _Event, passage: Passage) -> None:
        link_type = event.detail["link_type"] if event.detail else None
        if link_type in ("Autolink", "Email") or isinstance(link_type, dict):  # its text is its address
            self.skip()
            passage.append(Fragment(Role.OBJECT, self.take(event.end)))
            return
        name = _EMPHASES.get(event.kind, LINK)
        span = [Fragment(Role.OPEN, "", name=name)]
        for child in self.inside():
            self.read(child, span)
        end = event.end + 2 * (link_type == "Collapsed" and self.source.startswith(b"[]", event.end))
        span.append(Fragment(Role.CLOSE, self.take(end), name=name))
        if link_type in ("Shortcut", "Collapsed"):
            self.labelled[span[-1]] = f"][{event.detail['id']}]"
        passage += [Fragment(Role.OBJECT, "", inner=span)] if event.kind == "Image" else span

    def read_tag(self, event: _Event, passage: Passage) -> None:
        tag = self.take(event.end)
        try:
            *_, fragment = html_passage(tag)
        except (Refused, ValueError):  # Markdown and HTML disagree on where it ends
            fragment = Fragment(Role.MARK, tag)
        opened, start = self.verbatim.get(fragment.name, (None, 0))
        if tag.startswith("</") and opened is passage:  # <kbd>, <code> and the like take in all up to their end tag
            passage[start:] = [Fragment(Role.OBJECT, render([*passage[start:], fragment], _escape))]
            self.verbatim = {name: place for name, place in self.verbatim.items() if place[1] < start}
            return
        if fragment.role is Role.OBJECT:
            self.verbatim[fragment.name] = passage, len(passage)
        passage.append(fragment)

    def read_html_block(self, event: _Event) -> None:
        content = "".join(line.detail for line in self.skip())
        block = self.take(event.end)
        fragment = Fragment(Role.BARRIER, block, escape=escape_text)
        if block.split() == content.split():  # otherwise a quotation's marks run through it
            with suppress(Refused):  # a blank line may end the block inside a tag
                fragment.inner = html_passage(block)
        self.passages.append([fragment, Fragment(Role.BARRIER, "")])

    def write(self, passage: Passage) -> str:
        for part in (passage, *(fragment.inner for fragment in passage if fragment.inner)):
            if is_changed(part):
                for fragment in part:
                    fragment.markup = self.labelled.get(fragment, fragment.markup)
        delimiters = [
            fragment for fragment in passage if fragment.name in _EMPHASES.values() and fragment.markup[:1] != "<"
        ]
        if delimiters and is_changed(passage) and not _emphases_hold(passage, delimiters):
            for fragment in delimiters:
                fragment.markup = f"<{'/' * (fragment.role is Role.CLOSE)}{fragment.name}>"
        # Over a line of dashes, some readers take even an escaped bar for a table's header.
        bar = "&#124;" if passage[0].name == "Heading" else r"\|"
        return render(passage, lambda text: _escape(text).replace(r"\|", bar))


def _emphases_hold(passage: Passage, delimiters: Passage) -> bool:
    """Whether the delimiters still mean what they did; beside punctuation or in unspaced text they may not."""
    kept = set(delimiters)
    outline = "".join(
        fragment.markup if fragment in kept else re.sub(r"[!-/:-@\[-`{-~\ufffc]", ",", fragment.text or ",")
        for fragment in passage
    )
    found = [(_EMPHASES[event.kind], event.step > 0) for event in _events(outline) if event.kind in _EMPHASES]
    return found == [(fragment.name, fragment.role is Role.OPEN) for fragment in delimiters]
