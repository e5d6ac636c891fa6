import subprocess
import sys
from pathlib import Path

import polib
import pytest
from documents.stand_ins import identity, upper
from lxml import etree

from tolka.documents import SUFFIXES, is_document, translate_document
from tolka.errors import TolkaError


def test_types():
    assert all(is_document(Path(f"a{suffix.upper()}")) for suffix in SUFFIXES)
    assert not any(is_document(Path(name)) for name in ["a", "a.txt", "a.en", "a.de.gz", "a.ts", "a.arb", "a.xyz"])


@pytest.mark.parametrize(
    ("name", "kind"), [("a.pdf", "PDF"), ("a.DOC", "DOC"), ("a.json.gz", "JSON"), ("a.po.gz", "PO")]
)
def test_unsupported_types_are_named(name, kind):
    with pytest.raises(TolkaError, match=f" {kind} file"):
        is_document(Path(name))


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_the_input_is_never_replaced(tmp_path, link):
    (source := tmp_path / "a.md").write_text("text")
    link(tmp_path / "b.md", source)
    with pytest.raises(TolkaError, match="is the input"):
        translate_document(source, tmp_path / "b.md", upper, "de")
    assert source.read_text() == "text"


def test_a_failure_leaves_the_old_output(tmp_path):
    def interrupted(texts, align):
        raise KeyboardInterrupt

    (source := tmp_path / "a.md").write_text("text")
    (output := tmp_path / "b.md").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        translate_document(source, output, interrupted, "de")
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_missing_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(TolkaError, match=r"a\.md: No such file"):
        translate_document(tmp_path / "a.md", tmp_path / "b.md", upper, "de")
    with (tmp_path / "a.md").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(TolkaError, match="limit of 100 MB"):
        translate_document(tmp_path / "a.md", tmp_path / "b.md", upper, "de")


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
            etree.strip_attributes(root, "state", "state-qualifier", "conf", "origin")
            if path.suffix == ".sdlxliff":
                etree.strip_elements(root, "{*}target")
        assert etree.tostring(after, method="c14n") == etree.tostring(before, method="c14n"), path.name
