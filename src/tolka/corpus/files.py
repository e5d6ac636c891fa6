"""The files behind the user's paths: plain, gzipped, inside a zip, or arriving on a pipe."""

import io
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO
from zipfile import ZipFile

from tolka.errors import TolkaError
from tolka.text.decoding import checked_encoding, decode, detect_encoding, naming_errors, split_lines, unpacked

SAMPLE = 1000  # the lines or records from which a file's layout is learnt
# What archives hold beside their text; OPUS adds sentence ids, scores and an XML alignment.
PACKAGING = re.compile(
    r"(^|/)([._]|(readme|licen[cs]e|copying|citation)(\.\w+)?$)|/$|\.(ids|scores|xml|md|pdf|html|yaml)$", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a corpus's files are saved. What is left out is guessed, and the guess is reported.

    Parameters
    ----------
    encoding
        The encoding of the text files, such as cp1252. By default, it is detected.
    separator
        What stands between a table's cells, such as ';' or 'tab'. By default, it is guessed.
    header
        The line of a table's header, or 0 if it has none. By default, it is guessed.
    """

    encoding: str | None = None
    separator: str | None = None
    header: int | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            checked_encoding(self.encoding)
        if self.separator is not None and not re.fullmatch(r'[^"\r\n]+', self.separator):
            raise TolkaError("--separator is what stands between cells, such as ';' or 'tab'. It cannot hold a quote.")
        if self.header is not None and self.header < 0:
            raise TolkaError("--header is the number of the header's line, from 1, or 0 if there is none.")


class File:
    """A file that can be read any number of times."""

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], layout: Layout) -> None:
        self.name, self._opener, self.layout = name, opener, layout
        self.basename = re.sub(r"(?i)\.gz$", "", PurePath(name).name)
        self.suffix = PurePath(self.basename).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with naming_errors(self.name), self._opener() as stream:
            yield unpacked(stream)

    @cached_property
    def encoding(self) -> str:
        with self.open() as stream:
            return self.layout.encoding or detect_encoding(stream.peek(), self.name)

    def blocks(self) -> Iterator[str]:
        with self.open() as stream:
            yield from decode(stream, self.name, self.encoding)

    def text(self, most_characters: int) -> str:
        """All of it, for a format that is parsed in memory."""
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            if (size := size + len(block)) > most_characters:
                raise TolkaError(f"{self.name} has over {most_characters:,} characters. Split it.")
        return "".join(blocks)

    def lines(self) -> Iterator[str]:
        """LF or CRLF ends a line. So does CR in a file with no other line end, as a Mac may still save it."""
        lines = split_lines(self.blocks(), self.name)
        first = list(islice(lines, 2))
        return iter(first[0].removesuffix("\r").split("\r")) if len(first) == 1 else chain(first, lines)

    @cached_property
    def head(self) -> list[str]:
        """The first lines that hold text."""
        return list(islice(filter(str.strip, self.lines()), SAMPLE))


def files_in(path: Path, layout: Layout) -> list[File]:
    """The file itself, or the corpus files in it if it is a zip."""
    with naming_errors(str(path)):
        opener = _opener(path)
        file = File(str(path), opener, layout)
        with opener() as stream:
            if stream.read(4) not in (b"PK\3\4", b"PK\5\6"):
                return [file]
        archive = ZipFile(stream := opener())
        weakref.finalize(archive, stream.close)
    members = sorted(archive.namelist())
    if "xl/workbook.xml" in members:
        file.suffix = ".xlsx"
        return [file]

    def open_member(member: str) -> IO[bytes]:
        try:
            return archive.open(member)
        except RuntimeError:
            raise TolkaError(f"{path} is encrypted or packed in an unusual way. Unpack it first.") from None

    found = [
        File(f"{path}/{name}", partial(open_member, name), layout) for name in members if not PACKAGING.search(name)
    ]
    if not found or {"[Content_Types].xml", "mimetype"} & set(members):  # the marks of other office documents
        raise TolkaError(f"{path} holds no corpus. Give aligned text, TSV, CSV, xlsx, JSON Lines, TMX, XLIFF or PO.")
    return found


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    """A way to open a path again and again. A pipe is copied to a file that lasts as long as the opener."""

    def opener() -> IO[bytes]:
        return path.open("rb")

    if not path.is_file():
        with opener() as pipe, tempfile.NamedTemporaryFile(prefix="tolka-", delete=False) as copy:
            path = Path(copy.name)
            weakref.finalize(opener, path.unlink, missing_ok=True)
            shutil.copyfileobj(pipe, copy)
    return opener
