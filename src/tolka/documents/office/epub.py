"""EPUB 2 and 3: the chapters in reading order, the tables of contents, and the book's title and description."""

from functools import partial

from tolka.documents.html import DECLARATION, Page, escape_text, html_passage
from tolka.documents.interface import Content, Request
from tolka.documents.office.package import Package
from tolka.documents.office.prose import Prose
from tolka.documents.passage import Passage, Refused, render
from tolka.documents.textfile import declared_encoding
from tolka.documents.xml import XML_LANG, Element
from tolka.text.decoding import decode_bytes

_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"


def read(request: Request) -> Content:
    package = Package(request.path)
    prose = Prose(package, request.target)
    listed = package.parsed("META-INF/container.xml").find(".//{*}rootfile")
    main = package.find("" if listed is None else listed.get("full-path", ""))
    if not main:
        raise package.refusal("its container names no book")
    book, encrypted = package.tree(main), _encrypted_parts(package)
    _read_metadata(prose, book)
    order = {entry.get("idref"): number for number, entry in enumerate(book.iter("{*}itemref"))}
    for item in sorted(book.iter("{*}item"), key=lambda item: order.get(item.get("id"), len(order))):
        part, kind = package.find(item.get("href", ""), main), item.get("media-type", "")
        if not part or part in prose.seen:
            continue
        prose.seen.add(part)
        if kind in ("application/xhtml+xml", "text/html"):
            if part in encrypted:
                raise Refused("its text is encrypted. Use a copy without copy protection")
            _read_chapter(prose, part, request)
        elif kind == "application/x-dtbncx+xml":
            _relabel(prose, package.tree(part))
            for label in package.tree(part).xpath("//*[local-name()='text' and local-name(..)!='docAuthor']"):
                prose.add_text(label, "contents", "item")
        elif item.get("id") in order:
            prose.left_out.append(f"{part}: a page that is not HTML")
    prose.on_turning(partial(_turn_pages, book))
    return prose.content()


def _encrypted_parts(package: Package) -> set[str | None]:
    listing = package.find("META-INF/encryption.xml")
    references = package.parsed(listing).iter("{*}CipherReference") if listing else ()
    return {package.find(reference.get("URI", "")) for reference in references}


def _read_metadata(prose: Prose, book: Element) -> None:
    for title in book.iter(f"{_DUBLIN_CORE}title"):
        prose.add_text(title, "title", "title")
    for description in book.iter(f"{_DUBLIN_CORE}description"):
        if "</" in (description.text or ""):  # shops and Calibre keep HTML here
            prose.add(html_passage(description.text), partial(_write_html, description), "description")
        else:
            prose.add_text(description, "description")
    if prose.writing and (language := next(book.iter(f"{_DUBLIN_CORE}language"), None)) is not None:
        language.text = prose.writing.tag
    _relabel(prose, book)


def _write_html(element: Element, passage: Passage) -> None:
    element.text = render(passage, escape_text)


def _relabel(prose: Prose, root: Element) -> None:
    if prose.writing and root.get(XML_LANG):
        root.set(XML_LANG, prose.writing.tag)


def _read_chapter(prose: Prose, part: str, request: Request) -> None:
    data = prose.package.data(part)
    markup = decode_bytes(data, f"{request.path}, {part}", request.encoding, declared_encoding(data, DECLARATION))
    try:
        page = Page(markup, request.target, request.source)
    except Refused as error:
        raise Refused(f"{part}, {error}") from error
    for unit in page.units:
        unit.place = f"{part.rpartition('/')[2]}, {unit.place}"
    prose.units += page.units
    prose.afterwards(lambda: prose.package.replace(part, page.write().encode()))


def _turn_pages(book: Element, is_right_to_left: bool) -> None:
    for spine in book.iter("{*}spine") if not book.get("version", "").startswith("2") else ():
        spine.set("page-progression-direction", "rtl" if is_right_to_left else "ltr")
