"""What every format shares: a document is passages, and a passage is a row of text and markup."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import regex

from tolka.errors import TolkaError
from tolka.translation.message import OBJECT

Escape = Callable[[str], str]

MAX_BYTES = 100_000_000
MAX_DEPTH = 256  # libxml2's limit, applied to every format
TOO_DEEP = f"markup is nested more than {MAX_DEPTH} deep. Flatten it"
LINK = "a"  # the name of a link's two ends, in any format
RAISED, LOWERED = "sup", "sub"  # the same for a superscript and a subscript
SENTENCE_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…:♪][\p{Pe}\p{Pf}\"']*\s*\Z")


class Role(Enum):
    TEXT = auto()
    OPEN = auto()  # goes, with the CLOSE of the same name, around the corresponding words
    CLOSE = auto()
    OBJECT = auto()  # stands in the sentence like a word: code, an image, a placeholder
    MARK = auto()  # takes no room, and keeps its relative place: a comment, a bookmark
    WRAP = auto()  # a line end for layout only; dropped if the translation is too short for it
    BREAK = auto()  # a line end that is always kept; a BARRIER unless the sentence runs on over it
    BARRIER = auto()  # no sentence crosses it


@dataclass(eq=False, slots=True)
class Fragment:
    role: Role
    markup: Any  # the format's own form of this fragment; None for text that translation made
    text: str = ""
    name: str = ""
    inner: "Passage | None" = None  # replaces `markup` where that holds prose of its own, as an image does
    escape: Escape | None = None  # for `inner`, if it needs another than its surroundings
    respelled: str | None = None  # replaces `markup` once the passage has changed

    def __post_init__(self) -> None:
        if self.role is Role.OBJECT:
            self.text = OBJECT
        elif self.role in (Role.WRAP, Role.BREAK):
            self.text = " "


Passage = list[Fragment]


class Refused(TolkaError):
    """A fault in a document. Whoever knows the document's name puts it in front."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)


def source_text(text: str) -> Fragment:
    """Text that the file spells as it reads."""
    return Fragment(Role.TEXT, text, text)


def new_text(text: str) -> Fragment:
    return Fragment(Role.TEXT, None, text)


def plain_text(passage: Passage) -> str:
    return "".join(fragment.text for fragment in passage)


def is_changed(passage: Passage) -> bool:
    return any(fragment.markup is None for fragment in passage)


def runs_on(before: str, after: str) -> bool:
    """Whether one sentence goes on from the first line into the second."""
    return bool(before.strip()) and after.lstrip()[:1].islower() and not SENTENCE_END.match(before)


def render(passage: Passage, escape: Escape) -> str:
    """Write a passage whose markup is strings. Only new text is escaped, so the rest stays as it was spelled."""

    changed = is_changed(passage)

    def written(fragment: Fragment) -> str:
        if fragment.inner:
            return render(fragment.inner, fragment.escape or escape)
        if changed and fragment.respelled is not None:
            return fragment.respelled
        return escape(fragment.text) if fragment.markup is None else fragment.markup

    return "".join(map(written, passage))
