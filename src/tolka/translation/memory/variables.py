"""The numbers and placeholders of a text, which may differ between it and its entry in a memory."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from tolka.translation.message import OBJECT

_NUMBER = r"(?<!\w)\d+(?:[.,]\d+|[\xa0\u202f]\d{3}(?!\d))*"
_PRINTF = r"%(?:(?P<argument>[1-9]\d?)\$)?[-+#0']?[\d*]{0,4}(?:\.[\d*]{1,4})?(?:<PRI\w+>|[hlLqjzt]{0,2}[a-zA-Z@])"
_NAMED = r"%\(\w+\)[-+#0\d.]{0,6}[a-zA-Z]|%L?\d{1,2}|\{\{ ?[\w.]+ ?\}\}|[$%]?\{[\w.]*(?:[:!][^{}\s]{1,12})?\}"
_VARIABLE = re.compile(
    rf"(?=[\d%${{{OBJECT}])(?:%%|(?P<number>{_NUMBER})|(?P<printf>{_PRINTF})|(?P<named>{_NAMED}|{OBJECT}))"
)
_SPACE = re.compile(r"[ \r\n]+")
_SEPARATOR = re.compile(r"\D")


class Variable(NamedTuple):
    span: tuple[int, int]
    text: str
    identity: str  # the same in a text and its translation
    is_number: bool
    is_positional: bool  # whether it takes the next argument, so that it cannot change places


class Swap(NamedTuple):
    text: str
    adapted: bool  # whether a number or a placeholder changed
    objects: tuple[int, ...]  # for each U+FFFC, its position in the text that was looked up


def normalised(text: str) -> str:
    """Without the differences that no reader sees. Tabs part cells, so they count."""
    if "  " in text or not text.isprintable():
        text = _SPACE.sub(" ", text)
    return unicodedata.normalize("NFC", text.strip())


def skeleton(text: str) -> str:
    """The text with one sign for every number, and another for every placeholder."""
    return _VARIABLE.sub(lambda found: "\1" if found["number"] else "\2" if found.lastgroup else found[0], text)


def _variables(text: str) -> list[Variable]:
    variables, taken = [], 0
    for found in _VARIABLE.finditer(text):
        is_positional = bool(found["printf"] and not found["argument"]) or found[0] == "{}"
        if found["number"]:
            identity = "".join(str(int(digit)) for digit in found[0] if digit.isdecimal())
        elif found["argument"]:
            identity = f"argument {found['argument']}"
        elif is_positional or found[0] == OBJECT:
            taken += 1
            identity = f"argument {taken}"
        elif found["named"]:
            identity = found[0]
        else:
            continue
        variables.append(Variable(found.span(), found[0], identity, bool(found["number"]), is_positional))
    return variables


def swapped(text: str, source: str, target: str) -> Swap | None:
    """The translation of `source`, with the variables of `text`.

    None unless it is beyond doubt which goes where: "3 of 3" says nothing about "2 of 5", nor "8 pm" about "9 pm"
    if it became "20 Uhr".
    """
    new, old, translated = _variables(text), _variables(source), _variables(target)
    if [each.is_number for each in new] != [each.is_number for each in old]:
        return None
    paired = list(zip(old, new, strict=True))
    pairs = {before.identity: (before, after) for before, after in paired}
    changed = {before.identity for before, after in paired if before.text != after.text}
    if any(before.identity in changed and after.text != pairs[before.identity][1].text for before, after in paired):
        return None
    in_source, in_target = (Counter(each.identity for each in side) for side in (old, translated))
    if any(in_source[identity] != in_target[identity] for identity in changed):
        return None

    parts, objects, arguments, done = [], [], [], 0
    for variable in translated:
        before, after = pairs.get(variable.identity, (variable, variable))
        written = variable.text
        if variable.identity in changed:
            written = _number(after.text, before.text, variable.text) if after.is_number else after.text
        if written == OBJECT:
            objects.append(after.span[0])
        if written == after.text and after.is_positional:
            arguments.append(after)
        parts += [target[done : variable.span[0]], written]
        done = variable.span[1]
    if changed and arguments and arguments != [each for each in new if each.is_positional]:
        return None
    adapted = any(pairs[identity][1].text != OBJECT for identity in changed)
    return Swap("".join(parts) + target[done:], adapted, tuple(objects))


def _number(new: str, old: str, translated: str) -> str:
    """Write a number with the separators and the digits that the translator used for another."""
    before, after = _SEPARATOR.findall(old), _SEPARATOR.findall(translated)
    signs = dict(zip(before, after, strict=True)) if len(before) == len(after) else dict.fromkeys(before[:1], "")
    if signs in ({".": ","}, {",": "."}):
        signs = {".": ",", ",": "."}
    if (zero := ord(translated[0]) - int(translated[0])) != ord(old[0]) - int(old[0]):
        signs |= {digit: chr(zero + int(digit)) for digit in new if digit.isdecimal()}
    return "".join(signs.get(sign, sign) for sign in new)
