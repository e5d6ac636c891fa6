"""What programs hand to a translator: texts, pairs and tables of terms, as lists, columns or generators."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

from tolka.errors import TolkaError
from tolka.translation.message import Message

WINDOW = 1 << 20  # characters in the pipeline at one time
Text = str | Message
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_blank(source: object) -> bool:
    return isinstance(source, str) and not source.strip()


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def is_table(value: object) -> bool:
    return hasattr(value, "columns") or hasattr(value, "column_names")


def valid(text: object, name: str) -> str:
    """`name` says where the program put it, as in `texts[3]`."""
    if is_missing(text):
        raise TolkaError(f"{name} is missing ({text}). Drop it, or give '' in its place.")
    if not isinstance(text, str):
        remedy = " For a file, call translate_file()." if isinstance(text, PathLike) else ""
        raise TolkaError(f"{name} must be text, not {type(text).__name__}.{remedy}")
    if not text.isascii() and _SURROGATE.search(text):
        raise TolkaError(f"{name} holds half of a surrogate pair, so it is not valid Unicode. Save it as UTF-8.")
    return text


def as_message(text: Text) -> Message:
    message = text if isinstance(text, Message) else Message(text)
    valid(message.text, "The text")
    return message


def several(texts: Any) -> Iterable[Any]:
    """Refuses what would be iterated as something else than its texts."""
    if is_table(texts):
        raise TolkaError(f"A {type(texts).__name__} is a table. Give one of its columns, as in table['text'].")
    if isinstance(texts, Mapping):
        raise TolkaError(f"A {type(texts).__name__} has keys and values. Give its .values(), or its .keys().")
    return [texts] if isinstance(texts, bytes) or not isinstance(texts, Iterable) else texts


def windows(texts: Iterable[Text]) -> Iterator[list[Text]]:
    window, size = [], 0
    for position, text in enumerate(texts):
        plain = text.text if isinstance(text, Message) else text
        if not (isinstance(plain, str) and plain.isascii()):
            valid(plain, f"texts[{position}]")
        size += len(plain) + 16
        window.append(text)
        if size > WINDOW:
            yield window
            window, size = [], 0
    yield window


def checked_pairs(pairs: Any, sources_are_text: bool) -> Iterator[tuple[Any, str]]:
    if is_table(pairs) or isinstance(pairs, Mapping):
        example = "table.items()" if isinstance(pairs, Mapping) else "zip(table['en'], table['de'])"
        raise TolkaError(f"Give pairs, not a {type(pairs).__name__}: for example, {example}.")
    for position, pair in enumerate(pairs):
        sides = tuple(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | Mapping) else ()
        if len(sides) != 2:
            raise TolkaError(f"pairs[{position}] is not a source and its translation. Give a list of such pairs.")
        source = valid(sides[0], f"The source of pairs[{position}]") if sources_are_text else sides[0]
        yield source, valid(sides[1], f"The translation of pairs[{position}]")


def check_entries(entries: Any, name: str, may_list: bool = False) -> None:
    """Of a glossary or a memory: a mapping of texts, or what may be files."""
    if isinstance(entries, Mapping):
        for source, given in entries.items():
            valid(source, f"The {name}'s source for {given!r}")
            for target in given if may_list and isinstance(given, list | tuple | set) else [given]:
                valid(target, f"The {name}'s translation of {source!r}")
    elif not all(isinstance(each, str | PathLike) for each in _files(entries, not may_list)):
        raise TolkaError(f"A {name} is a file or a dict. For a table, give dict(zip(table['en'], table['de'])).")


def _files(given: Any, may_be_several: bool) -> Iterable[Any]:
    return given if may_be_several and isinstance(given, list | tuple) else [given]
