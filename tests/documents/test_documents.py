import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import polib
import pytest
from documents.stand_ins import identity, stand_in, upper
from lxml import etree

from tolka.documents import (
    SUFFIXES,
    check_output_name,
    format_of,
    read_document,
    translate_documents,
)
from tolka.errors import TolkaError
from tolka.translation.result import Translation


def test_types():
    assert all(format_of(Path(f"a{suffix.upper()}")) for suffix in set(SUFFIXES) - {".ts", ".arb", ".xml"})
    assert not any(format_of(Path(name)) for name in ["a", "a.txt", "a.en", "a.de.gz", "a.ts", "a.arb", "a.xyz"])


@pytest.mark.parametrize(
    ("name", "kind"), [("a.pdf", "PDF"), ("a.DOC", "DOC"), ("a.json.gz", "JSON"), ("a.po.gz", "PO")]
)
def test_unsupported_types_are_named(name, kind):
    with pytest.raises(TolkaError, match=f" {kind} file"):
        format_of(Path(name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('{"title": "Hello"}', "JSON"),
        ('// notes\n[\n {\n  "id": 1', "JSON"),
        ('[\n  "one",\n  "two"\n]', "JSON"),
        ('\n<?xml version="1.0"?><a>b</a>', "XML"),
        ("<!-- c -->\n<shop>\n  <item>Tea</item>\n</shop>", "XML"),
        ("<greeting>\nHello\n</greeting>\n", "XML"),
        ("<!DOCTYPE html><p>a", "XML"),
        ("{count} files\n", None),
        ('["Hello," she said.]', None),
        ("<b><i>Hello</i></b> you", None),
        ("<0><1>three</1></0>", None),
        ("<unk> <unk> went home", None),
        ("<2de> <bt> Hello", None),
        ("<file> <folder> are copied\nand more", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_xml_and_json_are_never_lines(tmp_path, content, kind, encoding, newline):
    (path := tmp_path / "a.txt").write_text(content, encoding, newline=newline)
    with pytest.raises(TolkaError, match=f"holds {kind}") if kind else nullcontext():
        assert format_of(path) is None


@pytest.mark.parametrize(
    ("source", "allowed", "refused"),
    [
        ("a.docx", ["b.DOCX"], ["b.xlf", "b.txt", "b", "b.docx.gz", "b.odt"]),
        ("a.htm", ["b.html"], ["b.md"]),
        ("a.txt", ["b", "b.de", "b.ts", "b.txt.gz"], ["b.docx", "b.pdf", "b.txt.bz2", "b.jsonl", "b.po.gz"]),
    ],
)
def test_an_outputs_name_must_fit_its_format(source, allowed, refused):
    for name in allowed:
        check_output_name(Path(name), format_of(Path(source)))
    for name in refused:
        with pytest.raises(TolkaError, match=f"{name}: the translation is"):
            check_output_name(Path(name), format_of(Path(source)))


@pytest.mark.parametrize(
    ("suffix", "frame"),
    [
        (".md", "{}"),
        (".html", "<p>{}"),
        (".srt", "1\n00:00:01,000 --> 00:00:02,000\n{}"),
        (".vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n{}"),
    ],
)
def test_a_named_encoding_is_taken(translated, suffix, frame):
    content = frame.format("Tür").encode("cp437")
    assert translated(suffix, content, upper, encoding="cp437").decode() == frame.format("TÜR")


def test_documents_share_their_batches_and_report_each_segment(tmp_path):
    (tmp_path / "a.md").write_text("# Same\n\n- one `x` two\n\n> <p>\n> quoted\n")
    (tmp_path / "b.html").write_text("<title>Same</title>\n<table><tr>\n<td>Cell</table>")
    documents, translate = [read_document(path) for path in sorted(tmp_path.iterdir())], stand_in(str.upper)
    documents[1].segments[1].accept(Translation(""))
    translate_documents(documents, translate)
    assert translate.calls == [(["Same", "one \ufffc two"], False)]
    assert [(each.place, each.kind, each.plain) for document in documents for each in document.segments] == [
        ("line 1", "heading", "Same"),
        ("line 3", "item", "one two"),
        ("line 1", "title", "Same"),
        ("line 3", "cell", "Cell"),
    ]
    assert [each.untranslated for each in documents] == [["line 5: HTML in a block quote"], ["line 3: no translation"]]
    assert documents[1].content() == b"<title>SAME</title>\n<table><tr>\n<td>Cell</table>"


def test_missing_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(TolkaError, match=r"a\.md: No such file"):
        read_document(tmp_path / "a.md")
    with (tmp_path / "a.md").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(TolkaError, match="limit of 100 MB"):
        read_document(tmp_path / "a.md")


def test_a_missing_extra_names_the_remedy(translated, monkeypatch):
    monkeypatch.delitem(sys.modules, "tolka.documents.subrip", raising=False)
    monkeypatch.setitem(sys.modules, "srt", None)
    with pytest.raises(TolkaError, match=r"needs srt.*\[documents\]"):
        translated(".srt", "", upper)


def test_importing_loads_no_heavy_library():
    code = "import sys, tolka.documents; print({'torch', 'numpy', 'lxml', 'pyromark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def real_files(shared, *suffixes):
    files = [path for path in (shared / "data/formats").iterdir() if path.suffix in suffixes]
    assert files
    return files


def test_real_subtitles_come_back_byte_for_byte(shared, translated):
    for path in real_files(shared, ".srt", ".vtt"):
        assert translated(path.suffix, path.read_bytes(), identity, None) == path.read_bytes(), path.name


def test_real_subtitles_change_only_in_their_text(shared, translated):
    for path in real_files(shared, ".srt", ".vtt"):
        result = translated(path.suffix, path.read_bytes(), upper)
        assert result.split() == path.read_bytes().decode().upper().encode().split()


def test_real_catalogues_only_gain_their_missing_entries(shared, translated):
    for path in real_files(shared, ".po"):
        before, after = polib.pofile(path), polib.pofile(translated(".po", path.read_text("utf-8"), identity, None))
        for entry in before.untranslated_entries():
            entry.msgstr = entry.msgid
            entry.msgstr_plural = dict.fromkeys(entry.msgstr_plural, entry.msgid_plural)
            entry.flags.insert(0, "fuzzy")
        assert str(after) == str(before), path.name


def test_real_xliff_files_only_gain_their_missing_targets(shared, translated):
    def segments(parent):
        return ["".join(mark.itertext()) for mark in parent.iter("{*}mrk")], sorted(parent.xpath(".//@id"))

    for path in real_files(shared, ".xlf", ".sdlxliff"):
        before = etree.parse(path).getroot()
        after = etree.fromstring(translated(path.suffix, path.read_bytes(), identity, None))
        for source in after.iter("{*}seg-source"):
            assert segments(source.getnext()) == segments(source)
        for root in (before, after):
            etree.strip_attributes(root, "state", "subState", "state-qualifier", "conf", "origin")
            if path.suffix == ".sdlxliff":
                etree.strip_elements(root, "{*}target")
        assert etree.tostring(after, method="c14n") == etree.tostring(before, method="c14n"), path.name
