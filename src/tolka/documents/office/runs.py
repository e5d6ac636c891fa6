"""Paragraphs made of runs, each with one format, as Word, PowerPoint and Excel all write them."""

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from itertools import groupby
from typing import NamedTuple

from lxml import etree

from tolka.documents.passage import LINK, LOWERED, RAISED, Fragment, Passage, Role
from tolka.documents.xml import XML_SPACE, Element, local_name

# Programs also split runs for spelling, for direction and for their editing history.
_INVISIBLE = {"lang", "altLang", "noProof", "dirty", "err", "smtClean", "smtId", "rtl", "cs", "hint"}
_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen", "rPh"}  # true only of the old wording
_LAST = ("{*}endParaRPr", "{*}phoneticPr")

Look = tuple[object, ...]


class Atom(NamedTuple):
    """One child of a run, or an element that stands beside the runs."""

    element: Element
    run: Element | None = None


def atoms_of(container: Element) -> list[Atom]:
    return [
        atom
        for child in _children(_holder(container))
        for atom in ([Atom(part, child) for part in _children(child)] if local_name(child) == "r" else [Atom(child)])
        if local_name(atom.element) not in _STALE
    ]


def with_formats(fragments: Iterable[tuple[Fragment, Element | None]]) -> Passage:
    """Each text comes with its run. The plainest format goes around the whole, and the others around their words."""
    spans, letters = [], Counter[Look]()
    for look, group in groupby(fragments, key=lambda pair: None if pair[1] is None else _look(pair[1])):
        alike, runs = zip(*group, strict=True)
        spans.append((look, list(alike), runs[0]))
        if look is not None:
            letters[look] += sum(sum(map(str.isalpha, fragment.text)) for fragment in alike)
    plainest = min(letters, key=lambda look: (not letters[look], len(look), -letters[look]), default=())
    passage: Passage = []
    for look, inside, run in spans:
        passage += inside if look in (None, plainest) else _formatted(inside, run)
    return next((_formatted(passage, run) for look, _, run in spans if look == plainest), passage)


def rebuild(paragraph: Element, passage: Passage) -> None:
    """A fragment's markup is text, atoms, or the run or container that it opens or closes."""
    parents, formats = [_emptied(paragraph)], [paragraph.makeelement(sibling_tag(paragraph, "r"))]
    for is_text, group in groupby(passage, key=lambda fragment: isinstance(fragment.markup, str | None)):
        fragments = list(group)
        if is_text:
            add_text(add_run(parents[-1], formats[-1]), "".join(each.markup or each.text for each in fragments))
            continue
        for fragment in fragments:
            if isinstance(fragment.markup, list):
                for element, run in fragment.markup:
                    (parents[-1] if run is None else add_run(parents[-1], run)).append(element)
            elif fragment.role is Role.CLOSE:
                (formats if local_name(fragment.markup) == "r" else parents).pop()
            elif local_name(fragment.markup) == "r":
                formats.append(fragment.markup)
            else:
                parents[-1].append(fragment.markup)
                parents.append(_emptied(fragment.markup))
    paragraph.extend(list(paragraph.iterchildren(*_LAST)))


def add_run(parent: Element, like: Element) -> Element:
    run = etree.SubElement(parent, like.tag, like.attrib)
    if (properties := properties_of(like)) is not None:
        run.append(deepcopy(properties))
    return run


def add_text(run: Element, text: str) -> None:
    element = etree.SubElement(run, sibling_tag(run, "t"))
    element.text = text
    if "drawingml" not in run.tag:  # which always keeps its spaces, and allows no attribute to say so
        element.set(XML_SPACE, "preserve")


def child_in_order(parent: Element, name: str, later_names: str) -> Element:
    """The child of that name. A new one goes before those that the schema puts later, and before any extension."""
    tag, later = sibling_tag(parent, name), later_names.split()
    if (child := parent.find(tag)) is None:
        parent.append(child := parent.makeelement(tag))
        for other in parent.iterchildren(etree.Element):
            if local_name(other) in later or (sibling_tag(other, name) != tag and local_name(parent) == "rPr"):
                other.addprevious(child)
                break
    return child


def sibling_tag(element: Element, name: str) -> str:
    """A name in the element's own namespace, which differs between Strict and Transitional files."""
    return element.tag[: element.tag.find("}") + 1] + name


def attribute(element: Element | None, name: str) -> str:
    """Word puts attributes in its namespace; the others put them in none."""
    return "" if element is None else element.get(sibling_tag(element, name)) or element.get(name, "")


def properties_of(element: Element) -> Element | None:
    first = next(element.iterchildren(etree.Element), None)
    return first if first is not None and local_name(first).endswith("Pr") else None


def _holder(container: Element) -> Element:
    return next(container.iterchildren("{*}sdtContent"), container)


def _children(element: Element) -> list[Element]:
    return [child for child in element if not local_name(child).endswith("Pr")]


def _emptied(container: Element) -> Element:
    holder = _holder(container)
    for child in _children(holder):
        holder.remove(child)
    return holder


def _look(run: Element) -> Look:
    """What a reader sees of a run's format."""
    look: list[object] = []
    properties = properties_of(run)
    for setting in () if properties is None else properties.iter(etree.Element):
        values = sorted(item for item in setting.items() if item[0].rpartition("}")[2] not in _INVISIBLE)
        if setting is properties:
            look += values
        elif local_name(setting) not in _INVISIBLE and (values or not setting.attrib):
            look.append((setting.tag, *values))
    return tuple(look)


def _formatted(fragments: Passage, run: Element) -> Passage:
    name, properties = "format", properties_of(run)
    if properties is not None:
        shift = attribute(properties.find("{*}vertAlign"), "val") or properties.get("baseline", "")
        if properties.find("{*}hlinkClick") is not None:
            name = LINK
        elif shift not in ("", "baseline", "0", "0%"):
            name = LOWERED if shift.startswith(("sub", "-")) else RAISED
    return [Fragment(Role.OPEN, run, name=name), *fragments, Fragment(Role.CLOSE, run, name=name)]
