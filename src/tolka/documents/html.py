"""HTML. The page is cut at the parser's positions and never rebuilt, so all markup keeps its spelling."""

import html
import re
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from tolka.documents.interface import Content, Request, Unit
from tolka.documents.passage import MAX_DEPTH, TOO_DEEP, Fragment, Passage, Refused, Role, render
from tolka.documents.textfile import TextFile


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_OBJECTS = _names("code kbd samp var tt math svg img input embed")
_VERBATIM = _OBJECTS - {"img", "input"} | _names("script style pre textarea xmp listing")
_PHRASES = _names("a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q ruby s small span strike")
_PHRASES |= _names("strong sub sup time u")
_VOID = _names("area base basefont br col embed frame hr img input link meta param source track wbr")
_MARKS = _names("wbr rt rp")
# The open elements that a start tag ends. Any block also ends a paragraph.
_IMPLIED_ENDS = {
    name: _names(ended)
    for names, ended in [("li", "li"), ("dt dd", "dt dd"), ("td th", "td th"), ("tr", "td th tr"), ("option", "option")]
    for name in names.split()
}
_PROSE_ATTRIBUTES = _names("alt title placeholder label aria-label aria-description")
_PROSE_META = _names("description keywords og:title og:description twitter:title twitter:description")
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_CHARSET = re.compile(r"""\b((?:charset|encoding)\s*=\s*["']?)([\w:.-]+)""", re.IGNORECASE)
_DECLARATION = re.compile(rb"""<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_ROOT_LANGUAGE = re.compile(r"""(\s(?:xml:)?lang\s*=\s*["']?)[\w-]+""", re.IGNORECASE)


def read(request: Request) -> Content:
    path, target_language = request.path, request.target
    file = TextFile(path, _DECLARATION)
    passage = html_passage(file.text)
    declared = False
    for fragment in (part for outer in passage for part in outer.inner or [outer] if part.role is not Role.TEXT):
        if re.match(r"<(meta\b(?![^>]*\b(name|property)\s*=)|\?xml\s)", fragment.markup, re.IGNORECASE):
            fragment.markup, count = _CHARSET.subn(_declare_utf8, fragment.markup)
            declared |= count > 0
        elif target_language and fragment.markup[:5].lower() == "<html":
            fragment.markup = _ROOT_LANGUAGE.sub(rf"\g<1>{target_language.replace('_', '-')}", fragment.markup)

    def save() -> bytes:
        page = render(passage, escape_text)
        if (
            not declared
            and not page.isascii()
            and any(fragment.name in ("html", "head", "body") for fragment in passage)
        ):
            file.has_bom = True  # or a browser may take the page for Windows-1252
        return file.encode(page)

    return Content([Unit(passage, "")], save)


def markup_content(markup: str) -> Content:
    passage = html_passage(markup)
    return Content([Unit(passage, "")], lambda: render(passage, escape_text).encode())


def _declare_utf8(charset: re.Match[str]) -> str:
    return charset[0] if charset[2].lower() == "utf-8" else f"{charset[1]}utf-8"


def escape_text(text: str) -> str:
    return html.escape(text, quote=False)


def tag_role(name: str, closing: bool) -> Role:
    if name in _PHRASES:
        return Role.CLOSE if closing else Role.OPEN
    if name in _MARKS:
        return Role.MARK
    return Role.OBJECT if name in _OBJECTS else Role.BREAK if name == "br" else Role.BARRIER


def html_passage(markup: str) -> Passage:
    reader = _Reader(markup)
    try:
        reader.feed(markup)
        # The parser holds back what it could not finish, and closing it would read that as text.
        if re.match(r"<[a-zA-Z/!?]", reader.rawdata) and not reader.cdata_elem:
            raise Refused("this tag or comment never ends. Close it, or write < as &lt;", reader.getpos()[0])
        reader.close()
    except AssertionError as error:  # the parser's way to reject a marked section
        raise Refused(f"not valid HTML: {error}. Correct it", reader.getpos()[0]) from error
    for fragment, (start, end) in zip(reader.fragments, pairwise([*reader.starts, len(markup)]), strict=False):
        fragment.markup = markup[start:end]
        if fragment.inner:  # whose last fragment so far holds only the rest of the start tag
            fragment.inner[-1].markup += fragment.markup[reader.tag_lengths[fragment] :]
    return reader.fragments


class _Element(NamedTuple):
    name: str
    verbatim: bool


class _Reader(HTMLParser):
    """Notes where each fragment starts. A fragment reaches to the next, so what is not noted joins the one before."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", markup))]
        self.fragments = [Fragment(Role.BARRIER, "")]
        self.starts = [0]
        self.open = [_Element("", False)]
        self.tag_lengths: dict[Fragment, int] = {}

    def add(self, fragment: Fragment) -> None:
        line, column = self.getpos()
        self.starts.append(self.line_starts[line - 1] + column)
        self.fragments.append(fragment)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        role = tag_role(tag, closing=False)
        if role is Role.BARRIER and tag not in _VOID | {"script", "button", "label", "select", "textarea"}:
            self.end_implied(_IMPLIED_ENDS.get(tag, frozenset()) | {"p"})
        attributes = {name: (value or "").lower() for name, value in attrs}
        inside = self.open[-1].verbatim
        declined = attributes.get("translate") == "no" or "notranslate" in attributes.get("class", "").split()
        resumed = role is Role.BARRIER and attributes.get("translate") in ("yes", "")
        verbatim = declined or tag in _VERBATIM or role is Role.MARK or (inside and not resumed)
        if not inside or resumed:
            fragment = Fragment(Role.OBJECT if verbatim and role is Role.OPEN else role, "", name=tag)
            if not declined:
                start_tag = self.get_starttag_text() or ""
                fragment.inner, fragment.escape = _prose_in(start_tag, tag, attributes), html.escape
                self.tag_lengths[fragment] = len(start_tag)
            self.add(fragment)
        if tag not in _VOID:
            self.open.append(_Element(tag, verbatim))
            if len(self.open) > MAX_DEPTH + 1:
                raise Refused(TOO_DEEP, self.getpos()[0])

    def end_implied(self, names: frozenset[str]) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].name in names:
                del self.open[depth:]
            elif self.open[depth].name not in _PHRASES:
                break

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag not in _VOID:
            self.open.pop()

    def handle_endtag(self, tag: str) -> None:
        depth = next((depth for depth in range(len(self.open) - 1, 0, -1) if self.open[depth].name == tag), None)
        if not self.open[depth or -1].verbatim:
            role = tag_role(tag, closing=True)
            self.add(Fragment(Role.MARK if role is Role.OBJECT else role, "", name=tag))
        if depth:
            del self.open[depth:]

    def handle_data(self, data: str) -> None:
        if not self.open[-1].verbatim:
            self.add(Fragment(Role.TEXT, "", data.replace("\r", "\n")))

    def handle_comment(self, data: str) -> None:
        if not self.open[-1].verbatim:
            self.add(Fragment(Role.MARK, ""))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def _prose_in(start_tag: str, name: str, attributes: dict[str, str]) -> Passage | None:
    """A start tag as a passage, if any of its attributes is prose."""
    prose = set(_PROSE_ATTRIBUTES)
    if name == "meta" and (attributes.get("name") or attributes.get("property")) in _PROSE_META:
        prose.add("content")
    if name == "input" and attributes.get("type") in ("button", "reset", "submit") and "name" not in attributes:
        prose.add("value")  # with a name, the value is sent to a server
    if prose.isdisjoint(attributes):
        return None
    fragments, done, closing = [], 0, ""
    for match in _ATTRIBUTE.finditer(start_tag, len(name) + 1):
        if match[1].lower() in prose and match[2]:
            quote, value = (match[2][0], match[2][1:-1]) if match[2][0] in "\"'" else ('"', match[2])
            fragments.append(Fragment(Role.BARRIER, closing + start_tag[done : match.start(2)] + quote))
            fragments.append(Fragment(Role.TEXT, value.replace(quote, "&quot;"), html.unescape(value)))
            done, closing = match.end(), quote
    return [*fragments, Fragment(Role.BARRIER, closing + start_tag[done:])]
