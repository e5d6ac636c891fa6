"""DrawingML: the text of slides, and of the shapes, charts and diagrams in any Office file."""

from collections.abc import Iterator
from functools import partial

from tolka.documents.office.prose import Prose, line_fragments
from tolka.documents.office.runs import atoms_of, rebuild, sibling_tag, with_formats
from tolka.documents.passage import Fragment, Passage, Role
from tolka.documents.xml import Element, local_name
from tolka.text.scripts import LETTER

_NAMESPACES = ("http://schemas.openxmlformats.org/drawingml/2006/main", "http://purl.oclc.org/ooxml/drawingml/main")
_PARAGRAPHS = [f"{{{namespace}}}p" for namespace in _NAMESPACES]
_GRAPHICS = ("drawing", "chart", "chartEx", "chartUserShapes", "diagramData", "diagramDrawing")
_PARAGRAPH_STYLES = ["{*}pPr", *(f"{{*}}lvl{level}pPr" for level in range(1, 10))]


def read_shapes(prose: Prose, root: Element, place: str, kind: str = "paragraph") -> None:
    """The paragraphs below `root`, and the descriptions of pictures."""
    for element in root.iter(*_PARAGRAPHS, "{*}cNvPr", "{*}docPr"):
        if local_name(element) == "p":
            is_cell = next(element.iterancestors("{*}tc"), None) is not None
            passage = with_formats(_fragments(element))
            prose.add(passage, partial(_rebuild, prose, element), place, "cell" if is_cell else kind)
        else:
            prose.add_attribute(element, "title", place)
            prose.add_attribute(element, "descr", place)


def read_graphics(prose: Prose, part: str, place: str, holds_data: bool = False) -> None:
    """The charts, diagrams and drawings that a part shows. A workbook holds its charts' data in its own cells."""
    package, waiting = prose.package, [part]
    if package.related(part, "oleObject", "package", "aFChunk"):
        prose.left_out.append(f"{place}: an embedded file")
    while waiting:
        for graphic in package.related(waiting.pop(), *_GRAPHICS):
            if graphic not in prose.seen:
                prose.seen.add(graphic)
                waiting.append(graphic)
                root = package.tree(graphic)
                read_shapes(prose, root, place)
                labels = root.iter("{*}strCache", "{*}multiLvlStrCache", "{*}strDim")
                if not holds_data and any(LETTER.search("".join(each.itertext())) for each in labels):
                    prose.left_out.append(f"{place}: the labels in a chart's data")


def turn_shapes(roots: list[Element], is_right_to_left: bool) -> None:
    for root in roots:
        for paragraph in root.iter(*_PARAGRAPHS):
            if paragraph.find("{*}pPr") is None:
                paragraph.insert(0, paragraph.makeelement(sibling_tag(paragraph, "pPr")))
        for style in root.iter(*_PARAGRAPH_STYLES):
            style.set("rtl", str(int(is_right_to_left)))
            if style.get("algn") in ("l", "r"):
                style.set("algn", "r" if style.get("algn") == "l" else "l")


def _fragments(paragraph: Element) -> Iterator[tuple[Fragment, Element | None]]:
    for atom in atoms_of(paragraph):
        name = local_name(atom.element)
        if name == "t":
            yield from ((fragment, atom.run) for fragment in line_fragments(atom.element.text or ""))
        else:
            yield Fragment(Role.BREAK if name == "br" else Role.OBJECT if name else Role.MARK, [atom]), None


def _rebuild(prose: Prose, paragraph: Element, passage: Passage) -> None:
    rebuild(paragraph, passage)
    for properties in paragraph.iterfind("{*}r/{*}rPr"):
        properties.attrib.pop("err", None)  # the old wording was misspelt
        if prose.writing:
            properties.set("lang", prose.writing.regional_tag)
