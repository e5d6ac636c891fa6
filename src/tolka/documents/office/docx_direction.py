"""Turning a Word document to run from right to left, or back."""

import regex
from lxml import etree

from tolka.documents.office.prose import RIGHT_TO_LEFT, joined_text
from tolka.documents.office.runs import add_run, add_text, child_in_order, properties_of, sibling_tag
from tolka.documents.xml import Element, local_name

# Word takes a file for damaged unless properties stand in its schema's order. These are what must follow each.
_AFTER_PARAGRAPH_BIDI = """adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap jc
textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange"""
_AFTER_RUN_RTL = "cs em lang eastAsianLayout specVanish oMath rPrChange"
_AFTER_SECTION_BIDI = "rtlGutter docGrid printerSettings sectPrChange"
_AFTER_TABLE_BIDI = """tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd tblBorders shd tblLayout
tblCellMar tblLook tblCaption tblDescription tblPrChange"""
_LEFT_TO_RIGHT = regex.compile(r"(\p{Bidi_Class=L}(?:[^\p{Bidi_Class=R}\p{Bidi_Class=AL}]*[\p{Bidi_Class=L}0-9])?)")


def set_direction(roots: list[Element], paragraphs: list[Element], is_right_to_left: bool) -> None:
    for root in roots:
        marks = [sibling_tag(root, name) for name in ("bidi", "bidiVisual", "rtl")]
        etree.strip_elements(root, *marks, with_tail=False)
        if is_right_to_left:
            _turn_layout(root)
    for paragraph in paragraphs if is_right_to_left else ():
        child_in_order(_own_properties(paragraph), "bidi", _AFTER_PARAGRAPH_BIDI)
        if RIGHT_TO_LEFT.search(joined_text(list(paragraph.iter("{*}t")))):
            for run in list(paragraph.iter(sibling_tag(paragraph, "r"))):
                if next(run.iterancestors(paragraph.tag)) is paragraph:
                    _mark_run(run)


def _turn_layout(root: Element) -> None:
    for section in list(root.iter(sibling_tag(root, "sectPr"))):
        child_in_order(section, "bidi", _AFTER_SECTION_BIDI)
    for table in list(root.iter(sibling_tag(root, "tbl"))):
        child_in_order(_own_properties(table), "bidiVisual", _AFTER_TABLE_BIDI)


def carry_fonts(roots: list[Element], to_right_to_left: bool) -> None:
    """Word sets right-to-left scripts by a bold, an italic and a size of their own."""
    for root in roots:
        for name in ("b", "i", "sz"):
            old, new = (name, f"{name}Cs") if to_right_to_left else (f"{name}Cs", name)
            for setting in root.findall(f".//{{*}}rPr/{sibling_tag(root, old)}"):
                for stale in setting.getparent().findall(sibling_tag(root, new)):
                    setting.getparent().remove(stale)
                carried = setting.makeelement(sibling_tag(root, new), setting.attrib)
                (setting.addnext if to_right_to_left else setting.addprevious)(carried)


def _mark_run(run: Element) -> None:
    """Names in Latin letters get runs of their own, or Word would reverse their words."""
    texts = run.findall("{*}t")
    parts = _LEFT_TO_RIGHT.split(joined_text(texts))
    if len(parts) > 1 and len(texts) == 1 and run[-1] is texts[0]:
        run.remove(texts[0])
        last = run
        for index, part in enumerate(parts):
            if part:
                added = add_run(run.getparent(), run)
                last.addnext(added)
                last = added
                add_text(last, part)
                if not index % 2:
                    child_in_order(_own_properties(last), "rtl", _AFTER_RUN_RTL)
        if all(local_name(child) == "rPr" for child in run):
            run.getparent().remove(run)
    elif texts and (len(parts) == 1 or RIGHT_TO_LEFT.search(joined_text(texts))):
        child_in_order(_own_properties(run), "rtl", _AFTER_RUN_RTL)


def _own_properties(element: Element) -> Element:
    if (properties := properties_of(element)) is None:
        element.insert(0, properties := element.makeelement(f"{element.tag}Pr"))
    return properties
