"""Reading what a format marks up: placeholders, tags, escapes and line ends."""

import functools
import html

import regex

from tolka.translation.message import Message, Syntax
from tolka.translation.result import Span
from tolka.translation.safeguards.branches import branches_of
from tolka.translation.safeguards.parts import Kind, Part

DEEPEST = 50  # tags within tags; deeper ones only keep their order
LONGEST_BRACES = 500  # characters; more is prose between stray braces

_PRINTF_START = r"%(?:\d{1,3}\$|\([\w.-]{1,64}\)|<\w{1,64}>(?=[-+\d.]*[a-z]))?"
_PRINTF_SIZE = r"(?:\d{1,9}|\*(?:\d\$)?)?(?:\.(?:\d{1,9}|\*(?:\d\$)?))?(?:hh|ll|[hlLqzjt])?"
PRINTF = rf"{_PRINTF_START}[-+#0']{{0,5}}{_PRINTF_SIZE}(?:<PRI\w{{1,20}}>|\#@\w{{1,64}}@|[diouxXeEfFgGcsSrp@])"
_ANY_DIRECTIVE = rf"{_PRINTF_START}[-+#0'_^]{{0,5}}{_PRINTF_SIZE}[a-zA-Z]"  # strftime's too
_SEGMENT = r"""[^\s\\/<>"|?*]++"""
_FOLDER = rf"{_SEGMENT}(?:\ [\p{{Lu}}(\d]{_SEGMENT}){{0,3}}\\{{1,2}}"  # Program Files (x86)
_WINDOWS_PATH = (
    rf"(?<![\w\\])(?:[A-Za-z]:\\{{1,2}}|\\\\(?=\w\w)|%\w{{1,64}}%\\|\.{{1,2}}\\(?![nrt]\b|n\p{{Lu}})(?<!\w\.\\)"
    rf"|\w{{1,64}}\\(?=[^\Wnrt]|\w{{1,64}}\.[a-z]{{1,4}}\b))(?:{_FOLDER}){{0,40}}"
    r"""(?:[^\s\\<>"|?*]*[^\s\\<>"|?*.,;:!)'’”])?"""
)
_TAG_NAME = r"(?:[A-Za-z][\w:.-]{0,60}+|\d{1,3}+)"
_ALWAYS = [
    r"(?P<barrier>[\t\n\r]+)",
    rf"(?P<copy>\ufffc|{_WINDOWS_PATH}|`[^`'\n]{{1,200}}+'(?!\w)|(?<!`)(?P<ticks>`{{1,3}})[^`\n]{{1,500}}+(?P=ticks))",
    r"(?P<symbol>(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3)\X)+)",
    r"(?P<hidden>[\u00ad\u200b\u2060\ufeff\u200e\u200f]+)",
]
_BY_SYNTAX = [
    (Syntax.BRACES | Syntax.ICU | Syntax.STRICT_BRACES | Syntax.STRICT_ICU, r"(?P<braces>[$%#]?\{)"),
    (Syntax.NUMBER_SIGN, r"(?P<count>#)"),
    (Syntax.STRICT_ICU, r"(?P<doubled>'')"),
    (Syntax.ACCELERATORS, r"(?P<doubled>(?<=\w ?)&&(?= ?\w))"),
    (Syntax.PRINTF | Syntax.STRICT_PRINTF, r"(?P<copy>%%(?:[sd]\b|\([^()\s]{1,64}\)))|(?P<doubled>%%)"),
    (Syntax.VARIABLES, r"(?P<variable>%[A-Za-z_]\w{2,64}%(?![a-z%])|%\d%)"),
    (Syntax.PRINTF, rf"(?P<printf>(?<!\d){PRINTF})"),
    (Syntax.STRICT_PRINTF, rf"(?P<printf>{PRINTF}|%\ [\d.]{{0,9}}[dif]\b)"),
    (
        Syntax.VARIABLES,
        r"(?P<variable>(?<![\d%])%(?:L?\d{1,2}(?![\d$])|L?n\b)|\$t?\([^()\s]{1,100}\)"
        r"|(?<![A-Za-z0-9])\$[A-Za-z_][A-Za-z0-9_]*+\$?|(?<![\w:)\]]):[a-z][a-z_]{1,64}+:?(?!\w))",
    ),
    (Syntax.STRICT_PRINTF | Syntax.COMMANDS, rf"(?P<printf>(?<!\d){_ANY_DIRECTIVE})"),
    (
        Syntax.TAGS,
        rf"(?P<tag><(?P<closing>/)?(?P<name>{_TAG_NAME})(?:\s[^<>]{{0,1000}}+|/)?>|</?>)"
        r"|(?P<entity>&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});)|(?P<copy><!--[^<>]{0,1000}+>)",
    ),
    (Syntax.ESCAPES, r"(?P<barrier>(?:\\[nrtN])+)|(?P<copy>\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}))"),
    (Syntax.ESCAPES, r"""(?P<copy>'\\'(?!'))|(?P<escaped>\\["'])"""),
    (Syntax.COLUMNS, r"(?P<barrier>(?<=\S)\ {2,}+(?=\S))"),
    (Syntax.TEXT, r"(?P<barrier>(?<=\S)\ {3,}+(?=\S))"),
]
_BRACE = regex.compile(r"[{}]")
_COUNT = regex.compile(
    r"%(?!\w+%).*(?:[diu]|<PRI[diu]\w+>)|%L?n|\{.*,\s*number\b.*|.*:,?d\}"
    r"|\W+(?i:n|num|min|max|total|num_\w+|\w*count|\w*number)\W*s?"
)
POSITIONAL = regex.compile(rf"(?!%\d+\$|%[(<](?!PRI)|%#@)(?:{PRINTF}|{_ANY_DIRECTIVE})|\{{(?:[:!][^{{}}]*)?\}}")
_INLINE = regex.compile(r"[abisu]|em|font|mark|small|span|strong|sub|sup")
_BLOCK = regex.compile(r"blockquote|br|d[dlt]|div|h[1-6r]|li|[ou]l|p|table|t[dhr]|title")
_VERBATIM = regex.compile(r"code|kbd|pre|samp|script|style|tt|var")


@functools.cache
def _pattern(syntax: Syntax) -> regex.Pattern[str]:
    return regex.compile("|".join([*_ALWAYS, *(pattern for wanted, pattern in _BY_SYNTAX if wanted & syntax)]))


def marked_up_parts(message: Message, target_language: str | None) -> list[Part]:
    text, pattern = message.text, _pattern(message.syntax)
    closers = _closing_braces(text) if "{" in text else {}
    parts, names, done = list[Part](), dict[Part, str](), 0
    while match := pattern.search(text, done):
        if match.lastgroup == "braces":
            part = _braces(message, match, closers.get(match.end() - 1), target_language)
        else:
            part = _part(match)
        if match.lastgroup == "tag":
            names[part] = (match["name"] or "").lower()
        parts.append(part)
        done = part.end
    return _with_tags_paired(text, parts, names) if names else parts


def _part(match: regex.Match[str]) -> Part:
    span: Span = match.span()
    written = match[0]
    match match.lastgroup:
        case "barrier":
            return Part(*span, Kind.BARRIER, written)
        case "symbol":
            return Part(*span, Kind.SYMBOL, written)
        case "hidden":
            return Part(*span, Kind.SPELLING, "")
        case "doubled" | "escaped":
            return Part(*span, Kind.SPELLING, written[1])
        case "entity" if html.unescape(written) in ("&", '"', "'"):
            return Part(*span, Kind.SPELLING, html.unescape(written))
        case "entity" if html.unescape(written).isspace():
            return Part(*span, Kind.WRAP, written)
        case "tag":
            return Part(*span, Kind.TAG, written, is_opening=written[1] != "/")
        case "printf" | "variable" | "count":
            return _placeholder(span, written, is_printf=match.lastgroup == "printf")
        case _:
            return Part(*span, Kind.COPY, written, is_placeholder=written == "\ufffc")


def _placeholder(span: Span, written: str, is_printf: bool) -> Part:
    is_count = written == "#" or bool(_COUNT.fullmatch(written))
    is_positional = (is_printf or written[0] == "{") and bool(POSITIONAL.fullmatch(written))
    return Part(*span, Kind.COPY, written, is_placeholder=True, is_count=is_count, is_positional=is_positional)


def _closing_braces(text: str) -> dict[int, int]:
    closers, unclosed = {}, []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            unclosed.append(brace.start())
        elif unclosed:
            closers[unclosed.pop()] = brace.end()
    return closers


def _braces(message: Message, opening: regex.Match[str], end: int | None, target_language: str | None) -> Part:
    text, start = message.text, opening.start()
    may_branch = message.syntax & (Syntax.ICU | Syntax.STRICT_ICU)
    if end and may_branch and (choice := branches_of(message, (opening.end() - 1, end), target_language)):
        return choice
    if end and end - start <= LONGEST_BRACES and "\n" not in text[start:end]:
        return _placeholder((start, end), text[start:end], is_printf=False)
    end = opening.end() + text.startswith("{", opening.end())
    return Part(start, end, Kind.SYMBOL, text[start:end])


def _with_tags_paired(text: str, parts: list[Part], names: dict[Part, str]) -> list[Part]:
    unclosed: list[Part] = []
    for tag, name in names.items():
        if tag.is_opening and not tag.text.endswith("/>"):
            unclosed.append(tag)
        elif not tag.is_opening:
            near = range(len(unclosed) - 1, max(len(unclosed) - DEEPEST, 0) - 1, -1)
            if (index := next((index for index in near if names[unclosed[index]] == name), None)) is not None:
                if index < DEEPEST:
                    tag.partner, unclosed[index].partner = unclosed[index], tag
                del unclosed[index:]

    result, done = [], 0
    for part in parts:
        if part.start < done:
            continue
        if part in names:
            name, partner = names[part], part.partner
            if _VERBATIM.fullmatch(name) and partner and part.is_opening:
                part = Part(part.start, partner.end, Kind.COPY, text[part.start : partner.end])
            elif _BLOCK.fullmatch(name) and (partner or name in ("br", "hr", "p", "li") or not part.is_opening):
                part.kind = Kind.BARRIER
            elif not partner and part.is_opening and (part.text.endswith("/>") or not _INLINE.fullmatch(name)):
                part.kind, part.is_placeholder = Kind.COPY, True  # <file>, <img/>
        result.append(part)
        done = part.end
    return result
