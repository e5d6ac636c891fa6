"""What PO and XLIFF share: a program's messages, and the language of the catalogue that holds them."""

import re
from collections.abc import Iterator

from tolka.documents.html import tag_role
from tolka.documents.passage import Escape, Passage, Piece, Refused, Role, runs_on
from tolka.text.languages import language_code

_MARKUP = re.compile(r"(?P<layout>(?<![^\S\n\t])\s*[\n\r\t]\s*)|</?(?P<tag>[a-zA-Z][\w:-]*+)[^<>]*>|&#?\w+;")


def message_pieces(message: str) -> Iterator[Piece]:
    """Messages have meaningful line ends, and often hold HTML."""
    closed = set(re.findall(r"</([\w:-]+)", message.lower()))
    done = 0
    for match in _MARKUP.finditer(message):
        if match.start() < done:
            continue
        before, markup, name = message[done : match.start()], match[0], (match["tag"] or "").lower()
        role = Role.OBJECT  # an entity, or a word in angle brackets such as <file>
        if match["layout"]:
            wraps = markup.strip(" ") == "\n" and runs_on(before, message[match.end() : match.end() + 1])
            role = Role.WRAP if wraps else Role.BARRIER
        elif name in closed or name == "br":
            role = tag_role(name, closing=markup[1] == "/")
            if role is Role.OBJECT and (end := message.find(f"</{name}>", match.end())) >= 0:
                markup = message[match.start() : end + len(name) + 3]
        if before:
            yield Piece(Role.TEXT, before, before)
        yield Piece(role, markup, name=name)
        done = match.start() + len(markup)
    if rest := message[done:]:
        yield Piece(Role.TEXT, rest, rest)


def message_escape(passage: Passage) -> Escape:
    """A message with HTML tags in it will be shown as HTML."""
    is_html = any(piece.name and isinstance(piece.markup, str) and "</" in piece.markup for piece in passage)
    return lambda text: text.replace("<", "&lt;") if is_html else text


def needs_relabelling(declared: str | None, target: str | None, has_translations: bool) -> bool:
    """Whether a catalogue about to get new translations must be given the target's name. Mixing two is refused."""
    if not target:
        return False
    current = _language(declared or "")
    if current == (_language(target) or target) or declared == target:
        return False
    if current and has_translations:
        raise Refused(
            f"it holds translations into {declared}, which would be mixed with {target}. "
            f"Use --to {current}, or start from a file without translations"
        )
    return True


def _language(name: str) -> str | None:
    return language_code(re.split(r"[@.]", name)[0]) if name else None  # gettext writes sr@latin and de_DE.UTF-8
