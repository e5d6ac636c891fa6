"""Taking the markup out of a sentence, and putting it back into the translation."""

import re
from dataclasses import replace
from typing import NamedTuple

import regex

from tolka.documents.passage import LOWERED, OBJECT, RAISED, Passage, Role, new_text, plain_text
from tolka.text.scripts import LETTER
from tolka.translation.alignment import object_origins
from tolka.translation.markup import Kind, Markup, place_markup
from tolka.translation.result import Span, Translation

_LAYOUT = re.compile(r"(?<![ \t])[ \t]*\n[ \t\n]*")
_SYMBOL = regex.compile(r"[\p{N}\p{S}]")
_FORBIDDEN_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\ud800-\udfff]")
_LINE_END = re.compile(r"[\n\r\x85\u2028\u2029]")
_ADDRESS = re.compile(r"(?:[a-z]+://|www\.|[@#]\w|[\w.+-]++@\w|(?:[\w-]++\.)++[a-z]{2,}/)[!-~…]*", re.ASCII)
_BASE = regex.compile(  # 10, x, km, NaHCO; after any other word, a superscript is a footnote's number
    r"(?r)(?:\ufffc|(?<![\p{L}\d])(?:(?:\d+[.,])*\d*(?:\d|\p{L}|[kcdmµn]m|ft|yd|mi|log)|(?:\p{Lu}\p{Ll}?){2,6}))\Z"
)
_REST_OF_FORMULA = regex.compile(r"(?:\p{Lu}\p{Ll}?)++(?!\p{L})")
_ORDINAL_ENDINGS = {"st", "nd", "rd", "th", "e", "er", "re", "ème", "o", "a"}
_KINDS = {Role.WRAP: Kind.WRAP, Role.BREAK: Kind.BREAK}


class _Tags(NamedTuple):
    opening: Passage
    closing: Passage


class TaggedText:
    """The fragments `start` to `end` of a passage, as the text that is translated and the markup beside it.

    A program's message keeps its layout: its line ends are part of its text.
    """

    __slots__ = ("_keeps_layout", "_margins", "_markup", "_objects", "end", "start", "text")

    def __init__(self, passage: Passage, partners: dict[int, int], start: int, end: int, keeps_layout: bool) -> None:
        self.start, self.end, self._keeps_layout = start, end, keeps_layout
        reader = _Reader(passage, partners, keeps_layout)
        self._markup = tuple(reader.read(start, end))
        self._objects = tuple(reader.objects.items())
        self.text = "".join(reader.parts).rstrip()
        spaced = plain_text(passage[start:end])
        margins = spaced[: len(spaced) - len(spaced.lstrip())], spaced[len(spaced.rstrip()) :]
        self._margins = margins if any(margins) else ("", "")  # shared, since a large file has many

    @property
    def needs_alignment(self) -> bool:
        return len(self._objects) > 1 or any(markup.kind is Kind.PAIR for markup in self._markup)

    @property
    def has_markup(self) -> bool:
        return bool(self._objects) or self.needs_alignment

    def phrases(self) -> list[Span]:
        """What each pair of tags encloses, the outer ones first."""
        pairs = [markup for markup in self._markup if markup.kind is Kind.PAIR]
        for pair in pairs:
            pairs += (child for child in pair.children if child.kind is Kind.PAIR)
        return [pair.span for pair in pairs]

    def restored(self, translation: Translation) -> Passage | None:
        """The translation with this text's markup in it, or None to leave the text as it is."""
        text = _FORBIDDEN_IN_XML.sub(lambda match: match[0] if match[0] in self.text else " ", translation.text)
        if not self._keeps_layout:
            text = _LINE_END.sub(" ", text)
        translation = replace(translation, text=text)
        objects, lost = self._find_objects(translation)
        if text == self.text and list(objects.values()) == [fragments for _, fragments in self._objects]:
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
        origins = object_origins(self.text, translation)
        positions = [match.start() for match in re.finditer(OBJECT, text)]
        aligned = [left.pop(origins.get(position, -1), None) for position in positions]
        others = iter(left.values())
        found = {position: known or next(others, []) for position, known in zip(positions, aligned, strict=True)}
        return found, [fragment for fragments in others for fragment in fragments]


def is_address(text: str) -> bool:
    """A link's text that spells out where it leads, perhaps in several spans."""
    return bool(_ADDRESS.fullmatch(text))


class _Reader:
    def __init__(self, passage: Passage, partners: dict[int, int], keeps_layout: bool) -> None:
        self.passage, self.partners, self.keeps_layout = passage, partners, keeps_layout
        self.parts: list[str] = []
        self.length = 0
        self.objects: dict[int, Passage] = {}  # by position in the text
        self.fixed = 0  # markup refers to the text up to here, so that no script can take its base from there
        self.formula_end = -1

    def read(self, index: int, end: int) -> list[Markup[_Tags]]:
        found = []
        self.fixed = self.length
        while index < end:
            last = self.partners.get(index, index)
            fragment, whole, start = self.passage[index], self.passage[index : last + 1], self.length
            text = plain_text(whole)
            is_tight = bool(text) and text == text.strip()
            is_script = is_tight and fragment.name in (RAISED, LOWERED) and self.length > self.fixed
            if fragment.role is Role.TEXT:
                self._add_text(text)
            elif is_script and text in _ORDINAL_ENDINGS and self.parts[-1][-1].isdigit():
                # The target writes its ordinals another way, so the tags stay empty.
                found.append(Markup(Kind.MARK, (start, start), _tags_only(whole)))
                self._add_text(text)
            elif is_script and (base := _BASE.match(self.parts[-1])):
                self._add_script(base[0], whole)
            elif (is_tight and _SYMBOL.search(text) and not LETTER.search(text)) or is_address(text):
                self._add_object(whole)  # also a tag around no words: a linked image, a footnote's number
            elif text.strip():
                first_part = len(self.parts)
                children = self.read(index + 1, last)
                inside = "".join(self.parts[first_part:])
                span = self.length - len(inside.lstrip()), start + len(inside.rstrip())
                found.append(Markup(Kind.PAIR, span, _Tags([fragment], [self.passage[last]]), children))
                self.fixed = self.length
            else:
                found.append(Markup(_KINDS.get(fragment.role, Kind.MARK), (start, start), _tags_only(whole)))
                self._add_text(text)
                self.fixed = self.length
            index = last + 1
        return found

    def _add_script(self, base: str, script: Passage) -> None:
        """An exponent or an index makes one object with the number, unit or formula that it stands on."""
        if base != OBJECT:
            if before := self.parts.pop().removesuffix(base):
                self.parts.append(before)
            self.length -= len(base)
            self._add_object([new_text(base)])
        self.objects[self.length - 1] += script
        self.formula_end = self.length

    def _add_text(self, text: str) -> None:
        if self.formula_end == self.length > self.fixed and (rest := _REST_OF_FORMULA.match(text)):
            self.objects[self.length - 1].append(new_text(rest[0]))
            text = text[rest.end() :]
        if not self.keeps_layout and "\n" in text:
            text = _LAYOUT.sub(" ", text)
        for index, part in enumerate(text.split(OBJECT)):
            if index:
                self._add_object([new_text(OBJECT)])
            if not self.parts:
                part = part.lstrip()
            elif self.parts[-1].endswith(" ") and not self.keeps_layout:
                part = part.lstrip(" ")
            if part:
                self.parts.append(part)
                self.length += len(part)

    def _add_object(self, fragments: Passage) -> None:
        self.objects[self.length] = fragments
        self.parts.append(OBJECT)
        self.length += 1


def _tags_only(fragments: Passage) -> _Tags:
    return _Tags([fragment for fragment in fragments if fragment.role is not Role.TEXT], [])


def _words(text: str, start: int, end: int, objects: dict[int, Passage]) -> Passage:
    fragments = []
    for part in text[start:end].split(OBJECT):
        if part:
            fragments.append(new_text(part))
        start += len(part)
        if start < end:
            fragments += objects.get(start, [])
        start += 1
    return fragments
