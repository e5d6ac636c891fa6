"""Word documents. Only paragraphs whose text changes are rebuilt; every other part is copied."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from tolka.documents.interface import Content, Request, Unit
from tolka.documents.passage import LINK, MAX_BYTES, Fragment, Passage, Refused, Role, is_changed
from tolka.documents.xml import XML_SPACE, Element, local_name, parse_xml, write_xml
from tolka.text.scripts import LETTER

_MAX_UNPACKED = 5 * MAX_BYTES
_PROSE_PART = re.compile(r"wordprocessingml\.(document\.main|header|footer|footnotes|endnotes)\+xml")
_CODE_STYLE = re.compile(r"(?i:verbatim|preformatted)|Code(?![a-z])|^code$")
_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo"}
_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen"}  # true only of the old wording
_ROLES = {
    **dict.fromkeys(["tab", "ptab", "fldChar", "instrText", "footnoteRef", "endnoteRef"], Role.BARRIER),
    **dict.fromkeys(["br", "cr"], Role.BREAK),
    **dict.fromkeys(["bookmarkStart", "commentRangeStart", "permStart"], Role.OPEN),
    **dict.fromkeys(["bookmarkEnd", "commentRangeEnd", "permEnd"], Role.CLOSE),
    **dict.fromkeys(["drawing", "pict", "object", "sym", "ruby", "oMath", "fldSimple", "t"], Role.OBJECT),
    **dict.fromkeys(["footnoteReference", "endnoteReference"], Role.OBJECT),
}
_FORMAT = "format"


class _Atom(NamedTuple):
    """One child of a run, or an element that stands beside the runs."""

    element: Element
    run: Element | None = None


def read(request: Request) -> Content:
    path = request.path
    entries = _unpack(path)
    contents = {entry.filename: data for entry, data in entries}
    parts = {}
    for declared in _parse_part(contents, "[Content_Types].xml"):
        name = declared.get("PartName", "").lstrip("/")
        if _PROSE_PART.search(declared.get("ContentType", "")) and name in contents:
            parts[name] = _parse_part(contents, name)
    if not any(local_name(root) == "document" for root in parts.values()):
        parts["word/document.xml"] = _parse_part(contents, "word/document.xml")
    paragraphs = [
        (paragraph, _content(paragraph))
        for root in parts.values()
        for paragraph in root.iter(_sibling_tag(root, "p"))
        if not _is_code(paragraph)
    ]

    def save() -> bytes:
        for paragraph, passage in paragraphs:
            if is_changed(passage):
                _rebuild(paragraph, passage)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for entry, data in entries:
                archive.writestr(entry, write_xml(parts[entry.filename]) if entry.filename in parts else data)
        return packed.getvalue()

    return Content([Unit(passage, "") for _, passage in paragraphs], save)


def _unpack(path: Path) -> list[tuple[zipfile.ZipInfo, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            markup = sum(entry.file_size for entry in entries if entry.filename.endswith(".xml"))
            if markup > MAX_BYTES or sum(entry.file_size for entry in entries) > _MAX_UNPACKED:
                limits = f"{MAX_BYTES // 10**6} MB of XML or {_MAX_UNPACKED // 10**6} MB in all"
                raise Refused(f"unpacks to more than the limit of {limits}. Split it")
            return [(entry, archive.open(entry).read(entry.file_size)) for entry in entries]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refused(f"not readable as DOCX: {error}. Save it again as .docx, without a password") from error


def _parse_part(contents: dict[str, bytes], name: str) -> Element:
    if name not in contents:
        raise Refused(f"not a Word document: it has no {name}. Save it again as .docx")
    try:
        return parse_xml(contents[name])
    except Refused as error:
        raise Refused(f"{name}, {error}") from error


def _sibling_tag(element: Element, name: str) -> str:
    """A name in the element's own namespace, which differs between Strict and Transitional files."""
    return element.tag[: element.tag.find("}") + 1] + name


def _attribute(element: Element, name: str) -> str:
    return element.get(_sibling_tag(element, name), "")


def _properties(element: Element) -> Element | None:
    return element[0] if len(element) and local_name(element[0]).endswith("Pr") else None


def _is_code(element: Element) -> bool:
    properties = _properties(element)
    styles = () if properties is None else properties.iterchildren("{*}pStyle", "{*}rStyle")
    return any(_CODE_STYLE.search(_attribute(style, "val")) for style in styles)


def _holder(container: Element) -> Element:
    return next(container.iterchildren("{*}sdtContent"), container)


def _children(element: Element) -> list[Element]:
    return [child for child in element if not local_name(child).endswith("Pr")]


def _look(run: Element) -> tuple[object, ...]:
    """What a reader sees of a run's format. Word also splits runs for spelling and for its editing history."""
    properties = _properties(run)
    settings = () if properties is None else properties.iterdescendants()
    return tuple((item.tag, *item.items()) for item in settings if local_name(item) not in ("lang", "noProof"))


def _content(container: Element) -> Passage:
    """The plainest format goes around the whole, and the others around their words."""
    atoms = [
        atom
        for child in _children(_holder(container))
        for atom in ([_Atom(part, child) for part in _children(child)] if local_name(child) == "r" else [_Atom(child)])
        if local_name(atom.element) not in _STALE
    ]
    spans = [
        (look, [fragment for fragment, _ in group])
        for look, group in groupby(_fragments(atoms), key=lambda pair: pair[1])  # pair[1] is None except for text
    ]
    letters: Counter[tuple[object, ...]] = Counter()
    for look, fragments in spans:
        if look is not None:
            letters[look] += sum(len(LETTER.findall(fragment.text)) for fragment in fragments)
    plainest = min(letters, key=lambda look: (not letters[look], len(look), -letters[look]), default=())
    passage: Passage = []
    for look, fragments in spans:
        passage += fragments if look in (None, plainest) else _formatted(fragments, fragments[0])
    return next((_formatted(passage, fragments[0]) for look, fragments in spans if look == plainest), passage)


def _formatted(fragments: Passage, like: Fragment) -> Passage:
    run = like.markup[0].run
    return [Fragment(Role.OPEN, run, name=_FORMAT), *fragments, Fragment(Role.CLOSE, run, name=_FORMAT)]


def _fragments(atoms: list[_Atom]) -> Iterator[tuple[Fragment, tuple[object, ...] | None]]:
    """Each fragment, with its look if it is text of this container's own."""
    fields, link_ends, index = _fields(atoms), set(), 0
    while index < len(atoms):
        (element, run), last = atoms[index], index
        name = local_name(element)
        if index in fields:
            separator, last = fields[index]
            instruction = "".join(atom.element.text or "" for atom in atoms[index:separator]).split()
            is_link = instruction[:1] == ["HYPERLINK"] and separator < last
            if is_link:
                link_ends.add(last)
                last = separator
            yield Fragment(Role.OPEN if is_link else Role.OBJECT, atoms[index : last + 1], name=LINK * is_link), None
        elif index in link_ends:
            yield Fragment(Role.CLOSE, [atoms[index]], name=LINK), None
        elif run is not None and name in ("t", "noBreakHyphen") and not _is_code(run):
            text = (element.text or "") if name == "t" else "\N{NON-BREAKING HYPHEN}"
            yield Fragment(Role.TEXT, [atoms[index]], text), _look(run)
        elif run is None and name in _CONTAINERS:
            name = LINK if name == "hyperlink" else name
            inside = [
                Fragment(Role.OPEN, element, name=name),
                *_content(element),
                Fragment(Role.CLOSE, element, name=name),
            ]
            yield from ((fragment, None) for fragment in inside)
        else:
            role = Role.MARK if element.find("{*}anchor") is not None else _ROLES.get(name, Role.MARK)
            pair = name[:4] + _attribute(element, "id") if role in (Role.OPEN, Role.CLOSE) else ""
            yield Fragment(role, [atoms[index]], name=pair), None
        index = last + 1


def _fields(atoms: list[_Atom]) -> dict[int, tuple[int, int]]:
    """For each field that both begins and ends here, where its instruction and its result end."""
    fields: dict[int, tuple[int, int]] = {}
    unended: list[list[int]] = []
    for index, (element, _) in enumerate(atoms):
        kind = _attribute(element, "fldCharType") if local_name(element) == "fldChar" else ""
        if kind == "begin":
            unended.append([index])
        elif kind and unended:
            unended[-1].append(index)
            if kind == "end":
                begin, separator, *_ = unended.pop()
                fields[begin] = separator, index
    return fields


def _rebuild(paragraph: Element, passage: Passage) -> None:
    parents, formats = [_emptied(paragraph)], [paragraph.makeelement(_sibling_tag(paragraph, "r"))]
    for fragment in passage:
        if fragment.markup is None:
            text = etree.SubElement(_add_run(parents[-1], formats[-1]), _sibling_tag(paragraph, "t"))
            text.text = fragment.text
            text.set(XML_SPACE, "preserve")
        elif isinstance(fragment.markup, list):
            for element, run in fragment.markup:
                (parents[-1] if run is None else _add_run(parents[-1], run)).append(element)
        elif fragment.role is Role.CLOSE:
            (formats if fragment.name == _FORMAT else parents).pop()
        elif fragment.name == _FORMAT:
            formats.append(fragment.markup)
        else:
            parents[-1].append(fragment.markup)
            parents.append(_emptied(fragment.markup))


def _emptied(container: Element) -> Element:
    holder = _holder(container)
    for child in _children(holder):
        holder.remove(child)
    return holder


def _add_run(parent: Element, like: Element) -> Element:
    run = etree.SubElement(parent, like.tag, like.attrib)
    if (properties := _properties(like)) is not None:
        run.append(deepcopy(properties))
    return run
