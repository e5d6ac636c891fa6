"""HTML. The page is cut at the parser's positions and never rebuilt, so all markup keeps its spelling."""

import html
import re
import sys
from array import array
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple

from tolka.documents import html_elements as elements
from tolka.documents.html_elements import tag_role
from tolka.documents.html_tags import StartTag
from tolka.documents.interface import Content, Request, Unit
from tolka.documents.passage import MAX_DEPTH, TOO_DEEP, Fragment, Passage, Refused, Role, render
from tolka.documents.templates import TEMPLATE_TAG, template_role
from tolka.documents.textfile import TextFile
from tolka.documents.writing import writing_of
from tolka.text.languages import language_code

DECLARATION = re.compile(rb"""<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_CHARSET = re.compile(r"""\b((?:charset|encoding)\s*=\s*["']?)([\w:.-]+)""", re.IGNORECASE)
_TEMPLATE_TAG = re.compile(f"({TEMPLATE_TAG})")


def read(request: Request) -> Content:
    file = TextFile(request.path, DECLARATION, request.encoding)
    page = Page(file.text, request.target, request.source)
    file.text = ""

    def write() -> bytes:
        text = page.write()
        if page.is_whole and not page.declares_charset and not text.isascii():
            file.has_bom = True  # or a browser may take the page for Windows-1252
        return file.encode(text)

    return Content(page.units, write)


def html_passage(markup: str) -> Passage:
    """A piece of HTML inside another format, as one passage."""
    return [fragment for unit in Page(markup).units for fragment in unit.passage]


def escape_text(text: str) -> str:
    return html.escape(text, quote=False)


class _Element(NamedTuple):
    name: str
    kind: str
    is_verbatim: bool = False
    resumes: bool = False  # it is translated, though what is around it is not


class Page(HTMLParser):
    """A fragment's markup reaches to where the next begins, so whatever starts none joins the one before."""

    def __init__(self, markup: str, target: str | None = None, source: str | None = None) -> None:
        super().__init__()
        self.units = [Unit([Fragment(Role.BARRIER, "")], "line 1")]
        self.is_whole = self.declares_charset = False
        self._markup, self._writing, self._source = markup, writing_of(target), source and language_code(source)
        self._line_starts = array("q", [0])
        self._line_starts.extend(match.end() for match in re.finditer("\n", markup))
        self._open = [_Element("", "paragraph")]
        self._spelt: list[str] = []  # the last fragment's markup, as far as `_done`
        self._done = 0
        self._is_copying = self._has_prose = False
        try:
            self.feed(markup)
            # The parser holds back what it could not finish, and closing it would read that as text.
            if re.match(r"<[a-zA-Z/!?]", self.rawdata) and not self.cdata_elem:
                raise Refused("this tag or comment never ends. Close it, or write < as &lt;", self.getpos()[0])
            self.close()
        except AssertionError as error:  # the parser's way to reject a marked section
            raise Refused(f"not valid HTML: {error}. Correct it", self.getpos()[0]) from error
        self._finish_fragment(len(markup))
        del self._markup, self._line_starts

    def write(self) -> str:
        return "".join(render(unit.passage, escape_text) for unit in self.units)

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _respell(self, length: int, spelling: str) -> None:
        """Write something else for the characters at the parser's position."""
        self._spelt += self._markup[self._done : self._position()], spelling
        self._done = self._position() + length

    def _finish_fragment(self, end: int) -> None:
        markup = "".join([*self._spelt, self._markup[self._done : end]])
        self._spelt, self._done = [], end
        passage = self.units[-1].passage
        if passage[-1].role is Role.TEXT:
            passage[-1:] = _text_fragments(markup)
        else:
            last = (passage[-1].inner or passage)[-1]
            last.markup, last.name = sys.intern(last.markup + markup), sys.intern(last.name)  # a page repeats its tags

    def _add(self, fragment: Fragment) -> None:
        last = self.units[-1].passage[-1]
        self._is_copying = False
        if fragment.role is last.role is Role.BARRIER and not (fragment.inner or fragment.respelled or last.respelled):
            return
        self._finish_fragment(self._position())
        if fragment.role is Role.BARRIER and self._has_prose:
            self.units.append(Unit([], ""))
            self._has_prose = False
        self.units[-1].passage.append(fragment)
        if not self._has_prose and (fragment.inner or fragment.role is Role.TEXT):
            self.units[-1].place, self.units[-1].kind = f"line {self.getpos()[0]}", self._open[-1].kind
            self._has_prose = True

    def _copy(self) -> None:
        """What stands here is not translated."""
        if not self._is_copying:
            self._add(Fragment(Role.BARRIER, ""))
            self._is_copying = True

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._end_implied(tag)
        spelling = self.get_starttag_text() or ""
        start_tag, around, role = StartTag(tag, spelling, attrs), self._open[-1], tag_role(tag, closing=False)
        is_declined = start_tag.declines_translation() or self._is_quoted_language(start_tag)
        resumes = around.is_verbatim and start_tag.asks_for_translation() and tag not in elements.VERBATIM
        is_copied = around.is_verbatim and not resumes
        is_verbatim = is_copied or is_declined or tag in elements.VERBATIM or role is Role.MARK
        self._relabel(start_tag, is_verbatim)
        if is_copied:
            self._copy()
            self._respell(len(spelling), start_tag.spelling)
        else:
            role = Role.BARRIER if resumes else Role.OBJECT if is_verbatim and role is Role.OPEN else role
            self._add_start_tag(start_tag, role, len(spelling), is_declined)
            self._is_copying = is_verbatim
        self.is_whole |= tag in ("html", "head", "body")
        if tag not in elements.VOID:
            self._open.append(_Element(tag, elements.KINDS.get(tag, around.kind), is_verbatim, resumes))
            if len(self._open) > MAX_DEPTH + 1:
                raise Refused(TOO_DEEP, self.getpos()[0])

    def _add_start_tag(self, start_tag: StartTag, role: Role, length: int, is_declined: bool) -> None:
        name, spelling = start_tag.name, start_tag.spelling
        if name == "option" and "value" not in start_tag.values:  # it submits its text, which is about to change
            start = self._position() + length
            end = self._markup.find("<", start)
            value = " ".join(self._markup[start : end if end >= 0 else None].split()).replace('"', "&quot;")
            opening, spelling = spelling[: len("<option")], spelling[len("<option") :]
            self._add(Fragment(Role.BARRIER, opening, respelled=f'{opening} value="{value}"'))
        inner = None if is_declined else start_tag.prose(skipped=len(start_tag.spelling) - len(spelling))
        self._add(Fragment(role, "", name=name, inner=inner, escape=html.escape if inner else None))
        self._respell(length, "" if inner else spelling)

    def _is_quoted_language(self, start_tag: StartTag) -> bool:
        """Whether the element says that it is in a third language. A page's own label is too often a template's."""
        if not self._source or start_tag.name in ("html", "body") or not start_tag.values.get("lang"):
            return False
        return language_code(start_tag.values["lang"]) not in (self._source, None)

    def _relabel(self, start_tag: StartTag, is_verbatim: bool) -> None:
        name, values = start_tag.name, start_tag.values
        if name == "meta" and not values.keys() & {"name", "property"}:
            start_tag.spelling = self._declaring_utf8(start_tag.spelling)
        if not self._writing:
            return
        direction, other = ("rtl", "ltr") if self._writing.is_right_to_left else ("ltr", "rtl")
        if is_verbatim:
            if name == "pre" and direction == "rtl" and "dir" not in values:
                start_tag.set("dir", "ltr")
            return
        for attribute in sorted(values.keys() & {"lang", "xml:lang"}):
            if name in ("html", "body") or self._source:
                start_tag.set(attribute, self._writing.tag)
        is_contrary = values.get("dir") == other and tag_role(name, closing=False) is Role.BARRIER
        is_outermost = len(self._open) == 1 and name in elements.SETTING_DIRECTION
        if is_contrary or (is_outermost and direction == "rtl" and "dir" not in values):
            start_tag.set("dir", direction)

    def _declaring_utf8(self, tag: str) -> str:
        tag, count = _CHARSET.subn(lambda found: found[0] if found[2].lower() == "utf-8" else f"{found[1]}utf-8", tag)
        self.declares_charset |= count > 0
        return tag

    def _end_implied(self, tag: str) -> None:
        for ended, scope in elements.implied_ends(tag):
            for depth in range(len(self._open) - 1, 0, -1):
                if self._open[depth].name in ended:
                    del self._open[depth:]
                elif self._open[depth].name in scope:
                    break

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag not in elements.VOID:
            self._open.pop()

    def handle_endtag(self, tag: str) -> None:
        depth = next((depth for depth in range(len(self._open) - 1, 0, -1) if self._open[depth].name == tag), None)
        element, role = self._open[depth or -1], tag_role(tag, closing=True)
        if element.is_verbatim or (depth and element.resumes):
            self._copy()
        else:
            self._add(Fragment(Role.MARK if role is Role.OBJECT else role, "", name=tag))
        if depth:
            del self._open[depth:]

    def handle_data(self, data: str) -> None:
        last = self.units[-1].passage[-1]
        if self._open[-1].is_verbatim:
            self._copy()
        elif last.role is not Role.TEXT and not (last.role is Role.BARRIER and data.isspace()):
            self._add(Fragment(Role.TEXT, ""))

    def handle_comment(self, data: str) -> None:
        if self._open[-1].is_verbatim:
            self._copy()
        elif self.units[-1].passage[-1].role is not Role.BARRIER:
            self._add(Fragment(Role.MARK, ""))

    handle_decl = unknown_decl = handle_comment  # type: ignore[assignment]

    def handle_pi(self, data: str) -> None:
        self.handle_comment(data)
        if data.startswith("xml "):
            self._respell(len(f"<?{data}"), self._declaring_utf8(f"<?{data}"))


def _text_fragments(markup: str) -> Iterator[Fragment]:
    for index, part in enumerate(_TEMPLATE_TAG.split(markup)):
        if index % 2:
            yield Fragment(template_role(part), part)
        elif part:
            yield Fragment(Role.TEXT, part, html.unescape(part).replace("\r", "\n"))
