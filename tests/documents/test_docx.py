import io
import zipfile

import docx
import pytest
from documents.stand_ins import backwards, hostile, identity, stand_in, upper
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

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
