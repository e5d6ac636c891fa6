"""XLIFF 1.2 and 2.0: empty targets are filled and marked for review."""

import gettext
import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from lxml import etree

from tolka.documents.messages import message_escape, message_pieces, needs_relabelling
from tolka.documents.passage import Document, Passage, Piece, Refused, Role
from tolka.documents.plurals import rule_of, singular_form
from tolka.documents.xml import XML_SPACE, Element, local_name, parse_xml, write_xml

_XML_LANG = XML_SPACE.replace("space", "lang")
_SDL_SEGMENT = "{http://sdl.com/FileTypes/SdlXliff/1.0}seg"
_ROLES = {
    **dict.fromkeys(["bpt", "bx", "sc", "sm"], Role.OPEN),
    **dict.fromkeys(["ept", "ex", "ec", "em"], Role.CLOSE),
    **dict.fromkeys(["it", ""], Role.MARK),
}


def read(path: Path, target_language: str | None) -> Document:
    root = parse_xml(path.read_bytes())
    version = root.get("version", "")
    if local_name(root) != "xliff" or version[:2] not in ("1.", "2."):
        raise Refused('expected <xliff version="1.2"> or version="2.0". Export it again as XLIFF', root.sourceline)
    is_2 = version.startswith("2")
    slots: list[tuple[Element, Passage]] = []
    for scope in [root] if is_2 else root.iterchildren("{*}file"):
        meant: dict[Element, Element] = {}
        for group in scope.findall(".//{*}group[@restype='x-gettext-plurals']"):
            meant |= _fit_plurals(group, target_language or scope.get("target-language"))
        units = list(scope.iter("{*}segment" if is_2 else "{*}trans-unit"))
        has_translations = any(map(_is_translated, filter(_is_translatable, units)))
        found = [slot for unit in units if _is_translatable(unit) for slot in _open_slots(unit, is_2)]
        attribute = "trgLang" if is_2 else "target-language"
        if found and needs_relabelling(scope.get(attribute), target_language, has_translations):
            scope.set(attribute, str(target_language).replace("_", "-"))
            for target in (target for unit in units for target in unit.iterchildren("{*}target")):
                if target.get(_XML_LANG):
                    target.set(_XML_LANG, scope.get(attribute))
        if found and is_2 and not scope.get(attribute):
            raise Refused("XLIFF 2 must name its target language. Give --to", root.sourceline)
        slots += [(slot, list(_pieces(meant.get(source, source)))) for slot, source in found]

    def save() -> bytes:
        for slot, passage in slots:
            _fill(slot, passage)
        return write_xml(root) + b"\n"

    return Document([passage for _, passage in slots], save)


def _fit_plurals(group: Element, language: str | None) -> dict[Element, Element]:
    """Give an untranslated group one unit for each of the language's forms, and each source the one that it means."""
    units, rule = group.findall("{*}trans-unit"), rule_of(language.replace("-", "_")) if language else None
    if not rule or len(units) < 2 or any(map(_is_translated, units)) or not all(map(_is_translatable, units)):
        return {}
    count, (singular, plural) = rule[0], (unit.find("{*}source") for unit in units[:2])
    for unit in units[count:]:
        unit.set("translate", "no")
    for form in range(len(units), count):
        units[-1].addnext(added := deepcopy(units[-1]))
        added.set("id", re.sub(r"(\[\d+\])?$", f"[{form}]", added.get("id", ""), count=1))
        units.append(added)
    one = singular_form(_text(singular), count, gettext.c2py(rule[1]))
    return {unit.find("{*}source"): singular if form == one else plural for form, unit in enumerate(units)}


def _is_translatable(unit: Element) -> bool:
    choice = next(filter(None, (element.get("translate") for element in (unit, *unit.iterancestors()))), "yes")
    return choice != "no" and unit.get("approved") != "yes" and unit.get("state") not in ("reviewed", "final")


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _is_translated(unit: Element) -> bool:
    source, target = unit.find("{*}source"), unit.find("{*}target")
    if source is None:
        raise Refused(f"this <{local_name(unit)}> has no <source>. Add one", unit.sourceline)
    if target is None or not _text(target):
        return False
    # Many tools start a target as a copy of its source, and say so.
    is_waiting = (target.get("state") or unit.get("state")) in ("new", "needs-translation", "initial")
    return not (is_waiting and _text(target) == _text(source))


def _segments(element: Element | None) -> dict[str, Element]:
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _open_slots(unit: Element, is_2: bool) -> list[tuple[Element, Element]]:
    """Prepare the unit's target. Gives each element to fill, with the one to translate for it."""
    is_translated = _is_translated(unit)
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    originals = _segments(segmented)
    if not _text(source) or (is_translated and not (originals and _segments(target))):
        return []
    if target is None:
        before = source if segmented is None else segmented
        target = unit.makeelement(source.tag.removesuffix("source") + "target")
        if space := source.get(XML_SPACE):
            target.set(XML_SPACE, space)
        target.tail, before.tail = before.tail, unit.text
        before.addnext(target)
    if originals and not _segments(target):
        target.text, target[:] = segmented.text, deepcopy(segmented)[:]

    slots = [(target, source)]
    if originals:
        states = {state.get("id"): state for state in unit.iter(_SDL_SEGMENT)}
        empty = {
            key: mark
            for key, mark in _segments(target).items()
            if key in originals and not (is_translated and _text(mark))
            if key not in states or states[key].get("locked") != "true"
        }
        slots = [(mark, originals[key]) for key, mark in empty.items()]
        for key in empty.keys() & states.keys():
            states[key].attrib.update({"conf": "Draft", "origin": "mt"})  # Trados reads only its own marks
    if slots and is_2:
        unit.attrib.update({"state": "translated", "subState": "tolka:needs-review"})
    elif slots:
        target.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
    return slots


def _pieces(parent: Element) -> Iterator[Piece]:
    yield from message_pieces(parent.text or "")
    for child in parent:
        name = local_name(child)
        if name in ("g", "pc", "mrk") and child.get("translate") != "no" and child.get("mtype") != "protected":
            yield Piece(Role.OPEN, child, name=f"<{name}>")
            yield from _pieces(child)
            yield Piece(Role.CLOSE, child, name=f"<{name}>")
        elif name and child.get("canReorder", "yes") != "yes":
            yield Piece(Role.MARK, child)
        else:
            pair = (child.get("startRef") or child.get("rid") or child.get("id", "")) if name else ""
            yield Piece(_ROLES.get(name, Role.OBJECT), child, name=f"#{pair}")
        yield from message_pieces(child.tail or "")


def _fill(slot: Element, passage: Passage) -> None:
    slot.text, slot[:] = None, []
    escape = message_escape(passage)
    parent, last = slot, None
    for piece in passage:
        if piece.markup is None or isinstance(piece.markup, str):
            text = escape(piece.text) if piece.markup is None else piece.markup
            if last is None:
                parent.text = (parent.text or "") + text
            else:
                last.tail = (last.tail or "") + text
        elif not piece.name.startswith("<"):
            parent.append(last := deepcopy(piece.markup))
            last.tail = None
        elif piece.role is Role.OPEN:
            parent, last = etree.SubElement(parent, piece.markup.tag, piece.markup.attrib), None
        else:
            parent, last = parent.getparent(), parent
