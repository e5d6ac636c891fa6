"""PowerPoint: slides and their notes, in the order of the show."""

from functools import partial

from tolka.documents.interface import Content, Request
from tolka.documents.office.drawings import read_graphics, read_shapes, turn_shapes
from tolka.documents.office.package import Package
from tolka.documents.office.prose import Prose
from tolka.documents.xml import Element, local_name

_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame", "{*}cxnSp")


def read(request: Request) -> Content:
    package = Package(request.path)
    prose, main = Prose(package, request.target), package.main_part("ppt/presentation.xml", "presentation")
    listed = package.listed(main, "{*}sldId")
    parts = [main]
    for number, slide in enumerate(listed.values(), 1):
        parts += _read_part(prose, slide, f"slide {number}")
        for notes in package.related(slide, "notesSlide"):
            parts += _read_part(prose, notes, f"slide {number}, notes")
    for master in package.related(main, "slideMaster"):
        for part in (master, *package.related(master, "slideLayout")):
            parts += _read_part(prose, part, "slide master")
    prose.on_turning(partial(turn_shapes, [package.tree(part) for part in parts]))
    return prose.content()


def _read_part(prose: Prose, part: str, place: str) -> list[str]:
    """Gives the part, unless it has been read before."""
    if part in prose.seen:
        return []
    prose.seen.add(part)
    root = prose.package.tree(part)
    for shape in root.iter(*_SHAPES):
        role = _placeholder_role(shape)
        is_prompt = local_name(root) in ("sldMaster", "sldLayout") and role not in (None, "ftr", "hdr")
        if not is_prompt and next(shape.iterancestors(*_SHAPES), None) is None:
            kind = (
                "heading" if role in ("title", "ctrTitle") else "note" if local_name(root) == "notes" else "paragraph"
            )
            read_shapes(prose, shape, place, kind)
    read_graphics(prose, part, place)
    return [part]


def _placeholder_role(shape: Element) -> str | None:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.get("type", "body")
