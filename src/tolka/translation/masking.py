"""What the model reads in place of a sentence: stand-ins for its protected items, and ordinary case for capitals."""

import bisect
from collections.abc import Set
from typing import NamedTuple

import regex

from tolka.storage.loaded import Description
from tolka.text.scripts import LETTER
from tolka.text.vocabulary import Vocabulary
from tolka.translation.protecting import Item, Protector
from tolka.translation.result import Span

_COUNT = regex.compile(r"%.*[diu]|\{+\s*(?:n|num|count|number)\s*\}+")
# Models copy both kinds well, and build the right grammar around a number and a name.
_NUMBERS = [str(number) for number in range(37, 99, 2)]
_NAMES = [f"{letter}{digit}" for letter in "XQ" for digit in range(1, 10)]


class Context(NamedTuple):
    """What all the sentences of one call share."""

    vocabulary: Vocabulary
    protector: Protector
    prefix: list[int]
    description: Description
    safeguards: bool  # the description's, except that a trace has none
    detailed: bool


class Stretch(NamedTuple):
    """A stretch of what the model reads, and where it came from."""

    start: int
    origin: Span
    item: Item | None


class Masked:
    def __init__(
        self, line: str, span: Span, items: list[Item], context: Context, left_out: Set[Item], shows_terms: bool
    ) -> None:
        """With `shows_terms`, glossary terms are shown already translated, or the model would add its own word too."""
        self.line, self.span, self.items, self.context, self.left_out = line, span, items, context, set(left_out)
        self.stand_ins: dict[Item, str] = {}
        parts: list[tuple[Span, Item | None]] = []
        start = span[0]
        for item in items:
            parts += [((start, item.start), None), ((item.start, item.end), item)]
            start = item.end
            if item.kind == "word" and item not in left_out:
                self._choose_stand_in(item)
            elif item.kind == "term" and shows_terms and not any(map(context.protector.lacks, item.text)):
                self.stand_ins[item] = item.text
        parts.append(((start, span[1]), None))

        prose = "".join(line[slice(*origin)] for origin, item in parts if not item or item.kind == "term")
        self.has_words = bool(LETTER.search(prose)) or not context.safeguards
        self.capitals = context.safeguards and prose.isupper() and len(LETTER.findall(prose)) > 3
        self.text = ""
        self.stretches: list[Stretch] = []
        for origin, held in parts:
            self._append(origin, held)
        self.tokens = context.vocabulary.source.encode(self.text)

    def _choose_stand_in(self, item: Item) -> None:
        sentence, lacks = self.line[slice(*self.span)], self.context.protector.lacks
        for name in _NUMBERS if _COUNT.fullmatch(item.text) else _NAMES:
            if name not in sentence and name not in self.stand_ins.values() and not any(map(lacks, name)):
                self.stand_ins[item] = name
                return
        self.left_out.add(item)

    def _append(self, origin: Span, item: Item | None) -> None:
        shown = self.line[slice(*origin)]
        if item in self.left_out:  # the gap must neither join two words nor strand punctuation
            word_follows = self.line[origin[1] : origin[1] + 1].isalnum()
            self.text = self.text if word_follows else self.text.rstrip(" ")
            shown = " " * (word_follows and self.text[-1:].isalnum())
        elif item in self.stand_ins:
            shown = " " * self.text[-1:].isdigit() + self.stand_ins[item]
        elif self.capitals:
            shown = regex.sub(r"\bi\b(?=['’ ])", "I", shown.lower())
            if not LETTER.search(self.text):
                shown = LETTER.sub(lambda letter: letter[0].title(), shown, count=1)
        self.stretches.append(Stretch(len(self.text), origin, item))
        self.text += self.context.protector.readable(shown)

    def spans(self) -> list[Span]:
        """Where in the line each token came from."""
        starts, spans = [stretch.start for stretch in self.stretches], []
        for start, end in self.context.vocabulary.source.spans(self.text):
            offset, (low, high), item = self.stretches[max(bisect.bisect_right(starts, start) - 1, 0)]
            if item not in self.stand_ins:
                low, high = min(low + start - offset, high), min(low + end - offset, high)
            spans.append((low, high))
        return spans
