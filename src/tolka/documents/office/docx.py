"""Word documents. Only paragraphs whose text changes are rebuilt."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from tolka.documents.interface import Content, Request
from tolka.documents.office.docx_controls import Controls
from tolka.documents.office.docx_direction import carry_fonts, set_direction
from tolka.documents.office.docx_references import References
from tolka.documents.office.drawings import read_graphics, read_shapes
from tolka.documents.office.package import Package
from tolka.documents.office.prose import Prose
from tolka.documents.office.runs import Atom, atoms_of, attribute, properties_of, rebuild, sibling_tag, with_formats
from tolka.documents.passage import LINK, Fragment, Passage, Role, source_text
from tolka.documents.xml import Element, local_name

_OTHER_PROSE = re.compile(r"wordprocessingml\.(?:header|footer|footnotes|endnotes|document\.glossary)\+xml")
_CODE_STYLE = re.compile(r"(?i:verbatim|preformatted)|Code(?![a-z])|^code$")
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo"}
_FIELDS_OF_PROSE = (["HYPERLINK"], ["TOC"])
_ROLES = {
    **dict.fromkeys(["tab", "ptab", "fldChar", "instrText", "footnoteRef", "endnoteRef"], Role.BARRIER),
    **dict.fromkeys(["br", "cr"], Role.BREAK),
    **dict.fromkeys(["bookmarkStart", "commentRangeStart", "permStart"], Role.OPEN),
    **dict.fromkeys(["bookmarkEnd", "commentRangeEnd", "permEnd"], Role.CLOSE),
    **dict.fromkeys(["drawing", "pict", "object", "sym", "ruby", "oMath", "fldSimple", "t", "sdt"], Role.OBJECT),
    **dict.fromkeys(["footnoteReference", "endnoteReference"], Role.OBJECT),
}


def read(request: Request) -> Content:
    package = Package(request.path)
    prose, main = Prose(package, request.target), package.main_part("word/document.xml", "document")
    declared = package.parsed("[Content_Types].xml").iterchildren("{*}Override")
    others = [
        package.find(each.get("PartName", "")) for each in declared if _OTHER_PROSE.search(each.get("ContentType", ""))
    ]
    roots = {part: package.tree(part) for part in (main, *others) if part}
    controls = Controls(prose, main, list(roots.values()))
    references = References(prose, list(roots.values()), controls)
    styles = [package.tree(part) for part in package.related(main, "styles", "numbering")]
    kinds = {attribute(style, "styleId"): _kind_of(style) for root in styles for style in root.iter("{*}style")}
    paragraphs = []
    for part, root in roots.items():
        name = "" if part == main else part.rpartition("/")[2].removesuffix(".xml")
        for number, paragraph in enumerate(root.iter(sibling_tag(root, "p")), 1):
            if _is_code(paragraph):
                continue
            paragraphs.append(paragraph)
            if not controls.repeats_data(paragraph) and not references.repeats_heading(paragraph):
                place = f"{name}, paragraph {number}".lstrip(", ")
                kind = "note" if "notes" in name else _paragraph_kind(paragraph, kinds)
                prose.add(_content(paragraph, controls), partial(rebuild, paragraph), place, kind)
        read_shapes(prose, root, f"{name}, pictures".lstrip(", "))
        read_graphics(prose, part, name or "body")
    prose.on_turning(partial(carry_fonts, [*roots.values(), *styles]))
    if prose.writing and (prose.writing.is_right_to_left or prose.is_right_to_left()):
        prose.afterwards(partial(set_direction, [*roots.values(), *styles], paragraphs, prose.writing.is_right_to_left))
    return prose.content()


def _kind_of(style: Element) -> str:
    """Built-in styles have English names, whatever their ids."""
    name = attribute(style.find("{*}name"), "val").lower()
    return next(
        (
            kind
            for word, kind in [("title", "title"), ("heading", "heading"), ("list", "item")]
            if name.startswith(word)
        ),
        "",
    )


def _paragraph_kind(paragraph: Element, kinds: dict[str, str]) -> str:
    if kind := kinds.get(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")):
        return kind
    if local_name(paragraph.getparent()) == "tc":
        return "cell"
    return "paragraph" if paragraph.find("{*}pPr/{*}numPr") is None else "item"


def _is_code(element: Element) -> bool:
    properties = properties_of(element)
    styles = () if properties is None else properties.iterchildren("{*}pStyle", "{*}rStyle")
    return any(_CODE_STYLE.search(attribute(style, "val")) for style in styles)


def _content(container: Element, controls: Controls) -> Passage:
    return with_formats(_fragments(_with_nested_ends(atoms_of(container)), controls))


def _range_name(element: Element) -> str:
    return local_name(element)[:4] + attribute(element, "id")


def _with_nested_ends(atoms: list[Atom]) -> list[Atom]:
    """Bookmarks that end together may do so in any order. In this one they nest, and so can follow their words."""
    starts = {_range_name(atom.element): index for index, atom in enumerate(atoms) if _role(atom) is Role.OPEN}
    if len(starts) < 2:
        return atoms
    ordered: list[Atom] = []
    for are_ends, group in groupby(atoms, key=lambda atom: _role(atom) is Role.CLOSE):
        row = list(group)
        ordered += sorted(row, key=lambda atom: -starts.get(_range_name(atom.element), -1)) if are_ends else row
    return ordered


def _role(atom: Atom) -> Role:
    return _ROLES.get(local_name(atom.element), Role.MARK)


def _fragments(atoms: list[Atom], controls: Controls) -> Iterator[tuple[Fragment, Element | None]]:
    """Each fragment, with its run if it is text of this container's own."""
    fields, field_ends, index = _fields(atoms), set(), 0
    while index < len(atoms):
        (element, run), last = atoms[index], index
        name = local_name(element)
        if index in fields:
            separator, last = fields[index]
            instruction = "".join(atom.element.text or "" for atom in atoms[index:separator]).upper().split()
            if instruction[:1] in _FIELDS_OF_PROSE and separator < last:
                field_ends.add(last)
                last = separator
                yield Fragment(Role.OPEN, atoms[index : last + 1], name=LINK), None
            else:
                yield Fragment(Role.OBJECT, atoms[index : last + 1]), None
        elif index in field_ends:
            yield Fragment(Role.CLOSE, [atoms[index]], name=LINK), None
        elif run is not None and name in ("t", "noBreakHyphen") and not _is_code(run):
            if text := element.text if name == "t" else "\N{NON-BREAKING HYPHEN}":
                yield source_text(text), run
        elif run is None and _holds_prose(element) and not controls.repeats_data(element):
            name = LINK if name in ("hyperlink", "fldSimple") else name
            yield Fragment(Role.OPEN, element, name=name), None
            yield from ((fragment, None) for fragment in _content(element, controls))
            yield Fragment(Role.CLOSE, element, name=name), None
        else:
            role = Role.MARK if element.find("{*}anchor") is not None else _role(atoms[index])
            pair = _range_name(element) if role in (Role.OPEN, Role.CLOSE) else ""
            yield Fragment(role, [atoms[index]], name=pair), None
        index = last + 1


def _holds_prose(element: Element) -> bool:
    if local_name(element) == "fldSimple":
        return attribute(element, "instr").upper().split()[:1] in _FIELDS_OF_PROSE
    return local_name(element) in _CONTAINERS


def _fields(atoms: list[Atom]) -> dict[int, tuple[int, int]]:
    """For each field that both begins and ends here, where its instruction and its result end."""
    fields: dict[int, tuple[int, int]] = {}
    unended: list[list[int]] = []
    for index, (element, _) in enumerate(atoms):
        kind = attribute(element, "fldCharType") if local_name(element) == "fldChar" else ""
        if kind == "begin":
            unended.append([index])
        elif kind and unended:
            unended[-1].append(index)
            if kind == "end":
                begin, separator, *_ = unended.pop()
                fields[begin] = separator, index
    return fields
