"""Markdown and MDX, as GitHub and documentation sites read them. The file is cut up, and never rebuilt."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import pyromark
import regex
from pyromark import Options

from tolka.documents.front_matter import front_matter
from tolka.documents.html import escape_text, html_passage
from tolka.documents.html_tags import StartTag
from tolka.documents.interface import Content, Request, Unit
from tolka.documents.markdown_anchors import Anchors
from tolka.documents.markdown_sites import INLINE_MATH, Mask, MaskedText
from tolka.documents.passage import (
    LINK,
    MAX_DEPTH,
    OBJECT,
    TOO_DEEP,
    Fragment,
    Passage,
    Refused,
    Role,
    is_changed,
    render,
    source_text,
)
from tolka.documents.textfile import Lines, TextFile

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
    | Options.ENABLE_WIKILINKS
)
_EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_LEAVES = {"Code": Role.OBJECT, "FootnoteReference": Role.OBJECT, "SoftBreak": Role.WRAP, "HardBreak": Role.BREAK}
_KINDS = {"Heading": "heading", "Item": "item", "TableCell": "cell", "FootnoteDefinition": "note"}
_SPECIAL = re.compile(
    r"""(?P<address>https?://[\w./~%&=?\#:+@-]*[^\W_])  # a backslash would become part of a bare link
    | [\\`*\[\]|] | (?<!\s)~ | ~(?!\d) | (?<![^\W_])_ | _(?![^\W_]) | <(?!\s) | &(?=\#?\w+;)
    | \{(?=[\#.:]) | (?<=\{)[{%] | (?<!\#)\#(?=\#*+\s*\Z)""",
    re.VERBOSE,
)
# Python-Markdown has no backslash for these.
_ENTITIES = {"<": "&lt;", "&": "&amp;", "~": "&#126;", "%": "&#37;", ":": "&#58;", "=": "&#61;"}
_BLOCK_START = re.compile(r"\A(\s*\d{1,9}(?=[.)](?:\s|\Z))|\s*(?=>|(?:\#+|[-+:])(?:\s|\Z)|[-=:][-=:\s]*\Z))(.)")
_INLINE_MATH = regex.compile(INLINE_MATH)


class _Event(NamedTuple):
    kind: str  # of a leaf, or of the element that starts or ends
    step: int  # 1 at a start, -1 at an end
    detail: Any
    start: int  # in the masked text's bytes
    end: int


def read(request: Request) -> Content:
    file = TextFile(request.path, encoding=request.encoding)
    head, is_mdx = front_matter(file.text), request.path.suffix.lower() == ".mdx"
    reader = _Reader(file.text[head.end :], file.text.count("\n", 0, head.end), is_mdx)
    file.text = ""

    def write() -> bytes:
        reader.anchors.keep()
        body = (_written(unit, is_mdx) for unit in reader.units)
        return file.encode("".join([render(head.passage, str), *body]))

    left_out = [] if head.is_readable else ["line 1: front matter that cannot be read"]
    return Content([Unit(head.passage, "front matter", "title"), *reader.units], write, left_out + reader.left_out)


def _events(text: str) -> Iterator[_Event]:
    def split(value: Any) -> tuple[str, Any]:
        return (value, None) if isinstance(value, str) else next(iter(value.items()))

    def defined_elsewhere(link: Any) -> tuple[str, str] | None:
        """An included file or a plug-in may define a reference; but a[i][j] is no link."""
        is_reference = link["link_type"] in ("Reference", "Collapsed") and len(link["reference"]) > 1
        return ("", "") if is_reference else None

    for event, span in pyromark.events_with_range(text, options=_OPTIONS, broken_link_callback=defined_elsewhere):
        kind, detail = split(event)
        if step := {"Start": 1, "End": -1}.get(kind, 0):
            kind, detail = split(detail)
        yield _Event(kind, step, detail, span["start"], span["end"])


class _Reader:
    """The parser reads the masked text, and each fragment takes its markup from the source."""

    def __init__(self, text: str, lines_before: int, is_mdx: bool) -> None:
        self.units = [Unit([Fragment(Role.BARRIER, "")], "")]
        self.left_out: list[str] = []
        self._masked = MaskedText(text, is_mdx)
        self.anchors = Anchors(text, is_of_site=lines_before > 0 or self._masked.has_site_syntax)
        self._source, self._done = text.encode(), 0
        self._lines, self._lines_before = Lines(self._source), lines_before
        self._kinds = ["paragraph"]  # of the open blocks
        self._events = self._within_depth(_events(self._masked.text))
        for event in self._events:
            self._read(event, self.units[-1].passage)
        self.units.append(Unit([Fragment(Role.BARRIER, self._source[self._done :].decode())], ""))
        del self._masked, self._source, self._lines, self._events

    def _within_depth(self, events: Iterator[_Event]) -> Iterator[_Event]:
        depth = 0
        for event in events:
            if (depth := depth + event.step) > MAX_DEPTH:
                raise Refused(TOO_DEEP, self._line())
            yield event

    def _line(self) -> int:
        return self._lines_before + self._lines.at(self._done)

    def _take_to(self, end: int) -> str:
        start, self._done = self._done, max(self._done, end)
        return self._source[start : self._done].decode()

    def _take(self, event: _Event) -> str:
        return self._take_to(self._masked.source_position(event.end, is_end=True))

    def _start(self, event: _Event) -> int:
        return self._masked.source_position(event.start, is_end=False)

    def _inside(self) -> Iterator[_Event]:
        """The events up to the end of the element that has just started; the caller deals with nested starts."""
        for event in self._events:
            if event.step < 0:
                return
            yield event

    def _skip(self) -> None:
        for event in self._inside():
            if event.step:
                self._skip()

    def _read(self, event: _Event, passage: Passage) -> None:
        # What lies between events is syntax: an opening delimiter, a line's prefix, or the backslash of an escape.
        escaped = event.kind == "Text" and self._source.endswith(b"\\", self._done, self._start(event))
        if passage[-1].role is not Role.TEXT and event.step >= 0:
            _extend(passage[-1], self._take_to(self._start(event) - escaped))
        if not self.units[-1].place and (event.kind == "Text" or event.kind in ("Link", "Image", "InlineHtml")):
            self.units[-1].place = f"line {self._line()}"
        if event.kind == "Text":
            self._read_text(event, passage)
        elif event.kind in _LEAVES:
            passage.append(Fragment(_LEAVES[event.kind], self._take(event)))
        elif event.kind == "InlineHtml":
            passage.append(_tag_fragment(self._take(event)))
        elif event.kind in ("Link", "Image", *_EMPHASES):
            self._read_span(event, passage)
        elif event.kind == "HtmlBlock":
            self._read_html_block(event)
        else:
            self._read_block_edge(event)

    def _read_block_edge(self, event: _Event) -> None:
        last, is_code = self.units[-1], event.kind == "CodeBlock"
        if is_code:
            self._skip()
        elif event.step > 0:
            self._kinds.append(_KINDS.get(event.kind, self._kinds[-1]))
        elif event.step < 0:
            self._kinds.pop()
        is_heading = event.kind == "Heading" and event.step < 0 and len(last.passage) > 1
        if is_heading and last.passage[1].role is not Role.BARRIER:  # that would be a masked line
            self.anchors.note(last.passage, is_title=event.detail == "H1")
        markup = self._take_to(self._start(event)) if event.step > 0 and not is_code else self._take(event)
        if len(last.passage) == 1 and len(last.passage[0].markup) < 100:
            markup = self.units.pop().passage[0].markup + markup
        self.units.append(Unit([Fragment(Role.BARRIER, markup)], "", self._kinds[-1]))

    def _read_text(self, event: _Event, passage: Passage) -> None:
        text, position = "", event.start
        for index, part in enumerate(event.detail.split(OBJECT)):
            if index:
                position += len(OBJECT.encode())
                if mask := self._masked.ending_at(position):
                    self._add_text(passage, self._take_to(mask.start), text)
                    self._add_mask(passage, mask)
                text = "" if mask else text + OBJECT
            text, position = text + part, position + len(part.encode())
        self._add_text(passage, self._take(event), text)

    def _add_text(self, passage: Passage, markup: str, text: str) -> None:
        if markup.startswith("|") and passage[-1].role in (Role.BARRIER, Role.WRAP):
            # A template's loop has parted this row from its table.
            self.units[-1].kind, passage[-1].role, passage[-1].text = "cell", Role.BARRIER, ""
        if markup == text and self.units[-1].kind == "cell":
            parts = filter(None, re.split(r"(\|)", text))
            passage += (Fragment(Role.BARRIER, part) if part == "|" else source_text(part) for part in parts)
        elif markup:
            passage.append(source_text(text) if markup == text else Fragment(Role.TEXT, markup, text))

    def _add_mask(self, passage: Passage, mask: Mask) -> None:
        markup = self._take_to(mask.end)
        if mask.role is None and passage[-1].role is not Role.TEXT:
            _extend(passage[-1], markup)
            return
        inner = StartTag(mask.name, markup).prose() if mask.name and markup.startswith("<") else None
        role = mask.role or Role.OBJECT
        passage.append(Fragment(role, markup, name=mask.name, inner=inner, escape=html.escape))

    def _read_span(self, event: _Event, passage: Passage) -> None:
        link_type = event.detail["link_type"] if event.detail else None
        is_labelled = link_type in ("Shortcut", "Collapsed", "CollapsedUnknown")
        if link_type in ("Autolink", "Email") or isinstance(link_type, dict):  # its text is its address
            self._skip()
            passage.append(Fragment(Role.OBJECT, self._take(event)))
            return
        name, start = _EMPHASES.get(event.kind, LINK), self._start(event)
        span = [Fragment(Role.OPEN, "", name=name)]
        for child in self._inside():
            self._read(child, span)
        closing = Fragment(Role.CLOSE, self._take(event), name=name)
        if is_labelled:  # its text is about to be no longer its label
            label = self._source[start : self._done].decode().removeprefix("!").removesuffix("[]")
            closing.respelled = f"]{label}"
            if link_type != "Shortcut" and self._source.startswith(b"[]", self._done):
                closing.markup += self._take_to(self._done + 2)
        span.append(closing)
        passage += [Fragment(Role.OBJECT, "", inner=span)] if event.kind == "Image" else span

    def _read_html_block(self, event: _Event) -> None:
        self._skip()
        place, prefix = f"line {self._line()}", self._source[self._source.rfind(b"\n", 0, self._done) + 1 : self._done]
        block = self._take(event)
        fragment = Fragment(Role.BARRIER, block, escape=escape_text)
        if b">" in prefix and "\n" in block.rstrip():
            self.left_out.append(f"{place}: HTML in a block quote")
        else:
            with suppress(Refused):  # a blank line may end the block inside a tag
                fragment.inner = html_passage(block)
        self.units.append(Unit([fragment, Fragment(Role.BARRIER, "")], place, self._kinds[-1]))


def _extend(fragment: Fragment, markup: str) -> None:
    last = fragment.inner[-1] if fragment.inner else fragment
    last.markup += markup
    if last.respelled is not None:
        last.respelled += markup


def _tag_fragment(tag: str) -> Fragment:
    try:
        *before, fragment = html_passage(tag)
    except Refused:  # Markdown and HTML disagree on where it ends
        return Fragment(Role.MARK, tag)
    is_whole = not any(each.markup for each in before) and not tag.startswith(("<!", "<?"))
    return fragment if is_whole else Fragment(Role.MARK, tag)


def _written(unit: Unit, is_mdx: bool) -> str:
    passage = unit.passage
    delimiters = [each for each in passage if each.name in _EMPHASES.values() and each.markup[:1] != "<"]
    if delimiters and is_changed(passage) and not _emphases_hold(passage, delimiters):
        for fragment in delimiters:
            rest = fragment.markup.lstrip("*_~")
            fragment.markup = f"<{'/' * (fragment.role is Role.CLOSE)}{fragment.name}>{rest}"
    escape = partial(_escape, is_mdx=is_mdx, is_in_table=unit.kind == "cell")
    for before, fragment, after in zip(passage, passage[1:], [*passage[2:], None], strict=False):
        if fragment.markup is None:
            spelled = escape(fragment.text)
            if before.role in (Role.BARRIER, Role.WRAP, Role.BREAK) and spelled.strip():
                spelled = _BLOCK_START.sub(lambda match: match[1] + _ENTITIES.get(match[2], f"\\{match[2]}"), spelled)
            if spelled.endswith("!") and after and (after.markup or "").startswith("["):  # that would be an image
                spelled = spelled[:-1] + r"\!"
            fragment.respelled = spelled
    return render(passage, escape)


def _escape(text: str, is_mdx: bool, is_in_table: bool) -> str:
    text = _SPECIAL.sub(lambda match: match["address"] or _ENTITIES.get(match[0], f"\\{match[0]}"), text)
    if "$$" in text or _INLINE_MATH.search(text):
        text = text.replace("$", "&#36;")
    if is_mdx:
        text = re.sub(r"(?<!\\)\{", r"\\{", text)
    # Over a line of dashes, some readers take even an escaped bar for a table's header.
    return text if is_in_table else text.replace(r"\|", "&#124;")


def _emphases_hold(passage: Passage, delimiters: Passage) -> bool:
    """Whether the delimiters still mean what they did; beside punctuation or in unspaced text they may not."""
    kept = set(delimiters)
    outline = "".join(
        each.markup if each in kept else re.sub(r"[!-/:-@\[-`{-~\ufffc]", ",", each.text or ",") for each in passage
    )
    found = [(_EMPHASES[event.kind], event.step > 0) for event in _events(outline) if event.kind in _EMPHASES]
    return found == [(fragment.name, fragment.role is Role.OPEN) for fragment in delimiters]
