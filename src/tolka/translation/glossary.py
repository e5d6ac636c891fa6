"""Terms that must be translated in a given way."""

import functools
import unicodedata
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Self

import regex

from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError
from tolka.text.vocabulary import WORD
from tolka.translation.protecting import PLAIN, Item


@functools.lru_cache(1 << 16)
def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word).translate(PLAIN).casefold()


def _words(text: str) -> list[regex.Match[str]]:
    return [word for word in WORD.finditer(text) if not word[0].isspace()]


class Glossary:
    """Source terms match as whole words in any letter case, the longest first. An entry in the text's own case wins."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._entries: dict[tuple[str, ...], dict[str, str]] = {}
        for source, target in terms.items():
            if not source.strip() or not target.strip():
                raise TolkaError(f"The glossary entry '{source or target}' has a blank side. Fill it in or remove it.")
            key = tuple(_plain(word[0].lstrip()) for word in _words(source))
            self._entries.setdefault(key, {})[source.strip()] = unicodedata.normalize("NFC", " ".join(target.split()))
        self._lengths = sorted({len(key) for key in self._entries}, reverse=True)
        self._firsts = {key[0] for key in self._entries}

    @classmethod
    def read(cls, path: str | PathLike[str], source_language: str | None, target_language: str | None) -> Self:
        """From any file of pairs that training accepts."""
        terms: dict[str, str] = {}
        for pair in open_corpus([Path(path)], source_language, target_language):
            source, target, file, line = pair
            if pair.is_empty_row:
                continue
            if not (source and target):
                raise TolkaError(f"{file}, line {line}: a glossary row needs one term and one translation.")
            if terms.setdefault(source, target) != target:
                raise TolkaError(
                    f"{file}, line {line}: '{source}' already has the translation '{terms[source]}'. Keep one."
                )
        return cls(terms)

    def find(self, text: str) -> list[Item]:
        words, found, index = _words(text), [], 0
        keys = tuple(_plain(word[0].lstrip()) for word in words)
        while index < len(words):
            lengths = self._lengths if keys[index] in self._firsts else []
            length = next(
                (n for n in lengths if index + n <= len(keys) and keys[index : index + n] in self._entries), 0
            )
            if length:
                start, end = words[index].end() - len(words[index][0].lstrip()), words[index + length - 1].end()
                entries = self._entries[keys[index : index + length]]
                found.append(Item(start, end, "term", entries.get(text[start:end]) or next(iter(entries.values()))))
            index += length or 1
        return found
