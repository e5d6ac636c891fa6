"""What a format gives and gets. Its module has one function: `read(request: Request) -> Content`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tolka.documents.passage import Passage
from tolka.translation.message import Syntax
from tolka.translation.result import Translation


class Format(NamedTuple):
    name: str  # as messages call it
    suffixes: tuple[str, ...]
    module: str  # imported when the first such file is read
    keyed: bool = False  # its messages have keys, so an earlier output can be merged
    recognises: Callable[[str], bool] | None = None  # from a file's first characters, if other files share a suffix


class Request(NamedTuple):
    path: Path
    target: str | None = None  # language codes
    source: str | None = None
    encoding: str | None = None  # the user's word, for a text file
    existing: Path | None = None  # an earlier output, for a keyed format to merge


@dataclass(eq=False, slots=True)
class Unit:
    """A paragraph, a cell or a message. Its passage is translated in place."""

    passage: Passage
    place: str  # where a person finds it: a key, "line 12", "slide 3"
    kind: str = "paragraph"  # or title, heading, item, cell, note, cue, message
    syntax: Syntax | None = None  # of a program's message, whose line ends are then part of its text
    quantity: int | None = None  # the number that a plural form stands for
    translations: list[Translation] = field(default_factory=list)  # of its segments, by the time that it is written


@dataclass
class Content:
    units: Iterable[Unit]  # gone through once, before anything is translated
    write: Callable[[], bytes]  # called once, when the passages hold their translations
    left_out: Sequence[str] = ()  # prose that the format cannot translate, as "place: what"; complete after `units`
