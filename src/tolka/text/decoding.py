"""Bytes to text: the one place where files are unpacked, decoded and cut into lines."""

import codecs
import gzip
import io
import itertools
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from tolka.errors import TolkaError, Unreadable

BLOCK = 1 << 20  # bytes; the first block decides the encoding
LONGEST_LINE = 20_000_000  # characters


def read_lines(path: Path) -> Iterator[str]:
    """Stream a text file, plain or gzipped, without line ends. Only LF or CRLF ends a line."""
    return split_lines(_read(path), str(path))


def read_blocks(path: Path | None) -> Iterator[list[str]]:
    """The lines of a file, or of standard input, in the groups in which they arrive."""
    name = str(path or "standard input")
    return _line_blocks(
        _read(path) if path else decode(unpacked(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)), name), name
    )


def read_text(path: Path) -> str:
    """The whole of a text file, plain or gzipped, with its line ends untouched."""
    return "".join(_read(path))


def _read(path: Path) -> Iterator[str]:
    with naming_errors(str(path)), path.open("rb", buffering=0) as stream:
        yield from decode(unpacked(stream), str(path))


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack into a message that names the file."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile) as error:
        raise Unreadable(f"{name} is damaged or cut short ({error}). Copy or download it again.") from None
    except OSError as error:
        raise Unreadable(f"{name}: {error.strerror or error}. Give the name of a file that you can read.") from None


def unpacked(stream: Any) -> io.BufferedReader:
    """The content of a binary stream, gzipped or not. It only peeks, so a pipe will do."""
    buffered = io.BufferedReader(stream, BLOCK)
    if not buffered.peek().startswith(b"\x1f\x8b"):
        return buffered
    content: Any = gzip.GzipFile(fileobj=buffered)
    return io.BufferedReader(content, BLOCK)


def decode(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """The text of a stream, block by block as it arrives."""
    encoding = _encoding(stream.peek())
    if encoding is None:
        raise TolkaError(f"{name} is not a text file. Save or export it as UTF-8 text.")
    decoder = codecs.getincrementaldecoder(encoding)()
    line, started = 1, False
    while True:
        block = stream.read1(BLOCK)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise TolkaError(
                f"{name}, line {line}: the byte 0x{error.object[error.start]:02X} is not valid {encoding.upper()}. "
                "Correct that line, or save the file again as UTF-8."
            ) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise TolkaError(f"{name} is not a text file: line {line} holds a zero byte. Save it as UTF-8 text.")
        yield text if started else text.removeprefix("\ufeff")
        if not block:
            return
        line, started = line + text.count("\n"), started or bool(text)


def _encoding(sample: bytes) -> str | None:
    # Detectors take UTF-8 with one broken byte for a legacy encoding, which would garble every line.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    broken = text.count("\ufffd") - sample.count("\ufffd".encode())
    if b"\0" not in sample and 2 * broken <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=BLOCK, prefer_superset=True)["encoding"]


def split_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    return itertools.chain.from_iterable(_line_blocks(blocks, name))


def _line_blocks(blocks: Iterable[str], name: str) -> Iterator[list[str]]:
    rest, count = "", 0
    for block in blocks:
        text = rest + block
        *lines, rest = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        yield lines
        count += len(lines)
        if len(rest) > LONGEST_LINE:
            raise TolkaError(f"{name}, line {count + 1}: over {LONGEST_LINE:,} characters. Put one sentence on a line.")
    if rest:
        yield [rest]
