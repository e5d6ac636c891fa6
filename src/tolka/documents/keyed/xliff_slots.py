"""The places for translations in XLIFF: a unit of version 1.2, a segment marked in one, or a segment of version 2."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property

from lxml import etree

from tolka.corpus.xliff import NEEDS_REVIEW, SDL_SEGMENT, State, marked_segments, state_of
from tolka.documents.keyed.catalogue import Entry, Standing, Wording
from tolka.documents.passage import Fragment, Passage, Refused, Role, plain_text, source_text
from tolka.documents.xml import XML_SPACE, Element, local_name, write_mixed

_ROLES = {
    **dict.fromkeys(["bpt", "bx", "sc", "sm"], Role.OPEN),
    **dict.fromkeys(["ept", "ex", "ec", "em"], Role.CLOSE),
    **dict.fromkeys(["it", ""], Role.MARK),
}
_STANDINGS = {State.WAITING: Standing.STALE, State.FUZZY: Standing.STALE, State.DRAFT: Standing.DRAFT}
_STATE_ATTRIBUTES = ("approved", "state", "subState")


class Slot:
    def __init__(self, unit: Element, source: Element, mid: str | None = None) -> None:
        self.unit, self.source, self.mid = unit, source, mid
        self.state = state_of(unit, mid)

    @property
    def target(self) -> Element | None:
        target = self.unit.find("{*}target")
        return target if self.mid is None else marked_segments(target).get(self.mid)

    @property
    def _trados(self) -> Element | None:
        segments = () if self.mid is None else self.unit.iter(SDL_SEGMENT)
        return next((each for each in segments if each.get("id") == self.mid), None)

    @cached_property
    def signature(self) -> str:
        """What must be the same for a translation to carry over: the words, and the ids of the codes among them."""
        codes = [(local_name(code), code.get("id")) for code in self.source.iterdescendants(etree.Element)]
        return repr((" ".join(plain_text(self.passage(self.source)).split()), codes, self.mid is None))

    def is_like(self, other: "Slot") -> bool:
        return self.signature == other.signature

    @property
    def is_open(self) -> bool:
        """Whether it may be translated."""
        if self._trados is not None and self._trados.get("locked") == "true":
            return False
        if self.state is State.APPROVED and not self.wording().text:
            return False
        return any(
            fragment.role is not Role.BARRIER and fragment.text.strip() for fragment in self.passage(self.source)
        )

    def passage(self, element: Element) -> Passage:
        return list(_fragments(element, self.state is not State.EXCLUDED))

    def wording(self) -> Wording:
        source = plain_text(self.passage(self.source))
        text = "" if self.target is None else plain_text(self.passage(self.target))
        is_copy = self.state in (State.WAITING, State.EXCLUDED) and text.strip() == source.strip()
        standing = _STANDINGS.get(self.state, Standing.CONFIRMED)
        if self.state is State.EXCLUDED and self.unit.get("subState") == NEEDS_REVIEW:
            standing = Standing.DRAFT
        return Wording("" if is_copy or not text.strip() else text, standing, source)

    def fill(self, entry: Entry) -> None:
        write_mixed(self._made_target(), [copy for fragment in entry.unit.passage for copy in _copies(fragment)])
        target = self.unit.find("{*}target")
        self.unit.attrib.pop("approved", None)
        if local_name(self.unit) == "segment":
            self.unit.set("state", "translated")
            self.unit.set("subState", NEEDS_REVIEW if entry.needs_review else "tolka:exact-match")
        elif entry.needs_review:
            qualifier = "leveraged-tm" if entry.is_remembered else "mt-suggestion"
            target.attrib.update({"state": "needs-review-translation", "state-qualifier": qualifier})
        elif self.mid is None or not target.get("state", "").startswith("needs-review"):
            target.attrib.update({"state": "translated", "state-qualifier": "exact-match"})
        if self._trados is not None:  # Trados reads only its own marks
            self._trados.attrib.pop("percent", None)
            marks = {"conf": "Draft", "origin": "mt"} if entry.needs_review else {"conf": "Translated", "origin": "tm"}
            self._trados.attrib.update(marks)

    def take_target(self, earlier: "Slot") -> None:
        """Take over an earlier output's translation, with its marks."""
        if earlier.target is None:
            return
        target = self._made_target()
        target.text, target[:] = earlier.target.text, deepcopy(earlier.target)[:]
        _copy_attributes(earlier.unit.find("{*}target"), self.unit.find("{*}target"))
        for name in _STATE_ATTRIBUTES:
            if name in earlier.unit.attrib:
                self.unit.set(name, earlier.unit.get(name))
            else:
                self.unit.attrib.pop(name, None)
        if self._trados is not None and earlier._trados is not None:
            _copy_attributes(earlier._trados, self._trados)
            self._trados.set("id", self.mid)

    def take_notes(self, earlier: "Slot") -> None:
        """Keep what a translator has noted in the earlier output."""
        is_2 = local_name(self.unit) == "segment"
        own, other = (slot.unit.getparent() if is_2 else slot.unit for slot in (self, earlier))
        known = {"".join(note.itertext()) for note in own.iter("{*}note")}
        for note in other.iter("{*}note"):
            if "".join(note.itertext()) not in known:
                if is_2 and own.find("{*}notes") is None:
                    first = next(own.iterchildren("{*}originalData", "{*}ignorable", "{*}segment"))
                    first.addprevious(own.makeelement(note.getparent().tag))
                (own.find("{*}notes") if is_2 else own).append(deepcopy(note))

    def _made_target(self) -> Element:
        source, segmented, target = (self.unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
        if target is None:
            before = source if segmented is None else segmented
            target = self.unit.makeelement(source.tag.removesuffix("source") + "target")
            if space := source.get(XML_SPACE):
                target.set(XML_SPACE, space)
            target.tail, before.tail = before.tail, self.unit.text
            before.addnext(target)
        if self.mid is not None and not marked_segments(target):
            target.text, target[:] = segmented.text, deepcopy(segmented)[:]
        return self.target


def slots_of(root: Element) -> dict[str, Slot]:
    """By a key that stays when other units come and go."""
    slots: dict[str, Slot] = {}
    seen = Counter[str]()
    files = root.findall("{*}file")
    for file in files:
        prefix = f"{file.get('original') or file.get('id')}/" if len(files) > 1 else ""
        for unit in file.iter("{*}trans-unit", "{*}segment"):
            owner = unit.getparent() if local_name(unit) == "segment" else unit
            for slot in _slots(unit):
                key = prefix + owner.get("id", "") + (f"/{slot.mid}" if slot.mid else "")
                seen[key] += 1
                slots[key if seen[key] == 1 else f"{key}#{seen[key]}"] = slot
    return slots


def _slots(unit: Element) -> list[Slot]:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    if source is None:
        raise Refused(f"this <{local_name(unit)}> has no <source>. Add one", unit.sourceline)
    segments, translated = marked_segments(unit.find("{*}seg-source")), marked_segments(target)
    if not segments or (not translated and state_of(unit) is not State.WAITING):
        return [Slot(unit, source)]
    return [Slot(unit, mark, mid) for mid, mark in segments.items() if not translated or mid in translated]


def _copy_attributes(source: Element, target: Element) -> None:
    target.attrib.clear()
    target.attrib.update(source.attrib)


def _fragments(parent: Element, is_open: bool) -> Iterator[Fragment]:
    """Where the text is not open to translation, all but what is marked translate="yes" is a barrier."""
    yield from _text(parent.text, is_open)
    children, opener = iter(parent), None  # an <sm> that opens the text up to its <em>
    for child in children:
        name = local_name(child)
        says = child.get("translate") if name else None
        if opener is not None and _ends(child, opener):
            is_open, opener = False, None
        if name == "sm" and says == "no" and is_open:  # what lies between it and its <em> stays, as one object
            kept = [child]
            while not _ends(kept[-1], child) and (following := next(children, None)) is not None:
                kept.append(following)
            yield Fragment(Role.OBJECT, kept)
            child = kept[-1]
        elif name in ("g", "pc", "mrk") and says != "no" and child.get("mtype") != "protected":
            yield Fragment(Role.OPEN, child, name=f"<{name}>")
            yield from _fragments(child, is_open or says == "yes")
            yield Fragment(Role.CLOSE, child, name=f"<{name}>")
        else:
            yield _code(child, is_open)
        if name == "sm" and says == "yes" and not is_open:
            is_open, opener = True, child
        yield from _text(child.tail, is_open)


def _ends(element: Element, marker: Element) -> bool:
    return local_name(element) == "em" and element.get("startRef") == marker.get("id")


def _code(element: Element, is_open: bool) -> Fragment:
    name = local_name(element)
    if not is_open:
        return Fragment(Role.BARRIER, [element])
    if not name or element.get("canReorder", "yes") != "yes":
        return Fragment(Role.MARK, [element])
    pair = element.get("startRef") or element.get("rid") or element.get("id", "")
    return Fragment(_ROLES.get(name, Role.OBJECT), [element], name=f"#{pair}")


def _text(text: str | None, is_open: bool) -> Iterator[Fragment]:
    if text:
        yield source_text(text) if is_open else Fragment(Role.BARRIER, text)


def _copies(fragment: Fragment) -> Iterator[Fragment]:
    """The source keeps its codes, so the target gets copies of them, and of any text between them."""
    if not isinstance(fragment.markup, list):
        yield fragment
        return
    for element in fragment.markup:
        yield Fragment(Role.OBJECT, [deepcopy(element)])
        if element is not fragment.markup[-1]:
            yield source_text(element.tail or "")
