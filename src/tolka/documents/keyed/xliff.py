"""XLIFF 1.2 and 2. A new translation is marked for review, unless it is a memory's very words."""

import gettext
import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from tolka.corpus.xliff import State, state_of
from tolka.documents.interface import Request
from tolka.documents.keyed.catalogue import Catalogue, Choice, Entry, Standing, message_unit, needs_relabelling
from tolka.documents.keyed.plurals import Form, form, gettext_rule
from tolka.documents.keyed.xliff_slots import Slot, slots_of
from tolka.documents.passage import Refused
from tolka.documents.xml import XML_LANG, Element, local_name, parse_xml, write_xml
from tolka.errors import Unreadable
from tolka.translation.message import Syntax


def read(request: Request) -> Catalogue:
    root = _root(request.path)
    earlier = _earlier_root(request.existing, root) if request.existing else None
    meant: dict[Element, tuple[Element, Form]] = {}
    for group in root.findall(".//{*}group[@restype='x-gettext-plurals']"):
        declared = next((each.get("target-language") for each in group.iterancestors("{*}file")), None)
        meant |= _fit_plurals(group, request.target or declared)
    slots, held = slots_of(root), {} if earlier is None else slots_of(earlier)
    matches = _matches(slots, held)

    entries: dict[str, Entry] = {}
    for key, slot in slots.items():
        if slot.is_open:
            source, plural = meant.get(slot.unit, (slot.source, None))
            unit = message_unit(slot.passage(source), key, Syntax.MESSAGE, plural.number if plural else None)
            wording = matches[key].wording() if key in matches else None
            if wording and matches[key].signature != slot.signature:
                wording = wording._replace(standing=Standing.STALE)
            entries[key] = Entry(key, unit, wording, slot.wording())
    claimed = set(matches.values())
    orphans = {key: slot.wording() for key, slot in held.items() if slot not in claimed}
    if earlier is not None:
        for scope, attribute in _scopes(earlier):
            needs_relabelling(scope.get(attribute), request.target, _has_translations(scope), str(request.existing))
    if any(entry.choice is not Choice.GIVEN for entry in entries.values()):
        _label(root, request.target or _language(earlier))

    def write(dropped: set[str]) -> bytes:
        for key, slot in slots.items():
            entry = entries.get(key)
            if key in matches:
                slot.take_notes(matches[key])
            if entry and entry.is_new:
                slot.fill(entry)
            elif key in matches and (entry.choice is Choice.HELD if entry else matches[key].is_like(slot)):
                slot.take_target(matches[key])
        return write_xml(root) + b"\n"

    return Catalogue(list(entries.values()), orphans, write)


def _root(path: Path) -> Element:
    root = parse_xml(path.read_bytes())
    if local_name(root) != "xliff" or root.get("version", "")[:2] not in ("1.", "2."):
        raise Refused('expected <xliff version="1.2"> or version="2.0". Export it again as XLIFF', root.sourceline)
    return root


def _earlier_root(path: Path, like: Element) -> Element:
    try:
        root = _root(path)
        if root.get("version")[0] != like.get("version")[0]:
            raise Refused(f"XLIFF {root.get('version')} cannot be merged with {like.get('version')}. Convert it")
    except Refused as error:
        raise Unreadable(f"{path}: {error}") from error
    return root


def _matches(slots: dict[str, Slot], held: dict[str, Slot]) -> dict[str, Slot]:
    """Each slot's counterpart in the earlier output: by its id or, since tools renumber ids, by its source."""
    matches = {key: held[key] for key, slot in slots.items() if key in held and held[key].is_like(slot)}
    free: dict[str, list[Slot]] = {}
    for key, slot in reversed(held.items()):
        if key not in matches:
            free.setdefault(slot.signature, []).append(slot)
    for key, slot in slots.items():
        if key not in matches and free.get(slot.signature):
            matches[key] = free[slot.signature].pop()
    claimed = set(matches.values())
    return {key: held[key] for key in slots if key in held and held[key] not in claimed} | matches


def _scopes(root: Element) -> Iterator[tuple[Element, str]]:
    """The elements that name a target language, with the attribute for it."""
    if root.get("version").startswith("2"):
        yield root, "trgLang"
    else:
        yield from ((file, "target-language") for file in root.iterchildren("{*}file"))


def _language(root: Element | None) -> str | None:
    return None if root is None else next((scope.get(attribute) for scope, attribute in _scopes(root)), None)


def _has_translations(scope: Element) -> bool:
    return any(state_of(unit).translates_its_source for unit in scope.iter("{*}trans-unit", "{*}segment"))


def _label(root: Element, language: str | None) -> None:
    for scope, attribute in _scopes(root):
        if needs_relabelling(scope.get(attribute), language, _has_translations(scope)):
            scope.set(attribute, str(language).replace("_", "-"))
            for target in scope.iter("{*}target"):
                if target.get(XML_LANG) and local_name(target.getparent()) != "alt-trans":
                    target.set(XML_LANG, scope.get(attribute))
        if attribute == "trgLang" and not scope.get(attribute):
            raise Refused("XLIFF 2 must name its target language. Give --to", root.sourceline)


def _fit_plurals(group: Element, language: str | None) -> dict[Element, tuple[Element, Form]]:
    """Give an untranslated group one unit for each of the language's forms, and each the source that it means."""
    units, rule = group.findall("{*}trans-unit"), gettext_rule(language or "")
    sources = [unit.find("{*}source") for unit in units[:2]]
    if not rule or len(units) < 2 or None in sources or any(state_of(unit) is not State.WAITING for unit in units):
        return {}
    for unit in units[rule[0] :]:
        unit.set("translate", "no")
    for index in range(len(units), rule[0]):
        units[-1].addnext(added := deepcopy(units[-1]))
        added.set("id", re.sub(r"(\[\d+\])?$", f"[{index}]", added.get("id", ""), count=1))
        units.append(added)
    form_of, singular = gettext.c2py(rule[1]), "".join(sources[0].itertext())
    forms = [form(index, form_of, singular) for index in range(rule[0])]
    return {unit: (sources[not each.is_singular], each) for unit, each in zip(units, forms, strict=False)}
