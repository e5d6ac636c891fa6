"""Where a sentence's tags, marks and line ends go in its translation."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

from tolka.translation.alignment import WordAlignment
from tolka.translation.result import Span, Translation

Payload = TypeVar("Payload")


class Kind(Enum):
    PAIR = auto()  # two tags, which go around the words that translate theirs
    MARK = auto()  # takes no room, and keeps its relative place
    BREAK = auto()  # a line end that is always kept
    WRAP = auto()  # a line end that is dropped if the translation is too short for it


@dataclass(eq=False, slots=True)
class Markup(Generic[Payload]):
    kind: Kind
    span: Span  # in the source, which holds no markup; empty unless it is a PAIR
    payload: Payload
    children: Sequence["Markup[Payload]"] = field(default=())


class Placed(NamedTuple, Generic[Payload]):
    span: Span  # what it replaces in the translation: nothing, or the space that a line end takes
    markup: Markup[Payload]
    is_closing: bool = False


def place_markup(markup: Sequence[Markup[Payload]], source: str, translation: Translation) -> list[Placed[Payload]]:
    """Each tag's place, from left to right, at word boundaries and well nested. A pair without words stays, empty."""
    if not markup:
        return []
    text = translation.text
    whole = len(text) - len(text.lstrip()), max(len(text.rstrip()), len(text) - len(text.lstrip()))
    return list(_nested(WordAlignment(source, text, translation.tokens), markup, (0, len(source)), whole))


def _nested(
    alignment: WordAlignment, siblings: Sequence[Markup[Payload]], source: Span, target: Span
) -> Iterator[Placed[Payload]]:
    spans = _Row(alignment, source, target).spans(siblings)
    reached = target[0]
    for markup in sorted((markup for markup in siblings if markup in spans), key=spans.__getitem__):
        start, end = (max(position, reached) for position in spans[markup])
        if markup.kind is Kind.PAIR:
            yield Placed((start, start), markup)
            if markup.children:
                yield from _nested(alignment, markup.children, markup.span, (start, end))
            yield Placed((end, end), markup, is_closing=True)
        else:
            yield Placed((start, end), markup)
        reached = end


class _Row:
    """A span of the source and its translation, in which markup lies side by side."""

    def __init__(self, alignment: WordAlignment, source: Span, target: Span) -> None:
        self.alignment, self.source, self.target = alignment, source, target
        self.words = range(*(bisect_left(alignment.starts, position) for position in target))
        self.found: dict[Markup, Span] = {}

    def spans(self, siblings: Sequence[Markup]) -> dict[Markup, Span]:
        gaps = self._place_pairs([markup for markup in siblings if markup.kind is Kind.PAIR])
        # A line end takes the place of a space, or of any gap in a script without spaces.
        spaces = [gap for gap in gaps if gap[0] < gap[1]]
        spaces = spaces or [gap for gap in gaps if self.alignment.target[gap[1]].isalpha()]
        self._place_breaks([markup for markup in siblings if markup.kind is Kind.BREAK], spaces)
        self._place_wraps([markup for markup in siblings if markup.kind is Kind.WRAP], spaces)
        rest = [markup for markup in siblings if markup not in self.found and markup.kind is not Kind.WRAP]
        self._place_marks(rest, gaps)
        return self.found

    def _place_pairs(self, pairs: list[Markup]) -> list[Span]:
        """Gives the gaps between words that no pair encloses."""
        words = self.alignment.words
        taken: set[int] = set()
        enclosed: set[int] = set()  # gap n lies before word n
        # Short pairs choose first, since they have the fewest words to fall back on.
        for pair in sorted(pairs, key=lambda pair: pair.span[1] - pair.span[0]):
            run = self.words if pair.span == self.source else self.alignment.counterpart(pair.span, self.words, taken)
            if run:
                self.found[pair] = words[run[0]][0], words[run[-1]][1]
                taken.update(run)
                enclosed.update(run[1:])
        return [(words[gap - 1][1], words[gap][0]) for gap in self.words[1:] if gap not in enclosed]

    def _place_breaks(self, breaks: list[Markup], spaces: list[Span]) -> None:
        first_free = 0
        for count, markup in enumerate(breaks):
            last_free = len(spaces) - len(breaks) + count  # the later ones need spaces too
            chosen = max(min(self._nearest(spaces, markup), last_free), first_free) if spaces else first_free
            self.found[markup] = spaces[chosen] if chosen < len(spaces) else (self.target[1], self.target[1])
            first_free = chosen + 1

    def _place_wraps(self, wraps: list[Markup], spaces: list[Span]) -> None:
        used = set(self.found.values())
        for markup in wraps:
            if spaces and (space := spaces[self._nearest(spaces, markup)]) not in used:
                self.found[markup] = space
                used.add(space)

    def _place_marks(self, marks: list[Markup], gaps: list[Span]) -> None:
        start, end = self.target
        anywhere, reached = [(start, start), *gaps, (end, end)], start
        for markup in marks:
            clings_to_next = self.alignment.source[markup.span[0] - 1 : markup.span[0]].isspace()
            reached = max(reached, anywhere[self._nearest(anywhere, markup)][clings_to_next])
            self.found[markup] = reached, reached

    def _nearest(self, choices: list[Span], markup: Markup) -> int:
        scale = (self.target[1] - self.target[0]) / max(self.source[1] - self.source[0], 1)
        wanted = self.target[0] + (markup.span[0] - self.source[0]) * scale
        after = min(bisect_left(choices, (wanted,)), len(choices) - 1)
        return min(max(after - 1, 0), after, key=lambda index: abs(choices[index][0] - wanted))
