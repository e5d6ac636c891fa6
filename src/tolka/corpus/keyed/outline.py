"""A file of messages in one language, as a tree that still holds every character of the file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tolka.errors import Unreadable

DEEPEST = 100
CATEGORIES = ("zero", "one", "two", "few", "many", "other")  # of plural forms, as Unicode names and orders them
# A comment that says just this. "Do not translate the word X" is advice about a message that is to be translated.
_HANDS_OFF = re.compile(
    r"(?im)(?:^|\s)(?:#+|!|//|/\*+|<!--)[ \t]*(?:do ?n[o']t translate|no-?translate|NOI18N)[ \t.!]*(?:\*/|-->|$)"
)


@dataclass(eq=False, slots=True)
class Node:
    """A key with its value, or with the nodes inside it."""

    key: str
    before: str = ""  # the space and comments since the node before, and then all up to the value
    value: str = ""  # as the file spells it
    after: str = ""
    parts: list[str] = field(default_factory=list)  # of a message: its text, unescaped, by turns with any inline tags
    children: "list[Node] | None" = None
    separator: str = ""  # between children
    line: int = 0
    indent: int = 0  # of the children, where that has a meaning
    plural: tuple[str, str] | None = None  # of a plural form: the name that its siblings share, and its category
    is_rigid: bool = False  # its children cannot be added or taken away one by one
    is_for_source: bool = False  # a translation does without it, as it does without a note to the translator

    def __str__(self) -> str:
        inside = self.value if self.children is None else self.separator.join(map(str, self.children))
        return self.before + inside + self.after

    @property
    def text(self) -> str:
        return "".join(self.parts[::2])

    def leaves(self, path: str = "") -> Iterator[tuple[str, "Node"]]:
        """Each value inside, with the keys that lead to it."""
        for child in self.children or ():
            if child.children is None:
                yield path + child.key, child
            else:
                yield from child.leaves(f"{path}{child.key}.")

    def adopt(self, children: list["Node"]) -> None:
        """Number the keys that occur again, and take the messages that a comment protects out of translation."""
        seen = Counter[str]()
        for child in children:
            seen[child.key] += 1
            if seen[child.key] > 1:
                child.key += f"#{seen[child.key]}"
            if _HANDS_OFF.search(child.before) or _HANDS_OFF.search(child.after if child.children is None else ""):
                child.protect()
        self.children = children

    def protect(self) -> None:
        self.parts, self.plural = [], None
        for child in self.children or ():
            child.protect()

    def mark_plurals(self) -> None:
        """For a mapping whose keys are all plural categories, as in Rails."""
        keys = {child.key for child in self.children or () if child.parts}
        if {"other"} < keys <= set(CATEGORIES) and len(keys) == len(self.children or ()):
            for child in self.children or ():
                child.plural = "", child.key


class Dialect(NamedTuple):
    parse: Callable[[str, str], Node]  # from a file's text, with LF for line ends, and its name
    spell: Callable[[list[str], Node], str]  # a message's parts as a value, in the manner of this node's


class Cutter:
    """Hands a text out from start to end, so that nothing is lost between the nodes."""

    def __init__(self, text: str, name: str, line: int = 1) -> None:
        self.text, self.name = text, name
        self.position, self.line = 0, line

    def until(self, end: int) -> str:
        taken = self.text[self.position : end]
        self.position, self.line = max(end, self.position), self.line + taken.count("\n")
        return taken

    def matching(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.position)
        return self.until(found.end()) if found else ""

    def rest(self) -> str:
        return self.until(len(self.text))

    def heading(self, first_key: int) -> str:
        """What stands before the last empty line above the first key, as a licence does, belongs to no message."""
        return self.until(self.text.rfind("\n\n", self.position, first_key) + 1)

    def refusal(self, reason: str) -> Unreadable:
        return Unreadable(f"{self.name}, line {self.line}: {reason}")

    def check_depth(self, depth: int) -> None:
        if depth > DEEPEST:
            raise self.refusal(f"keys are nested more than {DEEPEST} deep. Flatten them")


def by_lines(parse: Callable[[Cutter], Node]) -> Callable[[str, str], Node]:
    """Give the first node a line end before it, like every other, so that nodes can change places."""

    def parse_text(text: str, name: str) -> Node:
        return parse(Cutter(f"\n{text}", name, line=0))

    return parse_text


def written(root: Node) -> str:
    return str(root).removeprefix("\n")
