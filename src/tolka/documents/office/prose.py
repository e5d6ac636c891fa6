"""The prose that has been found in a package's parts, and how each piece goes back."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import regex

from tolka.documents.interface import Content, Unit
from tolka.documents.office.package import Package
from tolka.documents.passage import Fragment, Passage, Role, is_changed, plain_text, render, source_text
from tolka.documents.writing import writing_of
from tolka.documents.xml import XML_SPACE, Element
from tolka.text.scripts import LETTER

RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_NOT_TEXT = re.compile(r"((?:_x000D_|\r)?\n|_x[0-9A-Fa-f]{4}_)")  # Office spells control characters so


class Prose:
    def __init__(self, package: Package, target: str | None) -> None:
        self.package, self.writing = package, writing_of(target)
        self.units: list[Unit] = []
        self.left_out: list[str] = []
        self.seen: set[str] = set()  # parts, of which several others may refer to one
        self._writers: list[tuple[Passage, Callable[[Passage], object]]] = []
        self._afterwards: list[Callable[[], object]] = []

    def add(self, passage: Passage, write: Callable[[Passage], object], place: str, kind: str = "paragraph") -> None:
        """`write` gets the passage if translation has changed it."""
        if LETTER.search(plain_text(passage)):
            self.units.append(Unit(passage, place, kind))
            self._writers.append((passage, write))

    def add_string(self, text: str, write: Callable[[str], object], place: str, kind: str = "paragraph") -> None:
        self.add(line_fragments(text), lambda passage: write(render(passage, str)), place, kind)

    def add_text(self, element: Element, place: str, kind: str = "paragraph") -> None:
        self.add_string(element.text or "", partial(setattr, element, "text"), place, kind)

    def add_attribute(self, element: Element, name: str, place: str, kind: str = "paragraph") -> None:
        self.add_string(element.get(name, ""), partial(element.set, name), place, kind)

    def afterwards(self, step: Callable[[], object]) -> None:
        """Do this once every translation is in its tree."""
        self._afterwards.append(step)

    def is_right_to_left(self) -> bool:
        """Whether most of the units are, as they stand."""
        firsts = [first[0] for unit in self.units if (first := LETTER.search(plain_text(unit.passage)))]
        return 2 * len(RIGHT_TO_LEFT.findall("".join(firsts))) > len(firsts)

    def on_turning(self, turn: Callable[[bool], object]) -> None:
        """If the target is written the other way than the prose so far, tell `turn` whether that is right to left."""
        if self.writing and self.writing.is_right_to_left != self.is_right_to_left():
            self.afterwards(partial(turn, self.writing.is_right_to_left))

    def content(self) -> Content:
        return Content(self.units, self._write, self.left_out)

    def _write(self) -> bytes:
        for passage, write in self._writers:
            if is_changed(passage):
                write(passage)
        for step in self._afterwards:
            step()
        return self.package.write()


def line_fragments(text: str) -> Passage:
    """A string whose line ends count."""
    return [
        Fragment(Role.BREAK if part.endswith("\n") else Role.MARK, part) if index % 2 else source_text(part)
        for index, part in enumerate(_NOT_TEXT.split(text))
        if part
    ]


def joined_text(elements: Sequence[Element]) -> str:
    return "".join(element.text or "" for element in elements)


def replace_text(elements: Sequence[Element], old: str, new: str) -> None:
    """Replace the last `old` in the text of a row of elements. `new` takes the format of its first letter."""
    start = joined_text(elements).rfind(old)
    if start < 0 or old == new:
        return
    end = start + len(old)
    for element in elements:
        text = element.text or ""
        if start < len(text) and end > 0:
            element.text = text[: max(start, 0)] + new + text[end:]
            element.set(XML_SPACE, "preserve")
            new = ""
        start, end = start - len(text), end - len(text)
