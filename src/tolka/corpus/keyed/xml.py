"""XML with the place of each element in its text, so that one can be rewritten and the rest left as it is spelt."""

import re
from typing import Any, NamedTuple

from lxml import etree

from tolka.errors import Unreadable

Element = Any

_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
_COMMENT = r"<!--(?s:.*?)-->"
# Enough for text that is known to be well formed.
MARKUP = re.compile(
    rf"""{_COMMENT}|<!\[CDATA\[(?P<data>(?s:.*?))\]\]>|<\?(?s:.*?)\?>
    |<!DOCTYPE(?:{_QUOTED}|\[(?:{_COMMENT}|{_QUOTED}|[^\]])*+\]|[^>])*+>
    |<(?P<closing>/)?(?P<name>[^\s/>]++)(?:{_QUOTED}|[^>])*+>""",
    re.VERBOSE,
)
_DECLARED = re.compile(r"""\A(\s*<\?xml[^>]*?encoding\s*=\s*["'])(?!(?i:utf-8))[^"']+""")
DECLARATION = re.compile(rb"""\A<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")


class Place(NamedTuple):
    start: int
    inside: int  # the end of the opening tag
    closing: int  # the start of the closing tag; for <empty/>, the same as `inside` and `end`
    end: int


def parse_placed(text: str, name: str) -> tuple[Element, dict[Element, Place]]:
    """Nothing outside the file is loaded, no entity is expanded, and libxml2 limits the depth."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        reason = error.msg.partition(", line ")[0].partition(", use XML_PARSE")[0].strip().rstrip(".")
        raise Unreadable(f"{name}, line {error.lineno or 1}: not readable as XML: {reason}. Correct it") from None
    elements, places = root.iter(etree.Element), {}
    unclosed: list[tuple[Element, re.Match[str]]] = []
    for tag in MARKUP.finditer(text):
        if tag["closing"]:
            element, opening = unclosed.pop()
            places[element] = Place(*opening.span(), *tag.span())
        elif tag["name"] and tag[0].endswith("/>"):
            places[next(elements)] = Place(*tag.span(), tag.end(), tag.end())
        elif tag["name"]:
            unclosed.append((next(elements), tag))
    return root, places


def declaring_utf_8(text: str) -> str:
    return _DECLARED.sub(r"\1utf-8", text)
