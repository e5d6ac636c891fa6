"""What documentation sites add to Markdown, masked so that a CommonMark parser finds the prose around it.

Each such piece of syntax becomes U+FFFC. One that makes a line of its own becomes a heading, which no paragraph runs
into; one with an indented body also opens a list item, so that the body is not taken for code.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import regex

from tolka.documents.html_elements import VERBATIM, tag_role
from tolka.documents.html_tags import StartTag
from tolka.documents.passage import OBJECT, RAISED, Role
from tolka.documents.templates import TEMPLATE_TAG, template_role

_WORD, _LINE, _CONTAINER = OBJECT, f"# {OBJECT}", f"-   # {OBJECT}"
_CODE_COMPONENTS = {"Code", "CodeBlock", "Mermaid", "Math"}

_BRACES = r"\{[^{}]*+\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_IN_PARAGRAPH = r"(?:(?!\n[ \t]*\n)[\s\S]){1,2000}?"
_END = r"(?=[ \t]*+$)"
_ATTRIBUTES = r"\{(?::|[ ]*+(?:[\#.][\w-]|[\w-]++=))[^{}\n]*+\}"
# Dollars are prices where they touch a word outside, or where an amount and words stand between them.
INLINE_MATH = r"(?<![\w\\$])\$(?!\s|\d[\d.,]*+[ ]\p{L}{2})[^$\n]++(?<![\s\\])\$(?!\w)"

_LINES = rf"""
    (?P<fence>(?P<ticks>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+).*+\n?(?:.*+\n)*?(?:[ \t>]*+(?P=ticks)[`~]*+{_END}|.*+\Z))
  | (?P<container>(?:!!!|\?\?\?\+?|===[!+]{{0,2}}(?=[ ]++"))[ ]*+[\w -]*+(?<=\w[ ]*|[ ])(?:"(?P<title>.*)")?{_END})
  | (?P<directive>:{{3,}}+[ ]*+(?:[\w.-]++(?:\[(?P<title>.*)\]|[ ]++(?P<title>[^{{\n]*[^{{\s]))?)?
        [ ]*+(?:\{{.*\}})?:*{_END}
      | (?<=>[ ]*)\[![\w |-]++\][+-]?(?:[ ]++(?P<title>.*\S))?{_END}
      | /{{3,}}+[ ]*+(?:html|[\w-]*caption)\b.*+  # whose argument is a selector
      | /{{3,}}+(?:[ ]*+[\w-]++(?:[ ]*+\|[ ]*+(?P<title>.*\S))?)?{_END})
  | (?P<statement>(?<=^)(?:import[ ](?:[\w*,\s]|\{{[^{{}}]*+\}}){{0,500}}?['"][^'"\n]++['"];?{_END}
      | export[ ](?:const|let|var|function|default|async|class|\{{|\*)(?:[^{{\n]++|{_BRACES}|\n(?!\n))*+))
  | (?P<line>-+8<-+[ ]++\S.*+ | -+8<-+\n(?:(?!-+8<).++\n)++-+8<-+ | \{{![^{{}}\n]++!\}}
      | (?:\[TOC\]|\[\[_?(?i:toc)_?\]\]|{_ATTRIBUTES}){_END} | \*\[[^\]\n]++\]:.*+ | \\\[{_END}{_IN_PARAGRAPH}\\\]
      | \([\w-]++\)={_END})
"""
_ANYWHERE = rf"""
    (?P<indent>^[ \t]++)
  | (?P<code>(?<!`)(?P<ticks>`++){_IN_PARAGRAPH}(?<!`)(?P=ticks)(?!`) | `++)
  | (?P<verbatim>
        \{{%-?\s*+(?P<name>comment|highlight)\b(?:(?!\{{%-?\s*+(?P=name)\b)[\s\S])*?\{{%-?\s*+end(?P=name)\s*+-?%\}}
      | \{{\{{[<%]\s*+(?P<name>highlight|code|mermaid|math|katex)\b(?:(?!\{{\{{[<%]\s*+(?P=name)\b)[\s\S])*?
        \{{\{{[<%]\s*+/(?P=name)\s*+[>%]\}}\}}
      | \$\${_IN_PARAGRAPH}\$\$ | \\begin\{{(?P<name>\w++\*?)\}}{_IN_PARAGRAPH}\\end\{{(?P=name)\}})
  | (?P<template>{TEMPLATE_TAG})
  | (?P<object>{INLINE_MATH} | \\\((?=[^\n]{{0,99}}?(?:[\^_=]|\\\w))(?:(?!\\\().)+?\\\) | \{{[a-z:-]++\}}`[^`\n]++`
      | (?<![\w:]):(?:[a-z][\w+-]*+|[+-]1|100):(?!\w) | (?<![\w+])\+\+(?:(?:[\w-]++|"[^"\n]++")\+)++\+
      | \[\^[^\[\]\s]++\](?!:) | \[-?@[^\[\]\n]++\](?![(\[:]))
  | (?P<script>(?<=\w)(?:\^(?:[\w+-]|\\[ ])++\^|~(?:[\w+-]|\\[ ])++~))
  | (?P<escape>\\[^\n])
  | (?P<attributes>{_ATTRIBUTES})
  | (?P<span>(?<![\w:]):[a-z][\w-]*+\[(?P<title>[^\[\]\n]*+)\] | \^\[(?P<title>[^\[\]\n]++)\]
      | (?<!!)\[(?P<title>[^\[\]\n]++)\](?={_ATTRIBUTES})(?<!\]\[[^\[\]]++\])
      | (?<![\w=^])(?P<ticks>==|\^\^)(?![\s=^])(?P<title>[^=^\n]++)(?<!\s)(?P=ticks)(?![\w=^]))
  | (?P<tag><(?P<closing>/)?(?P<name>[a-zA-Z][\w.-]*+)(?:\s(?:[^<>{{"']++|"[^"]*+"|'[^']*+'|{_BRACES})*+|/)?>)
  | (?P<expression>{_BRACES})
"""
_SYNTAX = regex.compile(
    rf"(?=[-`~!?=:/ie{{\[*\\(])(?<=^[ \t>]*+(?:(?:[-*+]|\d++[.)])[ ]++)?)(?:{_LINES})"
    rf"| (?=[ \t`{{$\\:+\[^~=<])(?:{_ANYWHERE})",
    regex.MULTILINE | regex.VERBOSE,
)
_KINDS = [group for group in _SYNTAX.groupindex if group not in ("ticks", "title", "name", "closing")]
_STARTS_LINE = regex.compile(r"(?<=^[ \t>]*+)", regex.MULTILINE)
_ENDS_LINE = regex.compile(_END, regex.MULTILINE)


class Mask(NamedTuple):
    start: int  # in the source's bytes
    end: int
    masked_start: int  # in those of the masked text
    masked_end: int
    role: Role | None  # None for what must stay right after the markup before it
    name: str  # of a tag


class MaskedText:
    def __init__(self, text: str, is_mdx: bool) -> None:
        self.masks: list[Mask] = []
        self.has_site_syntax = is_mdx
        self._text, self._is_mdx = text, is_mdx
        self._parts: list[bytes] = []
        self._done = self._bytes_done = self._masked_done = 0
        self._open_components = 0
        self._unclosed: set[str] = set()
        self._scan(0, len(text))
        self.text = b"".join([*self._parts, text[self._done :].encode()]).decode()
        self._ends = [mask.masked_end for mask in self.masks]
        del self._parts, self._text

    def source_position(self, position: int, is_end: bool) -> int:
        """Where a position in the masked bytes lies in the source. No span starts or ends within a mask."""
        passed = (bisect_left if is_end else bisect_right)(self._ends, position)
        if passed < len(self.masks) and (mask := self.masks[passed]).masked_start < position:
            return mask.end if is_end else mask.start
        return position + (self.masks[passed - 1].end - self._ends[passed - 1] if passed else 0)

    def ending_at(self, position: int) -> Mask | None:
        index = bisect_left(self._ends, position)
        return self.masks[index] if self._ends[index : index + 1] == [position] else None

    def _mask(self, start: int, end: int, stand_in: str, role: Role | None = Role.BARRIER, name: str = "") -> None:
        before, written = self._text[self._done : start].encode(), stand_in.encode()
        source, masked = self._bytes_done + len(before), self._masked_done + len(before)
        mask = Mask(source, source + len(self._text[start:end].encode()), masked, masked + len(written), role, name)
        self.masks.append(mask)
        self._parts += before, written
        self._done, self._bytes_done, self._masked_done = end, mask.end, mask.masked_end

    def _mask_line_or_word(self, start: int, end: int, role: Role, name: str = "") -> bool:
        is_line = bool(_ENDS_LINE.match(self._text, end) and _STARTS_LINE.match(self._text, start))
        self._mask(start, end, _LINE if is_line else _WORD, Role.BARRIER if is_line else role, name)
        return is_line

    def _scan(self, position: int, end: int) -> None:
        while match := _SYNTAX.search(self._text, position, end):
            self._read(match, end)
            position = max(match.end(), self._done)

    def _read(self, match: regex.Match[str], limit: int) -> None:
        kind, (start, end) = next(kind for kind in _KINDS if match[kind]), match.span()
        is_alert = match[0].startswith("[!")  # which GitHub has too
        self.has_site_syntax |= kind in ("container", "directive", "statement", "line", "template") and not is_alert
        in_jsx = self._is_mdx or self._open_components > 0  # which has no indented code
        if kind == "indent" and in_jsx:
            self._mask(start, end, "")
        elif kind in ("statement", "line") or (kind == "fence" and in_jsx):
            self._mask(start, end, _LINE)
        elif kind in ("container", "directive", "span"):
            self._read_titled(match, kind)
        elif kind == "verbatim" or (kind == "template" and match[0].startswith(("{%", "{{<", "{{%"))):
            self._mask_line_or_word(start, end, template_role(match[0]))
        elif kind == "template":
            self._mask(start, end, _WORD, template_role(match[0]))
        elif kind in ("object", "script"):
            self._mask(start, end, _WORD, Role.OBJECT, name=RAISED if kind == "script" else "")
        elif kind == "attributes":
            self._mask(start, end, _WORD, None if self._text[start - 1] in ")]*_`:" else Role.BARRIER)
        elif kind == "expression" and in_jsx:
            self._mask(start, end, _WORD, Role.MARK if match[0].startswith("{/*") else Role.OBJECT)
        elif kind == "tag":
            self._read_tag(match, limit)

    def _read_titled(self, match: regex.Match[str], kind: str) -> None:
        is_span = kind == "span"
        opening = _WORD if is_span else _CONTAINER if kind == "container" else _LINE
        if not match["title"]:
            self._mask(match.start(), match.end(), opening, Role.OBJECT if is_span else Role.BARRIER)
            return
        start, end = match.span("title")
        self._mask(match.start(), start, opening, Role.OPEN if is_span else Role.BARRIER, "span")
        self._scan(start, end)
        self._mask(end, match.end(), _WORD, Role.CLOSE if is_span else Role.BARRIER, "span")

    def _read_tag(self, match: regex.Match[str], limit: int) -> None:
        """Plain HTML is left to the parser, unless its content is not prose."""
        is_component = match["name"][0].isupper() and not match["name"].isupper()
        name, is_closing, is_empty = match["name"], bool(match["closing"]), match[0].endswith("/>")
        name = name if is_component else name.lower()
        tag = StartTag(name, match[0])
        is_verbatim = name in VERBATIM or name in _CODE_COMPONENTS or tag.declines_translation()
        if is_verbatim and not is_closing and not is_empty and (end := self._end_of_element(match, limit)):
            self._mask_line_or_word(match.start(), end, Role.OBJECT)
        elif is_component or self._is_mdx or "={" in match[0] or "markdown" in tag.values:
            role = tag_role("span" if is_component else name, is_closing)
            role = Role.OBJECT if is_empty and role is Role.OPEN else role
            if self._mask_line_or_word(match.start(), match.end(), role, name) and is_component and not is_empty:
                self._open_components = max(self._open_components + (-1 if is_closing else 1), 0)

    def _end_of_element(self, start_tag: regex.Match[str], limit: int) -> int | None:
        name, depth = start_tag["name"], 1
        if name in self._unclosed:
            return None
        tags = regex.compile(rf"<(/?){regex.escape(name)}(?:\s[^<>]*+)?(?<!/)>", regex.IGNORECASE)
        for tag in tags.finditer(self._text, start_tag.end(), limit):
            depth += -1 if tag[1] else 1
            if not depth:
                return tag.end()
        self._unclosed.add(name)
        return None
