"""Documents that are text files: read in any encoding, and written as UTF-8 with their own line ends."""

import codecs
import re
from pathlib import Path

from tolka.text.decoding import decode_bytes

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LINE_END = re.compile(r"\r*\n|\r")


class TextFile:
    def __init__(self, path: Path, declaration: re.Pattern[bytes] | None = None, encoding: str | None = None) -> None:
        """`declaration` finds the encoding's name, for a format whose files state it; `encoding` overrules it."""
        data = path.read_bytes()
        self.has_bom = data.startswith(BYTE_ORDER_MARKS)
        text = decode_bytes(data, str(path), encoding, declared_encoding(data, declaration) if declaration else None)
        self.line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
        self.text = text.replace(self.line_end, "\n").replace("\r\n", "\n")

    def encode(self, text: str) -> bytes:
        return text.replace("\n", self.line_end).encode("utf-8-sig" if self.has_bom else "utf-8")


def declared_encoding(data: bytes, declaration: re.Pattern[bytes]) -> str | None:
    """What a browser makes of the file's label: iso-8859-9 means Windows-1254. An unknown one says nothing."""
    import webencodings

    found = declaration.search(data)
    known = webencodings.lookup(found[1].decode()) if found else None
    if known is None or known.name.startswith(("utf-", "x-user", "replacement")):
        return None
    return known.codec_info.name


class Lines:
    """Numbers the lines of a text, for positions that are asked for from its start to its end."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position, self._number = data, 0, 1

    def at(self, position: int) -> int:
        self._number += self._data.count(b"\n", self._position, position)
        self._position = position
        return self._number


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
