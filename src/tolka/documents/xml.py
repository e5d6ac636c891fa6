"""Reading and writing XML, for DOCX and XLIFF."""

from typing import TypeAlias

from lxml import etree

from tolka.documents.passage import Refused

Element: TypeAlias = etree._Element
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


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
