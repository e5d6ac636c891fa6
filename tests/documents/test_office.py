"""PPTX, XLSX, ODT and EPUB, each made and read back by another library."""

import io
import zipfile

import odf.opendocument
import openpyxl
import pptx
import pytest
from documents.stand_ins import backwards, hostile, identity, marked, saying, translate_document, upper
from lxml import etree
from odf import teletype
from odf.text import P
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tolka.documents import read_document
from tolka.errors import TolkaError


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def packed(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else method)
    return data.getvalue()


def unpacked(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def slides():
    show = pptx.Presentation()
    slide = show.slides.add_slide(show.slide_layouts[1])
    slide.shapes.title.text = "the title"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text in ("one ", "bold word", " and more"):
        paragraph.add_run().text = text
    paragraph.runs[1].font.bold = True
    paragraph._p.append(paragraph._p.makeelement(paragraph._p.tag[:-1] + "endParaRPr"))
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "a cell"
    slide.notes_slide.notes_text_frame.text = "a note"
    data = CategoryChartData()
    data.categories = ["East"]
    data.add_series("Sales", [1])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data).chart
    chart.chart_title.text_frame.text = "a chart"
    return saved(show)


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["item name", "unit price", "its state"])
    sheet.append([CellRichText("one ", TextBlock(InlineFont(b=True), "bold word"), " more"), 2, "still open"])
    sheet.append(["Two lines.\nAnd more", 3, "very late now"])
    sheet.append(["big size", "=SUM(Goods[unit price])", '=COUNTIF(C2:C3,"STILL OPEN")+COUNTIF(C2:C3,"*late*")'])
    sheet.add_table(Table(displayName="Goods", ref="A1:C3"))
    sheet.add_data_validation(DataValidation("list", '"small size,big size"', sqref="A4", prompt="pick one"))
    sheet["A2"].comment = Comment("a comment", "")
    sheet.oddFooter.center.text = "page &P here"
    return saved(book)


ODT_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [*((name, name) for name in ("office", "text", "style", "table")), ("fo", "xsl-fo-compatible")]
)


def odt(body):
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {settings}/></style:style>'
        for name, settings in [
            ("T1", 'fo:font-weight="bold"'),
            ("T2", 'fo:font-weight="bold" fo:language="en"'),
            ("T3", ""),
        ]
    )
    content = (
        f"<office:document-content {ODT_NAMESPACES}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return packed(unpacked(saved(odf.opendocument.OpenDocumentText())) | {"content.xml": content})


ODT = """<text:h>«a heading»</text:h><text:p>«one» <text:a>«link»</text:a> <text:date>1 May</text:date> «more»<text:note
><text:note-body><text:p>«a note»</text:p></text:note-body></text:note>
<text:tab/>«after»<text:s text:c="3"/>«end»</text:p>
<text:p text:style-name="Preformatted_20_Text">some code</text:p>
<text:p><office:annotation><text:p>a comment</text:p></office:annotation>«noted»</text:p>
<table:table><table:table-row><table:table-cell office:value-type="boolean"><text:p>true</text:p></table:table-cell>
<table:table-cell><text:p>«a cell»</text:p></table:table-cell></table:table-row></table:table>"""
EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a/book.opf"/></rootfiles></container>',
    "a/book.opf": """<package xmlns:dc="http://purl.org/dc/elements/1.1/" version="3.0"><metadata>
<dc:title>«a book»</dc:title><dc:creator>Rose Brown</dc:creator><dc:language>de</dc:language>
<dc:description>&lt;p&gt;«about it»&lt;/p&gt;</dc:description></metadata><manifest>
<item id="n" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
<item id="c" href="../b/one%20two.xhtml" media-type="application/xhtml+xml"/></manifest>
<spine><itemref idref="c"/></spine></package>""",
    "a/toc.ncx": "<ncx><docAuthor><text>Rose Brown</text></docAuthor><navLabel><text>«first»</text></navLabel></ncx>",
    "b/one two.xhtml": '<html><title/><p>«some» <b>«text»</b><br/><i translate="no">kept</i></p></html>',
}


def epub():
    return packed({name: marked(text)[0] for name, text in EPUB.items()})


SAMPLES = {".pptx": slides, ".xlsx": workbook, ".odt": lambda: odt(marked(ODT)[0]), ".epub": epub}


@pytest.mark.parametrize("suffix", SAMPLES)
def test_any_output_is_text_and_none_changes_nothing(translated, suffix):
    data = SAMPLES[suffix]()
    assert list(unpacked(translated(suffix, data, identity)).items()) == list(unpacked(data).items())
    result = translated(suffix, data, hostile)
    assert result == translated(suffix, data, hostile)
    for name, content in unpacked(result).items():
        if name.endswith((".xml", ".xhtml", ".opf", ".ncx")):
            assert not etree.fromstring(content).xpath("//*[local-name()='script']")


def test_real_files_keep_their_structure(shared, translated):
    def outline(data):
        parts = {name: etree.fromstring(part) for name, part in unpacked(data).items() if part.startswith(b"<?xml")}
        return {name: {element.tag for element in root.iter()} for name, root in parts.items()}

    for path in (shared / "data/office").iterdir():
        data = path.read_bytes()
        assert unpacked(translated(path.suffix, data, identity, None)) == unpacked(data), path.name
        result = translated(path.suffix, data, upper)
        assert unpacked(result) != unpacked(data)
        assert outline(result) == outline(data), path.name


def test_slides(tmp_path):
    (source := tmp_path / "a.pptx").write_bytes(slides())
    document = translate_document(source, tmp_path / "b.pptx", backwards, "de")
    slide = pptx.Presentation(tmp_path / "b.pptx").slides[0]
    title, body, table, chart = slide.shapes
    paragraph = body.text_frame.paragraphs[0]
    assert [(run.text, run.font.bold) for run in paragraph.runs] == [
        ("more and ", None),
        ("word bold", True),
        (" one", None),
    ]
    assert paragraph._p[-1].tag.endswith("endParaRPr")
    assert (title.text, table.table.cell(0, 0).text) == ("title the", "cell a")
    assert (chart.chart.chart_title.text_frame.text, slide.notes_slide.notes_text_frame.text) == ("chart a", "note a")
    assert [(segment.place, segment.kind) for segment in document.segments][::2] == [
        ("slide 1", "heading"),
        ("slide 1", "cell"),
        ("slide 1, notes", "note"),
    ]
    assert document.untranslated == ["slide 1: the labels in a chart's data"]


def test_a_workbooks_formulas_find_what_they_did(tmp_path):
    (source := tmp_path / "a.xlsx").write_bytes(workbook())
    document = translate_document(source, tmp_path / "b.xlsx", backwards, "de")
    before, after = (openpyxl.load_workbook(path, rich_text=True).active for path in (source, tmp_path / "b.xlsx"))
    assert [[str(value) for value in row] for row in after.values] == [
        ["name item", "unit price", "state its"],
        ["more word bold one", "2", "still open"],
        ["lines. Two\nmore And", "3", "very late now"],
        [cell.value for cell in before[4]],
    ]
    assert [part.text for part in after["A2"].value if isinstance(part, TextBlock)] == ["word bold"]
    assert after.tables["Goods"].column_names == [cell.value for cell in after[1]]
    assert (after["A2"].comment.text, after.oddFooter.center.text) == ("a comment", "here &P page")
    assert after.data_validations.dataValidation[0].prompt == "one pick"
    assert [part.partition(":")[0] for part in document.untranslated] == [
        "Sheet!B1",
        "Sheet!C2",
        "Sheet!C3",
        "Sheet!A4",
    ]


def test_a_tables_headers_stay_distinct_and_a_cell_never_becomes_a_formula(translated):
    sheet = openpyxl.load_workbook(io.BytesIO(translated(".xlsx", workbook(), saying("=A1")))).active
    assert sheet.tables["Goods"].column_names == [cell.value for cell in sheet[1]] == ["=A1", "unit price", "its state"]
    assert sheet["A1"].data_type == "s"


def test_only_an_odt_files_prose_changes(translated):
    before, after = marked(ODT)
    result = unpacked(translated(".odt", odt(before), upper))["content.xml"]
    assert etree.tostring(etree.fromstring(result)) == etree.tostring(
        etree.fromstring(unpacked(odt(after))["content.xml"])
    )


def test_odt_spans_and_references_follow_their_words(translated):
    body = (
        '<text:p><text:span text:style-name="T3">o</text:span>ne <text:span text:style-name="T1">bo</text:span>'
        '<text:span text:style-name="T2">ld word</text:span> more</text:p>'
        '<text:p><text:bookmark-start text:name="b"/>red wine<text:bookmark-end text:name="b"/></text:p>'
        '<text:p>see <text:bookmark-ref text:reference-format="text" text:ref-name="b">'
        "red wine</text:bookmark-ref></text:p>"
        "<text:table-of-content><text:index-body><text:p>1.red wine<text:tab/>2</text:p>"
        "</text:index-body></text:table-of-content>"
    )
    paragraphs = odf.opendocument.load(io.BytesIO(translated(".odt", odt(body), backwards))).getElementsByType(P)
    assert list(map(teletype.extractText, paragraphs)) == [
        "more word bold one",
        "wine red",
        "wine red see",
        "1.wine red\t2",
    ]
    assert list(map(str, paragraphs[0].childNodes)) == ["more ", "word bold", " one"]


def test_only_a_books_prose_changes(translated):
    result = translated(".epub", epub(), upper)
    assert result[30:58] == b"mimetypeapplication/epub+zip"
    for name, content in list(unpacked(result).items())[1:]:
        assert etree.tostring(etree.fromstring(content)) == etree.tostring(etree.fromstring(marked(EPUB[name])[1]))


@pytest.mark.parametrize(
    ("suffix", "part", "sign"),
    [
        (".pptx", "ppt/slides/slide1.xml", b'rtl="1"'),
        (".xlsx", "xl/worksheets/sheet1.xml", b'rightToLeft="1"'),
        (".odt", "content.xml", b'font-weight-complex="bold"'),
        (".epub", "a/book.opf", b'page-progression-direction="rtl"'),
        (".epub", "b/one two.xhtml", b'<html dir="rtl"'),
    ],
)
def test_the_direction_follows_the_target(translated, suffix, part, sign):
    assert sign in unpacked(translated(suffix, SAMPLES[suffix](), upper, "fa"))[part]


@pytest.mark.parametrize(
    ("suffix", "make", "message"),
    [
        (".pptx", workbook, "another kind of document"),
        (".odt", epub, "it has no content.xml"),
        (".xlsx", lambda: workbook()[:-99], "not readable as XLSX"),
        (".xlsx", lambda: workbook().replace(b"PK\x03\x04", b"PK\x03\x05", 2), "not readable as XLSX"),
        (".epub", lambda: packed({"a": "b"}, zipfile.ZIP_BZIP2), "packed by a method"),
        (
            ".epub",
            lambda: packed(
                unpacked(epub()) | {"META-INF/encryption.xml": '<e><CipherReference URI="b/one two.xhtml"/></e>'}
            ),
            "encrypted",
        ),
    ],
)
def test_refusals(translated, suffix, make, message):
    with pytest.raises(TolkaError, match=f"in{suffix}: .*{message}"):
        translated(suffix, make(), upper)


@pytest.mark.parametrize(("name", "size"), [("a.xml", 100_000_001), ("a.png", 500_000_001)])
def test_a_package_that_unpacks_to_too_much_is_refused_unread(tmp_path, name, size):
    with zipfile.ZipFile(path := tmp_path / "a.odt", "w") as archive:
        archive.writestr(name, "")
        archive.getinfo(name).file_size = size
    with pytest.raises(TolkaError, match="unpacks to more than the limit"):
        read_document(path)
