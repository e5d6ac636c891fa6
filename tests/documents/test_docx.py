import io
import zipfile

import docx
import pytest
from documents.stand_ins import backwards, hostile, identity, saying, stand_in, upper
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, nsmap

from tolka.documents.xml import local_name
from tolka.errors import TolkaError


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, result):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    return f"{mark('begin')}<w:r><w:instrText>{instruction}</w:instrText></w:r>{mark('separate')}{result}{mark('end')}"


def word_file(*paragraphs):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    document.add_table(1, 1).cell(0, 0).text = "a cell"
    document.sections[0].header.paragraphs[0].text = "a header"
    document.save(data := io.BytesIO())
    return data.getvalue()


def opened(data):
    return docx.Document(io.BytesIO(data))


def sequence(paragraph):
    leaves = (element for element in paragraph._p.iter() if not len(element) and not element.tag.endswith("Pr"))
    return [element.text or element.tag.partition("}")[2] for element in leaves]


SAMPLE = word_file(
    '<w:pPr><w:jc w:val="center"/></w:pPr>'
    + run("one tw")
    + '<w:proofErr w:type="spellStart"/>'
    + run("o ", '<w:lang w:val="en-GB"/>')
    + run("bold words", "<w:b/>")
    + run(" ")
    + f'<w:hyperlink w:anchor="top">{run("a link", "<w:i/>")}</w:hyperlink>',
    run("page ") + field("PAGE", run("iv")) + run(" of ") + field('HYPERLINK "x"', run("the book")),
    run("left side") + "<w:r><w:tab/></w:r>" + f"<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>{run('x y')}",
    run("call ") + run("do it", '<w:rStyle w:val="VerbatimChar"/>'),
    run("see ") + f"<w:r><w:pict><w:txbxContent><w:p>{run('a box')}</w:p></w:txbxContent></w:pict></w:r>",
    f"<w:sdt><w:sdtPr/><w:sdtContent>{run('in control')}</w:sdtContent></w:sdt>" + run(" out"),
)


def test_formats_links_and_fields_follow_their_words(translated):
    document = opened(translated(".docx", SAMPLE, backwards))
    first, *others = document.paragraphs
    assert (first.text, first.alignment) == ("link a words bold two one", 1)
    assert [part.text for part in first.runs if part.bold] == ["words bold"]
    assert [(part.text, part.italic) for part in first.hyperlinks[0].runs] == [("link a", True)]
    assert ["|".join(sequence(paragraph)).replace("fldChar", "#") for paragraph in others] == [
        '#|HYPERLINK "x"|#|book the|#| of |#|PAGE|#|iv|#| page',
        "side left|tab|gone|y x",
        "rStyle|do it| call",
        "box a| see",
        "out |control in",
    ]
    assert (document.tables[0].cell(0, 0).text, document.sections[0].header.paragraphs[0].text) == (
        "cell a",
        "header a",
    )


def test_runs_that_look_alike_need_no_alignment(translated):
    translate = stand_in()
    translated(".docx", word_file(run("sp", "<w:b/>") + run("lit", "<w:b/><w:noProof/>")), translate)
    assert translate.calls == [(["split", "a cell", "a header"], False)]


def test_everything_else_is_kept(translated):
    assert opened(translated(".docx", SAMPLE, identity)).element.xml == opened(SAMPLE).element.xml
    before, after = (zipfile.ZipFile(io.BytesIO(data)) for data in (SAMPLE, translated(".docx", SAMPLE, upper)))
    assert before.namelist() == after.namelist()
    changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed == {"word/document.xml", "word/header1.xml"}


def test_model_output_is_text(translated):
    assert opened(translated(".docx", SAMPLE, hostile)).tables[0].cell(0, 0).text.startswith("<script>x()</script>")


def test_damage_is_refused(translated):
    with pytest.raises(TolkaError, match="not readable as DOCX"):
        translated(".docx", SAMPLE[:-100], upper)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", "<a>\n</b>")
    with pytest.raises(TolkaError, match=r"word/document\.xml, line 2"):
        translated(".docx", data.getvalue(), upper)


def bookmarked(content, *names):
    starts = "".join(f'<w:bookmarkStart w:id="{name[-1]}" w:name="{name}"/>' for name in names)
    return starts + content + "".join(f'<w:bookmarkEnd w:id="{name[-1]}"/>' for name in names)


def texts(data):
    return ["".join(paragraph._p.xpath(".//w:t/text()")) for paragraph in opened(data).paragraphs]


TAB = "<w:r><w:tab/></w:r>"


def test_contents_and_cross_references_repeat_their_headings_translation(translated):
    entry = run("1.2 Red") + run(" wine list") + TAB + field("PAGEREF _Toc1 \\h", run("iv"))
    document = word_file(
        '<w:r><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:instrText>TOC \\o</w:instrText></w:r>'
        f'<w:r><w:fldChar w:fldCharType="separate"/></w:r><w:hyperlink w:anchor="_Toc1">{entry}</w:hyperlink>',
        run("stale entry") + TAB + field("PAGEREF _Toc9", run("5")) + '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
        bookmarked(run("Red ", "<w:b/>") + run("wine list"), "_Toc1", "_Ref2"),
        bookmarked(run("Table ") + field("SEQ Table", run("7")), "_Ref3", "_Ref4") + run(" of prices"),
        run("see ") + field("REF _Ref2 \\h", run("Red wine") + run(" list")),
        f'<w:fldSimple w:instr="REF _Ref3">{run("Table 7")}</w:fldSimple>',
        field("REF _Ref2 \\r", run("A.2")) + field('STYLEREF "Heading 1"', run("Red wine list")),
        run("See ") + f'<w:hyperlink w:anchor="_Toc1">{run("Red wine list")}</w:hyperlink>',
        bookmarked("", "__RefHeading_5") + run("last part"),
        field("REF __RefHeading_5", run("last part")),
        field("TOC \\o", run("only entry") + TAB + run("3")),
    )
    assert texts(translated(".docx", document, backwards)) == [
        "1.2 list wine Rediv",
        "entry stale5",
        "list wine Red",
        "prices of 7 Table",
        "list wine Red see",
        "7 Table",
        "A.2list wine Red",
        "list wine Red See",
        "part last",
        "part last",
        "entry only3",
    ]


def control(settings, text):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


def bound_to(name):
    prefix = "xmlns:d='http://purl.org/dc/elements/1.1/' xmlns:c='{}'".format(nsmap["cp"])
    return f'<w:dataBinding w:prefixMappings="{prefix}" w:xpath="/c:coreProperties[1]/d:{name}[1]"/><w:text/>'


def test_bound_data_is_translated_where_word_reloads_it_from(translated):
    choices = '<w:dropDownList><w:listItem w:displayText="very small" w:value="s"/></w:dropDownList>'
    document = opened(
        word_file(
            run("read ") + control(bound_to("title"), "yearly report"),
            field("TITLE", run("yearly report")),
            run("by ") + control(bound_to("creator"), "Rose Brown"),
            control(choices, "very small"),
            control("<w:date/>", "1 May"),
        )
    )
    document.core_properties.title, document.core_properties.author = "yearly report", "Rose Brown"
    document.save(data := io.BytesIO())
    result = translated(".docx", data.getvalue(), backwards)
    assert texts(result) == ["report yearly read", "report yearly", "Rose Brown by", "small very", "1 May"]
    assert (opened(result).core_properties.title, opened(result).core_properties.author) == (
        "report yearly",
        "Rose Brown",
    )
    assert opened(result).element.xpath("//w:listItem/@*") == ["small very", "s"]


def test_a_right_to_left_target_turns_the_document_and_another_turns_it_back(translated):
    source = word_file('<w:pPr><w:keepNext/><w:jc w:val="left"/></w:pPr>' + run("text", '<w:b/><w:lang w:val="en"/>'))
    hebrew = translated(".docx", source, saying("שלום Acme Inc עולם."), "he")
    body = opened(hebrew).element.body
    assert [[local_name(each) for each in properties] for properties in body[0].xpath("w:pPr | w:r/w:rPr")] == [
        ["keepNext", "bidi", "jc"],
        ["b", "bCs", "rtl", "lang"],
        ["b", "bCs", "lang"],
        ["b", "bCs", "rtl", "lang"],
    ]
    assert body[0].xpath("w:r/w:t/text()") == ["שלום ", "Acme Inc", " עולם."]
    assert body.xpath("w:sectPr/w:bidi") and body.xpath("w:tbl/w:tblPr/w:bidiVisual")
    assert not opened(translated(".docx", hebrew, saying("Text"))).element.xpath("//w:bidi | //w:rtl | //w:bidiVisual")


def test_an_exponent_stays_on_its_base(translated):
    document = word_file(run("about 10") + run("6", '<w:vertAlign w:val="superscript"/>') + run(" cells"))
    runs = opened(translated(".docx", document, backwards)).paragraphs[0].runs
    assert [(part.text, part.font.superscript) for part in runs] == [("cells 10", None), ("6", True), (" about", None)]
