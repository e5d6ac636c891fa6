"""Taking the markup out of a sentence, and putting it back into the translation."""

import re
from dataclasses import replace
from typing import NamedTuple

import regex

from tolka.documents.passage import LETTER, OBJECT_CHARACTER, Passage, Role, new_text, plain_text
from tolka.translation.markup import Kind, Markup, place_markup
from tolka.translation.result import Translation

_LAYOUT = re.compile(r"(?<![ \t])[ \t]*\n[ \t\n]*")
_SYMBOL = regex.compile(r"[\p{N}\p{S}]")
_FORBIDDEN_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\ud800-\udfff]")
_LINE_END = re.compile(r"[\n\r\x85\u2028\u2029]")
_KINDS = {Role.WRAP: Kind.WRAP, Role.BREAK: Kind.BREAK}


class _Tags(NamedTuple):
    opening: Passage
    closing: Passage


class TaggedText:
    """The fragments `start` to `end` of a passage, as the text that is translated and the markup beside it.

    A program's message keeps its layout: its line ends are part of its text.
    """

    __slots__ = ("_keeps_layout", "_length", "_margins", "_markup", "_objects", "_parts", "end", "start", "text")

    def __init__(self, passage: Passage, partners: dict[int, int], start: int, end: int, keeps_layout: bool) -> None:
        self.start, self.end, self._keeps_layout = start, end, keeps_layout
        self._parts: list[str] = []
        self._length = 0
        self._objects: dict[int, Passage] = {}  # by position in the text
        self._markup = self._read(passage, partners, start, end)
        self.text = "".join(self._parts).rstrip()
        del self._parts
        spaced = plain_text(passage[start:end])
        self._margins = spaced[: len(spaced) - len(spaced.lstrip())], spaced[len(spaced.rstrip()) :]

    @property
    def needs_alignment(self) -> bool:
        return len(self._objects) > 1 or any(markup.kind is Kind.PAIR for markup in self._markup)

    def _read(self, passage: Passage, partners: dict[int, int], index: int, end: int) -> list[Markup[_Tags]]:
        found = []
        while index < end:
            last = partners.get(index, index)
            fragment, whole, start = passage[index], passage[index : last + 1], self._length
            text = plain_text(whole)
            if fragment.role is Role.TEXT:
                self._add_text(text)
            elif text == text.strip() and _SYMBOL.search(text) and not LETTER.search(text):
                self._add_object(whole)  # also a tag around no words: a linked image, a footnote's number
            elif text.strip():
                first_part = len(self._parts)
                children = self._read(passage, partners, index + 1, last)
                inside = "".join(self._parts[first_part:])
                span = self._length - len(inside.lstrip()), start + len(inside.rstrip())
                found.append(Markup(Kind.PAIR, span, _Tags([fragment], [passage[last]]), children))
            else:
                tags = _Tags([part for part in whole if part.role is not Role.TEXT], [])
                found.append(Markup(_KINDS.get(fragment.role, Kind.MARK), (start, start), tags))
                self._add_text(text)
            index = last + 1
        return found

    def _add_text(self, text: str) -> None:
        if not self._keeps_layout and "\n" in text:
            text = _LAYOUT.sub(" ", text)
        for index, part in enumerate(text.split(OBJECT_CHARACTER)):
            if index:
                self._add_object([new_text(OBJECT_CHARACTER)])
            if not self._parts:
                part = part.lstrip()
            elif self._parts[-1].endswith(" ") and not self._keeps_layout:
                part = part.lstrip(" ")
            if part:
                self._parts.append(part)
                self._length += len(part)

    def _add_object(self, fragments: Passage) -> None:
        self._objects[self._length] = fragments
        self._parts.append(OBJECT_CHARACTER)
        self._length += 1

    def restored(self, translation: Translation) -> Passage | None:
        """The translation with this text's markup in it, or None to leave the text as it is."""
        text = _FORBIDDEN_IN_XML.sub(lambda match: match[0] if match[0] in self.text else " ", translation.text)
        if not self._keeps_layout:
            text = _LINE_END.sub(" ", text)
        translation = replace(translation, text=text)
        objects, lost = self._find_objects(translation)
        if text == self.text and list(objects.values()) == list(self._objects.values()):
            return None
        before, after = ([new_text(margin)] if margin else [] for margin in self._margins)
        fragments, position = before, len(text) - len(text.lstrip())
        for (start, end), markup, is_closing in place_markup(self._markup, self.text, translation):
            fragments += _words(text, position, start, objects)
            fragments += markup.payload.closing if is_closing else markup.payload.opening
            position = end
        return [*fragments, *_words(text, position, len(text.rstrip()), objects), *lost, *after]

    def _find_objects(self, translation: Translation) -> tuple[dict[int, Passage], Passage]:
        """Each object by its position in the translation, in order where alignment is silent; and any left over."""
        left, text = dict(self._objects), translation.text
        if not left:
            return {}, []
        origins = {
            text.find(OBJECT_CHARACTER, *token.span): self.text.find(OBJECT_CHARACTER, *token.source)
            for token in translation.tokens
            if token.source
        }
        positions = [match.start() for match in re.finditer(OBJECT_CHARACTER, text)]
        aligned = [left.pop(origins.get(position, -1), None) for position in positions]
        others = iter(left.values())
        found = {position: known or next(others, []) for position, known in zip(positions, aligned, strict=True)}
        return found, [fragment for fragments in others for fragment in fragments]


def _words(text: str, start: int, end: int, objects: dict[int, Passage]) -> Passage:
    fragments = []
    for part in text[start:end].split(OBJECT_CHARACTER):
        if part:
            fragments.append(new_text(part))
        start += len(part)
        if start < end:
            fragments += objects.get(start, [])
        start += 1
    return fragments
