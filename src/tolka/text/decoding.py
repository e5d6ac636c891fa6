"""Bytes to text: the one place where files are unpacked, decoded and cut into lines."""

import codecs
import gzip
import io
import itertools
import logging
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from tolka.errors import TolkaError, Unreadable, advice

log = logging.getLogger(__name__)
BLOCK = 1 << 20  # bytes; the first block decides the encoding
LONGEST_LINE = 20_000_000  # characters
STRAY_ZEROS = 3  # in however short a text; they are control characters like any other
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream a text file, plain or gzipped, without line ends. Only LF or CRLF ends a line."""
    return split_lines(_read(path, encoding), str(path))


def read_blocks(path: Path | None, encoding: str | None = None) -> Iterator[list[str]]:
    """The lines of a file, or of standard input, in the groups in which they arrive."""
    if path:
        return _line_blocks(_read(path, encoding), str(path))
    stream = unpacked(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    return _line_blocks(decode(stream, "standard input", encoding), "standard input")


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole of a text file, plain or gzipped, with its line ends untouched."""
    return "".join(_read(path, encoding))


def decode_bytes(data: bytes, name: str, encoding: str | None = None, declared: str | None = None) -> str:
    """The text of a whole file. `declared` is the encoding that the file itself states, as PO and HTML files do."""
    encoding = encoding or detect_encoding(data, name, declared)
    return "".join(decode(io.BufferedReader(io.BytesIO(data)), name, encoding))


def _read(path: Path, encoding: str | None) -> Iterator[str]:
    with naming_errors(str(path)), path.open("rb", buffering=0) as stream:
        yield from decode(unpacked(stream), str(path), encoding)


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


def decode(stream: io.BufferedReader, name: str, encoding: str | None = None) -> Iterator[str]:
    """The text of a stream, block by block as it arrives, without a byte order mark."""
    encoding = checked_encoding(encoding) if encoding else detect_encoding(stream.peek(), name)
    decoder = codecs.getincrementaldecoder(encoding)()
    line, started = 1, False
    while True:
        block = stream.read1(BLOCK)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise TolkaError(
                f"{name}, line {line}: the byte 0x{error.object[error.start]:02X} is not valid {encoding.upper()}, "
                "so this is not a text file in that encoding. Correct that line, or name another with --encoding."
            ) from None
        except UnicodeError as error:
            raise TolkaError(f"{name} is not {encoding.upper()} ({error}). Name another --encoding.") from None
        if text.count("\0") > STRAY_ZEROS + len(text) // 20:
            raise TolkaError(f"{name} is not a text file: it is full of zero bytes. Save it as UTF-8 text.")
        yield text if started else text.removeprefix("\ufeff")
        if not block:
            return
        line, started = line + text.count("\n"), started or bool(text)


def checked_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise TolkaError(f"--encoding: {encoding!r} is unknown. Give one such as utf-8, utf-16 or cp1252.") from None
    return encoding


def detect_encoding(sample: bytes, name: str, declared: str | None = None) -> str:
    """The encoding of a file that begins with `sample`. The log says what it is, unless it is UTF-8."""
    import chardet

    try:
        found = chardet.detect(
            sample,
            encoding_era=chardet.EncodingEra.ALL if declared else chardet.EncodingEra.MODERN_WEB,
            # Editors save a file as Unicode without correcting what it declares.
            include_encodings=[declared, *UNICODE] if declared else None,
            no_match_encoding=declared,
            max_bytes=BLOCK,
            prefer_superset=True,
        )["encoding"]
    except ValueError:
        raise TolkaError(f"{name} declares the unknown encoding {declared!r}. Name one with --encoding.") from None
    # ASCII is at home in most encodings, and the rest of such a file is far likeliest to be UTF-8.
    if not found or found.lower().startswith("utf-8") or sample.decode(found, "replace").encode() == sample:
        return "utf-8"
    log.warning(advice(f"{name}: read as {found}, since it is not UTF-8. If that is wrong, give --encoding."))
    return found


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
