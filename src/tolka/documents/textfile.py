"""Documents that are text files: read in any encoding, and written as UTF-8 with their own line ends."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from tolka.text.decoding import read_text

_LINE_END = re.compile(r"\r*\n|\r")


class TextFile:
    def __init__(self, path: Path, declaration: re.Pattern[bytes] | None = None, encoding: str | None = None) -> None:
        """`declaration` finds the encoding's name, for a format whose files state it."""
        data = path.read_bytes()
        self.has_bom = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode(encoding) if encoding else _as_declared(data, declaration) or read_text(path)
        self.line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
        self.text = text.replace(self.line_end, "\n").replace("\r\n", "\n")

    def encode(self, text: str) -> bytes:
        return text.replace("\n", self.line_end).encode("utf-8-sig" if self.has_bom else "utf-8")


def _as_declared(data: bytes, declaration: re.Pattern[bytes] | None) -> str | None:
    """Editors save as UTF-8 without correcting the declaration, so only other bytes are taken at its word."""
    if declaration and (found := declaration.search(data)) and data.decode(errors="ignore").encode() != data:
        with suppress(LookupError, UnicodeError):
            encoding = codecs.lookup(found[1].decode()).name
            return data.decode("cp1252" if encoding == "iso8859-1" else encoding)  # as browsers do
    return None


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
