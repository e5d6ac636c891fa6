"""Files that are translated as they are read, however long they are: lines of text, and tables."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from tolka.errors import Unreadable
from tolka.text.decoding import BLOCK, naming_errors, unpacked


class Entry(NamedTuple):
    number: int  # of its first line, or of its row
    text: str
    kept: Any = None  # what its file needs in order to write it again


Answered = Iterable[list[tuple[Entry, str]]]


class Entries(Protocol):
    unit: str  # what an entry's number counts

    def count(self) -> int:
        """About the last entry's number; 0 if that cannot be known."""

    def entries(self) -> Iterator[list[Entry]]:
        """In the groups in which they arrive."""

    def write(self, answered: Answered, out: IO[bytes]) -> None:
        """Every entry, in order, with what it has been translated as."""


def count_lines(path: Path | None) -> int:
    """A pipe can be read only once, and a damaged file is reported when its turn comes."""
    count = 0
    if path and path.is_file():
        with suppress(Unreadable), naming_errors(str(path)), path.open("rb", buffering=0) as stream:
            for block in iter(partial(unpacked(stream).read1, BLOCK), b""):
                count += block.count(b"\n")
    return count
