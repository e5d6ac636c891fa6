"""Translation memories and bilingual documents in XML: TMX 1.1 to 1.4, XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator
from typing import Any

from tolka.corpus.columns import Table, Wanted, record_table
from tolka.corpus.files import File
from tolka.errors import TolkaError

Element = Any
Records = Iterator[tuple[int, dict[str, str]]]

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
PAIRED_CODES = {"bpt", "ept", "it", "ut"}  # these hold the original document's markup, not text
PLACEHOLDERS = {"ph", "x"}


def read_xml(file: File, wanted: Wanted) -> list[Table]:
    return [record_table(file.name, lambda: _records(file), wanted)]


def _records(file: File) -> Records:
    from lxml import etree

    source, target = "source", "target"
    with file.open() as stream:
        try:
            for event, element in etree.iterparse(
                stream,
                events=("start", "end"),
                tag=("{*}header", "{*}tu", "{*}xliff", "{*}file", "{*}trans-unit", "{*}unit"),
                resolve_entities="internal",
                remove_comments=True,
                remove_pis=True,
            ):
                name, get = _name(element), element.get
                if name not in ("tu", "trans-unit", "unit"):
                    source = (get("srclang") or get("source-language") or get("srcLang") or source).lower()
                    target = (get("target-language") or get("trgLang") or target).lower()
                elif event == "end":
                    if name == "tu":
                        yield element.sourceline, _variants(element, source)
                    elif get("translate") != "no":
                        yield from _segments(element, source, "target" if target == source else target)
                    element.clear()  # keeps memory flat
                    while element.getprevious() is not None:
                        del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise TolkaError(
                f"{file.name}, line {error.lineno or 1}: not readable as XML ({error.msg.split(', line')[0].strip()}). "
                "Correct it, or export the file again."
            ) from None


def _variants(unit: Element, source: str) -> dict[str, str]:
    """A TMX unit's text in each language, the source language first."""
    texts: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        language = (variant.get(XML_LANG) or variant.get("lang") or "").lower()
        texts.setdefault(language, _text(variant.find("{*}seg")))
    return dict(sorted(texts.items(), key=lambda item: item[0][:2] != source[:2]))


def _segments(unit: Element, source_language: str, target_language: str) -> Records:
    """An XLIFF unit's pairs: one for each segment where it is segmented."""
    for part in unit.findall("{*}segment") or [unit]:
        source, target = part.find("{*}source"), part.find("{*}target")
        if target is not None and target.get("state") in ("new", "needs-translation"):  # often a copy of the source
            target = None
        sources, targets = _marked(part.find("{*}seg-source")), _marked(target)
        pairs = [(sources[mid], targets.get(mid)) for mid in sources] if sources and targets else [(source, target)]
        for source, target in pairs:
            yield part.sourceline, {source_language: _text(source), target_language: _text(target)}


def _marked(element: Element) -> dict[str, Element]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _text(element: Element) -> str:
    """The text without inline tags. A placeholder between two words, mostly a line break or a tab, leaves a space."""
    text = "" if element is None else "".join(_pieces(element))
    return (
        re.sub(r"(?<=\w)\0+(?=\w)|(?<=[.,:;!?])\0+(?=[^\0.,:;!?)\]])", " ", text).replace("\0", "")
        if "\0" in text
        else text
    )


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if _name(child) in PLACEHOLDERS:
            yield "\0"
        elif _name(child) not in PAIRED_CODES and child.get("mtype") != "x-sdl-deleted":
            yield from _pieces(child)
        yield child.tail or ""


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
