"""Reading and writing XML."""

from typing import TypeAlias

from lxml import etree

from tolka.documents.passage import Passage, Refused, Role

Element: TypeAlias = etree._Element
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def parse_xml(data: bytes) -> Element:
    """Nothing outside the file is ever loaded, and libxml2 limits depth and the growth of entities."""
    parser = etree.XMLParser(resolve_entities="internal", load_dtd=False, no_network=True, strip_cdata=False)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        reason = error.msg.partition(", line ")[0].partition(", use XML_PARSE")[0].strip().rstrip(".")
        raise Refused(f"not readable as XML: {reason}. Correct it or export it again", error.lineno) from error


def write_xml(root: Element) -> bytes:
    tree = root.getroottree()
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=tree.docinfo.standalone or None)


def local_name(element: Element) -> str:
    """The name without its namespace; empty for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def write_mixed(element: Element, passage: Passage) -> None:
    """Replace an element's text and children.

    A fragment's markup is text, a list of elements to move in whole, or an element that it opens or closes.
    """
    element.text, element[:] = None, []
    parent, last = element, None
    for fragment in passage:
        if isinstance(fragment.markup, str | None):
            text = fragment.markup or fragment.text
            if last is None:
                parent.text = (parent.text or "") + text
            else:
                last.tail = (last.tail or "") + text
        elif isinstance(fragment.markup, list):
            for last in fragment.markup:
                parent.append(last)
                last.tail = None
        elif fragment.role is Role.OPEN:
            parent, last = etree.SubElement(parent, fragment.markup.tag, fragment.markup.attrib), None
        else:
            parent, last = parent.getparent(), parent
