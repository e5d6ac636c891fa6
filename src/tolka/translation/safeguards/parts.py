"""The typed parts of a message. What lies between them is prose."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from tolka.translation.message import OBJECT, Message
from tolka.translation.result import Span, Translation

UNSEEN = "\u00ad"


class Kind(Enum):
    COPY = auto()  # stands in the sentence like a word, and the model reads a stand-in: a link, a placeholder
    SYMBOL = auto()  # is left out, and put back where attention says: an emoji
    TAG = auto()  # goes, with its partner, round the words that translate theirs
    QUOTE = auto()  # one end of a quotation of several sentences
    BARRIER = auto()  # no sentence crosses it: a tab, a line end
    WRAP = auto()  # a line end within a sentence, which the translation gets too
    ACCELERATOR = auto()  # the mark before a menu's key
    SPELLING = auto()  # is read as its `text`: %%, &amp;, a soft hyphen, a line end that is reflowed
    TERM = auto()  # from the glossary


# What each kind looks like while a message is being read and split.
_FILLERS = {Kind.COPY: OBJECT, Kind.BARRIER: "\n", Kind.ACCELERATOR: UNSEEN}


class Nested(NamedTuple):
    """Prose inside a part, such as the branches of a plural."""

    messages: list[Message]
    assemble: Callable[[list[str]], str]  # the part's text, from their translations
    is_sentence: bool = True  # whether their flags count


@dataclass(eq=False, slots=True)
class Part:
    start: int
    end: int
    kind: Kind
    text: str  # what the translation holds for it
    is_placeholder: bool = False
    is_count: bool = False  # the model reads a number for it
    is_positional: bool = False  # it takes its value by its place among the others
    is_foreign: bool = False  # it is prose that the model cannot read
    is_opening: bool = False
    partner: "Part | None" = None  # a tag's other end
    choices: Sequence[str] = ()  # all the translations of a term
    ending: str = ""  # what a term has in the source beyond its entry's form
    nested: Nested | None = None
    inner: Sequence[Translation] = ()  # of the nested messages

    @property
    def span(self) -> Span:
        return self.start, self.end


def shadow(text: str, parts: Iterable[Part], start: int = 0, end: int | None = None) -> str:
    """`text` with its parts blanked out and every position kept, so that patterns see only prose."""
    written, done = [], start
    for part in parts:
        if part.kind is Kind.TERM:
            continue
        size = part.end - part.start
        if part.kind is Kind.SPELLING:
            blank = part.text.ljust(size, " " if part.text == " " else UNSEEN)
        else:
            blank = _FILLERS.get(part.kind, " ") * size
        written += [text[done : part.start], blank]
        done = part.end
    return "".join(written) + text[done:end]


def overlaid(text: str, parts: list[Part], larger: list[Part]) -> list[Part]:
    """Both lists as one, in order. Each of `larger` takes in the parts that it touches, and must be a copy."""
    if not larger:
        return parts
    result: list[Part] = []
    groups: list[list[Part]] = []
    reached, outer = 0, set(larger)
    for part in sorted([*larger, *parts], key=lambda part: part.start):
        if part.start >= reached:
            groups.append([])
        groups[-1].append(part)
        reached = max(reached, part.end)
    for group in groups:
        if len(group) == 1:
            result += group
            continue
        inside = [part for part in group if part not in outer]
        span = group[0].start, max(part.end for part in group)
        result.append(_copy_around(text, span, inside, any(part.is_foreign for part in group)))
    return result


def _copy_around(text: str, span: Span, inside: list[Part], is_foreign: bool) -> Part:
    written, done = [], span[0]
    for part in inside:
        if part.kind is Kind.COPY:  # its nested prose may be translated already
            written += [text[done : part.start], part.text]
            done = part.end
        if part.partner:
            part.partner.partner = None
    return Part(
        *span,
        Kind.COPY,
        "".join(written) + text[done : span[1]],
        is_placeholder=any(part.is_placeholder for part in inside),
        is_count=bool(inside) and all(part.is_count for part in inside),
        is_positional=any(part.is_positional for part in inside),
        is_foreign=is_foreign,
        inner=[translation for part in inside for translation in part.inner],
    )


def copy_of(text: str, span: Span) -> Part:
    return Part(*span, Kind.COPY, text[slice(*span)])
