"""Messages that a program will format, whose translation must take the same arguments."""

import re
from itertools import count

from tolka.documents.messages import message_escape, message_pieces
from tolka.documents.passage import Passage, Piece, Role, render

_PRINTF = re.compile(r"(%%|%(?:\d+\$|\([^()]*\))?[-+ #0']*+[\d*]*+(?:\.[\d*]+)?(?:<PRI\w+>|[hlLqjzt]{0,2}[a-zA-Z@]))")
_BRACES = re.compile(r"(\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*+\})")
_POSITIONAL = re.compile(r"%%|(%(?!\d+\$|\()|\{(?=[}:!]))")
_NUMBERABLE = {"c", "objc", "php", "awk", "java-printf"}  # their printf takes %2$s
_PRINTF_FORMATS = _NUMBERABLE | {"python", "javascript", "perl", "ruby", "lua", "tcl"}


class FormatString:
    def __init__(self, message: str, flags: str) -> None:
        self.formats = {flag.removesuffix("-format") for flag in re.findall(r"[\w-]+", flags)}
        self.directive, self.specials = None, ""
        if self.formats & _PRINTF_FORMATS:
            self.directive, self.specials = _PRINTF, "%"
        elif self.formats & {"python-brace", "csharp"}:
            self.directive, self.specials = _BRACES, "{}"
        self.passage = [part for piece in message_pieces(message) for part in self._split(piece)]
        self.order = self._positional()

    def _split(self, piece: Piece) -> Passage:
        if piece.role is not Role.TEXT or not self.directive:
            return [piece]
        return [
            Piece(Role.TEXT, part, part[0] if index % 2 else part)
            if index % 2 == 0 or part in ("%%", "{{", "}}")
            else Piece(Role.OBJECT, part)
            for index, part in enumerate(self.directive.split(piece.text))
            if part
        ]

    def _positional(self) -> Passage:
        """The pieces that take their arguments by position."""
        markup = (piece for piece in self.passage if self.directive and piece.role is not Role.TEXT)
        return [piece for piece in markup if any(_POSITIONAL.findall(piece.markup))]

    def write(self) -> str:
        if (moved := self._positional()) != self.order:
            self._keep_arguments(moved)
        escape, doubled = message_escape(self.passage), {ord(special): special * 2 for special in self.specials}
        return render(self.passage, lambda text: escape(text).translate(doubled))

    def _keep_arguments(self, moved: Passage) -> None:
        """Number the arguments where the language allows; otherwise they have to stay in the source's order."""
        if self.formats & _NUMBERABLE and not any("*" in piece.markup for piece in moved):
            numbers = count(1)
            for piece in self.order:
                piece.markup = _POSITIONAL.sub(lambda match: f"%{next(numbers)}$" if match[1] else "%%", piece.markup)
        else:
            places = [piece for piece in moved if piece.role is Role.OBJECT]
            directives = [piece.markup for piece in self.order if piece.role is Role.OBJECT]
            for piece, directive in zip(places, directives, strict=True):
                piece.markup = directive
