"""The files behind the user's paths: plain, gzipped, inside a zip, or arriving on a pipe."""

import io
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from zipfile import ZipFile

from tolka.errors import TolkaError
from tolka.text import decode, naming_errors, split_lines, unpacked

SAMPLE = 1000  # the lines or records from which a file's layout is learnt
# What archives hold beside their text; OPUS adds sentence ids, scores and an XML alignment.
PACKAGING = re.compile(
    r"(^|/)([._]|(readme|licen[cs]e|copying|citation)(\.\w+)?$)|/$|\.(ids|scores|xml|md|pdf|html|yaml)$", re.IGNORECASE
)


class File:
    """A file that can be read any number of times."""

    def __init__(self, path: Path, name: str, member: str | None = None, archive: "File | None" = None) -> None:
        self.path, self.name, self.member = path, name, member
        self.archive = archive  # kept alive, because it may own a temporary copy
        self.basename = re.sub(r"(?i)\.gz$", "", PurePath(name).name)
        self.suffix = PurePath(self.basename).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with naming_errors(self.name), ExitStack() as stack:
            if self.member is None:
                yield unpacked(stack.enter_context(self.path.open("rb", buffering=0)))
                return
            try:
                stream = stack.enter_context(stack.enter_context(ZipFile(self.path)).open(self.member))
            except RuntimeError:
                raise TolkaError(f"{self.name} is encrypted or packed in an unusual way. Unpack it first.") from None
            yield unpacked(stream)

    def blocks(self) -> Iterator[str]:
        with self.open() as stream:
            yield from decode(stream, self.name)

    def lines(self) -> Iterator[str]:
        return split_lines(self.blocks(), self.name)

    @cached_property
    def head(self) -> list[str]:
        """The first lines that hold text."""
        return list(islice(filter(str.strip, self.lines()), SAMPLE))


def files_in(path: Path) -> list[File]:
    """The file itself, or the corpus files in it if it is a zip."""
    file = File(path, str(path))
    with naming_errors(file.name):
        with path.open("rb") as stream:
            if not path.is_file():  # a pipe can be read only once
                with tempfile.NamedTemporaryFile(prefix="tolka-", delete=False) as copy:
                    file.path = Path(copy.name)
                    weakref.finalize(file, file.path.unlink, missing_ok=True)
                    shutil.copyfileobj(stream, copy)
        with file.path.open("rb") as stream:
            if stream.read(4) not in (b"PK\3\4", b"PK\5\6"):
                return [file]
            members = ZipFile(stream).namelist()
    if "xl/workbook.xml" in members:
        file.suffix = ".xlsx"
        return [file]
    members = [] if {"[Content_Types].xml", "mimetype"} & set(members) else sorted(members)  # an office document
    found = [File(file.path, f"{path}/{member}", member, file) for member in members if not PACKAGING.search(member)]
    if not found:
        raise TolkaError(f"{path} holds no corpus. Give aligned text, TSV, CSV, xlsx, JSON Lines, TMX, XLIFF or PO.")
    return found
