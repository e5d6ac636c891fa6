"""Translating an uploaded file. This runs in a process of its own, so it imports nothing of the web server."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tolka.documents import SUFFIXES, Translate, format_of, read_document, translate_documents
from tolka.text.decoding import read_blocks
from tolka.translation.result import Translation

FILE_SUFFIXES = tuple(dict.fromkeys((".txt", *SUFFIXES)))


def without_memory(translate: Callable[..., list[Translation]]) -> Translate:
    return lambda texts, tokens: translate(texts, tokens, True)


class Upload(NamedTuple):
    path: Path
    output: Path
    source: str | None
    target: str | None

    def translate(self, translate: Callable[..., list[Translation]]) -> list[str]:
        """Write the translation, and name the parts that were left as they are."""
        if format_of(self.path):
            document = read_document(self.path, self.target, source=self.source)
            translate_documents([document], translate, without_memory(translate))
            self.output.write_bytes(document.content())
            return document.untranslated
        with self.output.open("w", encoding="utf-8", newline="\n") as file:
            for lines in read_blocks(self.path):
                file.writelines(f"{each.text}\n" for each in translate(lines, False))
        return []
