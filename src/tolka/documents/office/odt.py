"""OpenDocument text: the body with its notes and frames, and the headers and footers."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lxml import etree

from tolka.documents.interface import Content, Request
from tolka.documents.office.package import Package
from tolka.documents.office.prose import Prose
from tolka.documents.passage import LINK, LOWERED, RAISED, Fragment, Passage, Role, source_text
from tolka.documents.xml import Element, local_name, write_mixed

_OFFICE, _STYLE, _TEXT, _TABLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "text", "table")
)
_FORMAT = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_DIRECTION, _ALIGNMENT = f"{_STYLE}writing-mode", f"{_FORMAT}text-align"
_OPPOSITES = {"start": "end", "end": "start", "left": "right", "right": "left"}  # LibreOffice takes start for left
_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h", f"{_TEXT}index-title-template")
_CODE_STYLE = re.compile(r"Preformatted|Source_20_|Teletype|Code(?![a-z])")
_INVISIBLE = re.compile(r"rsid$|\}(?:language|country)")
_NUMBER_IN_CONTENTS = re.compile(r"\d[\d.]*+\s*+(?=\D)")
_KINDS = {"table-cell": "cell", "list-item": "item", "note-body": "note"}
_ROLES = {
    **dict.fromkeys(["annotation", "annotation-end", "bookmark", "reference-mark", "soft-page-break", ""], Role.MARK),
    **dict.fromkeys(["change", "change-start", "change-end", "alphabetical-index-mark", "toc-mark"], Role.MARK),
    "tab": Role.BARRIER,
    "line-break": Role.BREAK,
}


class _Style(NamedTuple):
    look: tuple[object, ...]  # empty if it changes nothing that a reader sees
    is_code: bool
    name: str = "span"  # of its fragments


def read(request: Request) -> Content:
    package = Package(request.path)
    manifest = package.find("META-INF/manifest.xml")
    if manifest and package.parsed(manifest).find(".//{*}encryption-data") is not None:
        raise package.refusal("it is encrypted", ", without a password")
    roots = [package.tree("content.xml"), *([package.tree("styles.xml")] if package.find("styles.xml") else [])]
    if roots[0].find(f"{_OFFICE}body/{_OFFICE}text") is None:
        raise package.refusal("it holds another kind of document")
    prose = Prose(package, request.target)
    for root, name in zip(roots, ("paragraph", "header or footer"), strict=False):
        styles = {style.get(f"{_STYLE}name"): _style(style) for style in root.iter(f"{_STYLE}style")}
        for number, paragraph in enumerate(root.iter(*_PARAGRAPHS), 1):
            if not _style_of(paragraph, styles).is_code and not any(map(_is_kept, paragraph.iterancestors())):
                kind = "heading" if local_name(paragraph) == "h" else _KINDS.get(local_name(paragraph.getparent()))
                passage, place = _passage(paragraph, styles), f"{name} {number}"
                prose.add(passage, partial(write_mixed, paragraph), place, kind or "paragraph")
        for description in root.iterfind(".//{*}frame/*"):
            if local_name(description) in ("title", "desc"):
                prose.add_text(description, "pictures")
            elif local_name(description) in ("object", "object-ole"):
                prose.left_out.append("frames: an embedded chart, formula or file")
    prose.afterwards(partial(_refresh_references, roots, _marked_texts(roots[0])))
    prose.on_turning(partial(_turn, roots))
    return prose.content()


def _is_kept(element: Element) -> bool:
    """Comments, deleted text, and cells that show a number or a formula's result."""
    if element.tag == f"{_TABLE}table-cell":
        return element.get(f"{_OFFICE}value-type", "string") != "string" or f"{_TABLE}formula" in element.attrib
    return local_name(element) in ("annotation", "tracked-changes")


def _style(style: Element) -> _Style:
    name, parent = style.get(f"{_STYLE}name", ""), style.get(f"{_STYLE}parent-style-name", "")
    settings = {key: value for child in style.iterchildren(etree.Element) for key, value in child.items()}
    look = sorted(setting for setting in settings.items() if not _INVISIBLE.search(setting[0]))
    is_code = bool(_CODE_STYLE.search(f"{name} {parent}")) or settings.get(f"{_FORMAT}language") == "zxx"
    shift = settings.get(f"{_STYLE}text-position", "0").partition(" ")[0].rstrip("%")
    script = "span" if shift == "0" else LOWERED if shift.startswith(("sub", "-")) else RAISED
    is_automatic = local_name(style.getparent()) == "automatic-styles"
    return _Style((*look, *filter(None, [parent if is_automatic else name])), is_code, script)


def _style_of(element: Element, styles: dict[str, _Style]) -> _Style:
    name = element.get(f"{_TEXT}style-name", "")
    return styles.get(name) or _Style((name,) if name else (), bool(_CODE_STYLE.search(name)))


def _passage(paragraph: Element, styles: dict[str, _Style]) -> Passage:
    """LibreOffice splits spans by editing session, even within a word. Those that look alike are joined."""

    def look(fragment: Fragment) -> object:
        is_span = fragment.name in ("span", RAISED, LOWERED) and local_name(fragment.markup) == "span"
        return _style_of(fragment.markup, styles).look if is_span else fragment

    passage: Passage = []
    for fragment in _fragments(paragraph, styles):
        if (
            passage
            and (passage[-1].role, fragment.role) == (Role.CLOSE, Role.OPEN)
            and look(passage[-1]) == look(fragment)
        ):
            passage.pop()
        else:
            passage.append(fragment)
    if next(paragraph.iterancestors(f"{_TEXT}index-body"), None) is not None:
        _part_number(passage)
    return passage


def _part_number(entry: Passage) -> None:
    """Without its number, an entry in a table of contents reads like its heading, and gets the same translation."""
    first = next((index for index, fragment in enumerate(entry) if fragment.text), None)
    if (
        first is not None
        and isinstance(text := entry[first].markup, str)
        and (number := _NUMBER_IN_CONTENTS.match(text))
    ):
        entry[first : first + 1] = Fragment(Role.BARRIER, number[0]), source_text(text[number.end() :])


def _fragments(parent: Element, styles: dict[str, _Style]) -> Iterator[Fragment]:
    if parent.text:
        yield source_text(parent.text)
    for child in parent:
        name, style = local_name(child), _style_of(child, styles)
        if name == "span" and not style.look and not style.is_code:
            yield from _fragments(child, styles)
        elif name in ("span", "a", "meta") and child.tag.startswith(_TEXT) and not style.is_code:
            pair = LINK if name == "a" else style.name
            yield Fragment(Role.OPEN, child, name=pair)
            yield from _fragments(child, styles)
            yield Fragment(Role.CLOSE, child, name=pair)
        elif name == "s":  # several spaces in a row are layout
            yield (
                Fragment(Role.TEXT, [child], " ")
                if child.get(f"{_TEXT}c", "1") == "1"
                else Fragment(Role.BARRIER, [child])
            )
        elif name.endswith(("mark-start", "mark-end")):
            role = Role.OPEN if name.endswith("start") else Role.CLOSE
            yield Fragment(role, [child], name=f"#{child.get(f'{_TEXT}name') or child.get(f'{_TEXT}id')}")
        else:
            floats = name and child.get(f"{_TEXT}anchor-type", "as-char") != "as-char"
            yield Fragment(Role.MARK if floats else _ROLES.get(name, Role.OBJECT), [child])
        if child.tail:
            yield source_text(child.tail)


def _marked_texts(root: Element) -> dict[str, str]:
    """The text of each bookmark and reference mark that lies within a paragraph."""
    texts = {}
    for paragraph in root.iter(*_PARAGRAPHS):
        parts: list[str] = []
        starts: dict[str, int] = {}
        for fragment in _fragments(paragraph, {}) if len(paragraph) else ():
            if fragment.name.startswith("#") and fragment.role is Role.OPEN:
                starts[fragment.name] = len(parts)
            elif fragment.name in starts and len(parts) - starts[fragment.name] < 100:
                texts[fragment.name[1:]] = "".join(parts[starts[fragment.name] :])
            parts.append((fragment.markup[0].text or "") if fragment.role is Role.OBJECT else fragment.text)
    return texts


def _refresh_references(roots: list[Element], before: dict[str, str]) -> None:
    after = _marked_texts(roots[0])
    for reference in (each for root in roots for each in root.iter(f"{_TEXT}bookmark-ref", f"{_TEXT}reference-ref")):
        name = reference.get(f"{_TEXT}ref-name", "")
        if reference.get(f"{_TEXT}reference-format") == "text" and after.get(name) not in (None, "", before.get(name)):
            reference.text = after[name]


def _turn(roots: list[Element], is_right_to_left: bool) -> None:
    new, old = ("rl-tb", "lr-tb") if is_right_to_left else ("lr-tb", "rl-tb")
    for root in roots:
        for default in root.iterfind(f".//{_STYLE}default-style/{_STYLE}paragraph-properties"):
            default.attrib.update({_DIRECTION: old, _ALIGNMENT: default.get(_ALIGNMENT, "start")})
        for properties in root.iter("{*}page-layout-properties", "{*}paragraph-properties", "{*}table-properties"):
            if local_name(properties) == "page-layout-properties" or properties.get(_DIRECTION) == old:
                properties.set(_DIRECTION, new)
            if opposite := _OPPOSITES.get(properties.get(_ALIGNMENT, "")):
                properties.set(_ALIGNMENT, opposite)
        # Right-to-left scripts have a size, a weight and a slant of their own.
        for properties in root.iter(f"{_STYLE}text-properties"):
            for name in ("font-size", "font-weight", "font-style"):
                plain, complex = f"{_FORMAT}{name}", f"{_STYLE}{name}-complex"
                if value := properties.get(plain if is_right_to_left else complex):
                    properties.set(complex if is_right_to_left else plain, value)
