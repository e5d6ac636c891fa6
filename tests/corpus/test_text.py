import gzip
import os
import random

import pytest

from tolka.errors import TolkaError
from tolka.text import decoding as text
from tolka.text.decoding import decode_bytes, read_lines, read_text

GERMAN = "Die Tür ist grün.\nWir gehen zum großen Fluss.\nDas „Mädchen“ zahlt 5 €.\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file.txt").write_bytes(content)
        return tmp_path / "file.txt"

    return save


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        *((GERMAN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        ("J'aime le café.\r\nOù est l'école ?\r\n", "cp1252"),
        ("Я люблю музыку.\nГде вокзал?\n", "cp1251"),
        ("私は音楽が好きです。\n駅はどこですか。\n", "cp932"),
        ("我喜欢音乐。\n车站在哪里？\n", "gbk"),
        ("", "utf-8"),
    ],
)
def test_encodings(saved, content, encoding, pack):
    assert read_text(saved(pack(content.encode(encoding)))) == content


@pytest.mark.parametrize("block", [7, 64, 1 << 20])
def test_only_lf_ends_a_line_wherever_blocks_end(saved, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK", block)
    rng = random.Random(block)
    lines = ["".join(rng.choices("ab ü音😀\r\f\x85\u2028", k=rng.randrange(9))) + "." for _ in range(300)]
    content = "".join(line + rng.choice(["\n", "\r\n"]) for line in lines)
    assert list(read_lines(saved(content.encode("utf-8-sig")))) == lines
    assert list(read_lines(saved(content.rstrip("\r\n").encode()))) == lines


@pytest.mark.parametrize(("repeats", "encoding"), [(1, "utf-8"), (20_000, None)])
def test_a_broken_byte_is_named(saved, repeats, encoding):
    with pytest.raises(TolkaError, match=rf"file.txt, line {3 * repeats + 1}: the byte 0xFF"):
        read_text(saved(GERMAN.encode() * repeats + b"bro\xffken\nmore\n"), encoding)


@pytest.mark.parametrize("opening", ["plain\n", "a\0b\n", "\x1b[1mbold\n", "page\f\n"])
def test_a_file_that_opens_in_ascii_is_utf8_without_a_word(saved, monkeypatch, caplog, opening):
    monkeypatch.setattr(text, "BLOCK", len(opening))
    assert read_text(saved((opening + GERMAN).encode())) == opening + GERMAN
    assert not caplog.text


def test_a_guessed_encoding_is_reported_and_can_be_overridden(saved, caplog):
    path = saved("Tür\n".encode("mac-roman"))
    assert (read_text(path, "mac-roman"), caplog.text) == ("Tür\n", "")
    read_text(saved(GERMAN.encode("cp1252")))
    assert "file.txt: read as Windows-1252" in caplog.text
    for name in ("klingon", "base64", "utf-16"):
        with pytest.raises(TolkaError, match="`encoding`"):
            read_text(path, name)


@pytest.mark.parametrize("saved_as", ["iso-8859-2", "utf-8", "utf-16"])
def test_a_declared_encoding_holds_unless_the_file_is_unicode(saved_as):
    assert decode_bytes("Žluťoučký".encode(saved_as), "a.po", declared="ISO-8859-2") == "Žluťoučký"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (random.Random(0).randbytes(4000), "not a text file"),
        (b"\0\1\2\3" * 9, "zero bytes"),
        (gzip.compress(GERMAN.encode())[:-9], "cut short"),
    ],
    ids=["binary", "zeros", "truncated"],
)
def test_unreadable_files_are_named(saved, content, message):
    with pytest.raises(TolkaError, match=f"file.txt.*{message}"):
        list(read_lines(saved(content)))


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(text, "LONGEST_LINE", 100)
    with pytest.raises(TolkaError, match="line 2: over 100 characters"):
        list(read_lines(saved(b"short\n" + b"a" * 200)))


def test_a_pipe_gives_lines_before_it_closes(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, "Tür\n".encode())
    lines = read_lines(tmp_path / f"/dev/fd/{reading}")
    assert next(lines) == "Tür"
    os.close(writing)
    assert list(lines) == []
    os.close(reading)
