"""Taking the markup out of a sentence, and putting it back into the translation, well nested."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property

import regex

from tolka.documents.alignment import Alignment
from tolka.documents.passage import LETTER, OBJECT_CHARACTER, Passage, Piece, Role, plain_text
from tolka.translation.result import Span, Translation

_LAYOUT = regex.compile(r"(?<![ \t])[ \t]*\n[ \t\n]*")
_SYMBOL = regex.compile(r"[\p{N}\p{S}]")
# Model output must not start a line of its own, or hold what XML forbids.
_UNWRITABLE = regex.compile(r"[\x00-\x08\x0a-\x1f\x85\u2028\u2029\ufffe\uffff\p{Cs}]")


@dataclass(eq=False)
class _Node:
    """A tag (OPEN), a MARK or a line end, with its place in the source text."""

    role: Role
    span: Span
    opening: Passage
    children: list["_Node"] = field(default_factory=list)
    closing: Passage = field(default_factory=list)


class Stretch:
    """The pieces `start` to `end` of a passage, which are translated as one text."""

    def __init__(self, passage: Passage, partners: dict[int, int], start: int, end: int) -> None:
        self.start, self.end = start, end
        self._parts: list[str] = []
        self._length = 0
        self._objects: dict[int, Passage] = {}  # by position in the text
        self._nodes = self._read(passage, partners, start, end)
        self.text = "".join(self._parts).rstrip()
        spaced = plain_text(passage[start:end])
        self._margins = spaced[: len(spaced) - len(spaced.lstrip())], spaced[len(spaced.rstrip()) :]
        self.needs_alignment = len(self._objects) > 1 or any(node.role is Role.OPEN for node in self._nodes)

    def _read(self, passage: Passage, partners: dict[int, int], index: int, end: int) -> list[_Node]:
        nodes = []
        while index < end:
            last = partners.get(index, index)
            piece, whole, start = passage[index], passage[index : last + 1], self._length
            text = plain_text(whole)
            if piece.role is Role.TEXT:
                self._add_text(text)
            elif text == text.strip() and _SYMBOL.search(text) and not LETTER.search(text):
                self._add_object(whole)  # also a tag around no words: a linked image, a footnote's number
            elif text.strip():
                first_part = len(self._parts)
                children = self._read(passage, partners, index + 1, last)
                inside = "".join(self._parts[first_part:])
                span = self._length - len(inside.lstrip()), start + len(inside.rstrip())
                nodes.append(_Node(Role.OPEN, span, [piece], children, [passage[last]]))
            else:
                role = piece.role if piece.role in (Role.WRAP, Role.BREAK) else Role.MARK
                nodes.append(_Node(role, (start, start), [part for part in whole if part.role is not Role.TEXT]))
                self._add_text(text)
            index = last + 1
        return nodes

    def _add_text(self, text: str) -> None:
        for index, part in enumerate(_LAYOUT.sub(" ", text).split(OBJECT_CHARACTER)):
            if index:
                self._add_object([Piece(Role.TEXT, None, OBJECT_CHARACTER)])
            if not self._parts:
                part = part.lstrip()
            elif self._parts[-1].endswith(" "):
                part = part.lstrip(" ")
            if part:
                self._parts.append(part)
                self._length += len(part)

    def _add_object(self, pieces: Passage) -> None:
        self._objects[self._length] = pieces
        self._parts.append(OBJECT_CHARACTER)
        self._length += 1

    def restored(self, translation: Translation) -> Passage | None:
        """The translation with this stretch's markup in it, or None to leave the stretch as it is."""
        text = _UNWRITABLE.sub(" ", translation.text)
        if not text.replace(OBJECT_CHARACTER, "").strip() or (text == self.text and len(self._objects) < 2):
            return None
        objects, lost = self._find_objects(text, translation)
        if text == self.text and list(objects.values()) == list(self._objects.values()):
            return None
        pieces = _Placement(self.text, text, translation, objects).place(self._nodes)
        before, after = ([Piece(Role.TEXT, None, margin)] if margin else [] for margin in self._margins)
        return [*before, *pieces, *lost, *after]

    def _find_objects(self, text: str, translation: Translation) -> tuple[dict[int, Passage], Passage]:
        """Each object by its position in the translation, in order where alignment is silent; and any left over."""
        left = dict(self._objects)
        if not left:
            return {}, []
        origins = {
            text.find(OBJECT_CHARACTER, *token.span): self.text.find(OBJECT_CHARACTER, *token.source)
            for token in translation.tokens
            if token.source
        }
        positions = [match.start() for match in regex.finditer(OBJECT_CHARACTER, text)]
        aligned = [left.pop(origins.get(position, -1), None) for position in positions]
        others = iter(left.values())
        found = {position: pieces or next(others, []) for position, pieces in zip(positions, aligned, strict=True)}
        return found, [piece for pieces in others for piece in pieces]


class _Placement:
    def __init__(self, source: str, target: str, translation: Translation, objects: dict[int, Passage]) -> None:
        self.source, self.target, self.tokens, self.objects = source, target, translation.tokens, objects
        self.pieces: Passage = []

    @cached_property
    def alignment(self) -> Alignment:
        return Alignment(self.source, self.target, self.tokens)

    def place(self, nodes: list[_Node]) -> Passage:
        span = len(self.target) - len(self.target.lstrip()), len(self.target.rstrip())
        self._write(nodes, (0, len(self.source)), span)
        return self.pieces

    def _write(self, nodes: list[_Node], source: Span, target: Span) -> None:
        """Write a span of the translation with `nodes` in it. A tag's children stay inside it."""
        position = target[0]
        for node, (start, end) in self._positions(nodes, source, target) if nodes else ():
            self._write_text(position, start)
            self.pieces += node.opening
            if node.role is Role.OPEN:
                self._write(node.children, node.span, (start, end))
            self.pieces += node.closing
            position = max(position, end)
        self._write_text(position, target[1])

    def _write_text(self, start: int, end: int) -> None:
        for part in self.target[start:end].split(OBJECT_CHARACTER):
            if part:
                self.pieces.append(Piece(Role.TEXT, None, part))
            start += len(part)
            if start < end:
                self.pieces += self.objects.get(start, [])
            start += 1

    def _positions(self, nodes: list[_Node], source: Span, target: Span) -> list[tuple[_Node, Span]]:
        words = self.alignment.words
        within = range(*(bisect_left(self.alignment.starts, position) for position in target))
        spans: dict[_Node, Span] = {}
        taken: set[int] = set()
        enclosed: set[int] = set()  # gaps inside a tag; gap n lies before word n
        # Short tags choose first, since they have the fewest words to fall back on.
        for node in sorted((node for node in nodes if node.role is Role.OPEN), key=lambda n: n.span[1] - n.span[0]):
            if run := within if node.span == source else self.alignment.counterpart(node.span, within, taken):
                spans[node] = words[run[0]][0], words[run[-1]][1]
                taken.update(run)
                enclosed.update(run[1:])

        gaps = [(words[gap - 1][1], words[gap][0]) for gap in within[1:] if gap not in enclosed]
        scale = (target[1] - target[0]) / max(source[1] - source[0], 1)

        def nearest(choices: list[Span], node: _Node) -> int:
            wanted = target[0] + (node.span[0] - source[0]) * scale
            after = min(bisect_left(choices, (wanted,)), len(choices) - 1)
            return min(max(after - 1, 0), after, key=lambda index: abs(choices[index][0] - wanted))

        # A line end takes the place of a space, or of any gap in a script without spaces.
        spaces = [gap for gap in gaps if gap[0] < gap[1]] or [gap for gap in gaps if LETTER.match(self.target, gap[1])]
        breaks, first = [node for node in nodes if node.role is Role.BREAK], 0
        for count, node in enumerate(breaks):
            chosen = max(min(nearest(spaces, node), len(spaces) - len(breaks) + count), first) if spaces else first
            spans[node], first = spaces[chosen] if chosen < len(spaces) else (target[1], target[1]), chosen + 1
        used, reached = set(spans.values()), target[0]
        anywhere = [(target[0], target[0]), *gaps, (target[1], target[1])]
        for node in nodes:
            if node.role is Role.WRAP:
                if spaces and (space := spaces[nearest(spaces, node)]) not in used:
                    spans[node] = space
                    used.add(space)
            elif node not in spans:
                clings_to_next = self.source[node.span[0] - 1 : node.span[0]].isspace()
                reached = max(reached, anywhere[nearest(anywhere, node)][clings_to_next])
                spans[node] = reached, reached
        return sorted(((node, spans[node]) for node in nodes if node in spans), key=lambda placed: placed[1])
