"""The mark before the letter that opens a menu item: _Save, E&xit."""

import regex

from tolka.translation.edits import Edit
from tolka.translation.result import Span
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.repertoire import Repertoire

_MARKED = regex.compile(
    r"(?<![\w&/.=\ufffc-])(?P<head>[\p{L}-]*+)(?P<mark>[_&])(?P<tail>[\p{L}\p{N}]++)(?![_&(=]|[./]\w)"
)
_APPENDED = regex.compile(r" ?\([_&][A-Za-z0-9]\)")  # 保存(_S)
_KEY = regex.compile(r"[A-Za-z0-9]")
_ALPHABETIC = regex.compile(r"[\p{Lu}\p{Ll}\p{Arabic}\p{Hebrew}](?<!\p{M}|\p{P}|\p{N})")
_ENDING = regex.compile(r"(?r)[.…:：\s]*\Z")


def accelerator_in(prose: str, repertoire: Repertoire) -> list[Part]:
    """A label has one at most. An underscore within a word may also be an identifier's."""
    if appended := _APPENDED.search(prose):
        return [Part(appended.start(), appended.end(), Kind.ACCELERATOR, appended[0].strip(" ()"))]
    found = [word for word in _MARKED.finditer(prose) if _is_accelerator(word, repertoire)]
    if len(found) != 1:
        return []
    return [
        Part(found[0].start("mark"), found[0].end("mark"), Kind.ACCELERATOR, found[0]["mark"] + found[0]["tail"][0])
    ]


def _is_accelerator(word: regex.Match[str], repertoire: Repertoire) -> bool:
    head, tail = word["head"].rpartition("-")[2], word["tail"]
    if not head:
        return not word["head"].startswith("-")
    if head.isupper() and tail.isupper():  # GIT_DIR, AT&T
        return False
    if word["mark"] == "&" or (word[0].istitle() is False and (head + tail).istitle()):
        return True
    return repertoire.size(head + tail) < min(repertoire.size(head) + repertoire.size(tail), 3)


def accelerator_edit(accelerator: Part, text: str, taken: list[Span]) -> Edit:
    """Before the source's own key if the translation has it, or else its first letter; never within `taken`."""
    mark, key = accelerator.text[0], accelerator.text[1]
    free = list(text)
    for start, end in taken:
        free[start:end] = " " * (end - start)
    letters = "".join(free)
    for pattern in (rf"(?i)\b{regex.escape(key)}", rf"(?i){regex.escape(key)}", _KEY, _ALPHABETIC):
        if found := regex.search(pattern, letters):
            return Edit((found.start(), found.start()), mark)
    ending = _ENDING.match(text)
    position = ending.start() if ending else len(text)
    return Edit((position, position), f"({mark}{key.upper()})")
