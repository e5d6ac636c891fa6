"""Translation memories, term bases and bilingual documents in XML: TMX 1.1 to 1.4, TBX, XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from tolka.corpus.columns import Table, Wanted, record_table
from tolka.corpus.files import File
from tolka.corpus.xliff import State, marked_segments, state_of
from tolka.errors import TolkaError

Element = Any
Records = Iterator[tuple[int, dict[str, str]]]

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
HEADS = ("header", "xliff", "file", "martif", "tbx")  # these state languages
CONCEPTS = ("termEntry", "conceptEntry")
UNITS = ("tu", "trans-unit", "unit", *CONCEPTS)
PAIRED_CODES = {"bpt", "ept", "it", "ut"}  # these hold the original document's markup, not text
PLACEHOLDERS = {"ph", "x"}
STATUS_NOTES = {"administrativeStatus", "normativeAuthorization", "usageStatus", "status"}
UNWANTED_TERM = re.compile(r"deprecated|superseded|obsolete|forbidden|not ?recommended", re.IGNORECASE)


def read_xml(file: File, wanted: Wanted) -> list[Table]:
    table = record_table(file.name, lambda: _records(file), wanted)
    first = next((name for name, _ in _elements(file) if name in UNITS), None)
    return [table._replace(lists_synonyms=first in CONCEPTS)]


def _elements(file: File) -> Iterator[tuple[str, Element]]:
    """Each head as it opens and each unit once it is whole, with its name."""
    from lxml import etree

    with file.open() as stream:
        try:
            for event, element in etree.iterparse(
                stream,
                events=("start", "end"),
                tag=[f"{{*}}{name}" for name in chain(HEADS, UNITS)],
                resolve_entities="internal",
                remove_comments=True,
                remove_pis=True,
            ):
                name = _name(element)
                if event == "start" and name in HEADS:
                    yield name, element
                elif event == "end" and name in UNITS:
                    yield name, element
                    element.clear()  # keeps memory flat
                    while element.getprevious() is not None:
                        del element.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise TolkaError(
                f"{file.name}, line {error.lineno or 1}: not readable as XML ({error.msg.split(', line')[0].strip()}). "
                "Correct it, or export the file again."
            ) from None


def _records(file: File) -> Records:
    source, target = "source", "target"
    for name, element in _elements(file):
        get = element.get
        if name in HEADS:
            source = (get("srclang") or get("source-language") or get("srcLang") or source).lower()
            target = (get("target-language") or get("trgLang") or target).lower()
            if name in ("martif", "tbx"):
                source = get(XML_LANG, source).lower()
        elif name == "tu":
            yield element.sourceline, _source_first(_variants(element), get("srclang", source).lower())
        elif name in CONCEPTS:
            yield element.sourceline, _source_first(_terms(element), source)
        else:
            yield from _segments(element, source, "target" if target == source else target)


def _source_first(texts: dict[str, str], source: str) -> dict[str, str]:
    return dict(sorted(texts.items(), key=lambda item: (item[0] != source, item[0][:2] != source[:2])))


def _language(element: Element) -> str:
    return str(element.get(XML_LANG) or element.get("lang") or "").lower()


def _variants(unit: Element) -> dict[str, str]:
    """A TMX unit's text in each language."""
    texts: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        texts.setdefault(_language(variant), _text(variant.find("{*}seg")))
    return texts


def _terms(concept: Element) -> dict[str, str]:
    """A TBX concept's terms in each language, one a line: the preferred first, and none that is advised against."""
    terms: dict[str, list[Element]] = {}
    for section in concept.iter("{*}langSet", "{*}langSec"):
        usable = [term for term in section.iter("{*}term") if not UNWANTED_TERM.search(_status(term))]
        terms.setdefault(_language(section), []).extend(usable)
    for each in terms.values():
        each.sort(key=lambda term: "preferred" not in _status(term))
    return {language: "\n".join(" ".join(_text(term).split()) for term in each) for language, each in terms.items()}


def _status(term: Element) -> str:
    """TBX states it in a note of some type, or in an element that is named after that type."""
    notes = (note for note in term.getparent().iter() if STATUS_NOTES & {note.get("type"), _name(note)})
    return " ".join(note.text or "" for note in notes).lower()


def _segments(unit: Element, source_language: str, target_language: str) -> Records:
    """An XLIFF unit's pairs: one for each segment where it is segmented."""
    for part in unit.findall("{*}segment") or [unit]:
        source, target = part.find("{*}source"), part.find("{*}target")
        sources, targets = marked_segments(part.find("{*}seg-source")), marked_segments(target)
        marked = [(mid, sources[mid], targets.get(mid)) for mid in sources if targets]
        whole: list[tuple[str | None, Element, Element]] = [(None, source, target)]
        for mid, source, target in marked or whole:
            if (state := state_of(part, mid)) is not State.EXCLUDED:
                translation = _text(target) if state.translates_its_source else ""
                yield part.sourceline, {source_language: _text(source), target_language: translation}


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
