"""Gettext PO catalogues."""

import gettext
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, SupportsIndex

from tolka.corpus.columns import Row, Table, Wanted, last_language, name_words
from tolka.corpus.files import File
from tolka.errors import TolkaError
from tolka.text.decoding import decode_bytes
from tolka.text.languages import language_code

if TYPE_CHECKING:
    from polib import POFile

LARGEST = 100_000_000  # bytes; a catalogue is parsed in memory
COUNTS = (1, 5)  # the translations for these counts stand for the singular and the plural
CHARSET = re.compile(rb'"Content-Type:[^"\n]{0,80}charset=(?!CHARSET)([\w.:-]+)')  # a template has "CHARSET"
CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}  # these ask for no translation


class _Content(str):
    """polib would also end a line at a form feed or U+2028 inside a message."""

    def splitlines(self, keepends: SupportsIndex = False) -> list[str]:
        return re.split(r"\r\n?|\n", self)


def parse_po(data: bytes, name: str, encoding: str | None = None) -> "POFile":
    import polib

    declared = CHARSET.search(data)
    text = decode_bytes(data, name, encoding, declared[1].decode() if declared else None)
    try:
        # The line end keeps polib from taking a short text for the name of a file.
        return polib.pofile(_Content(f"{text}\n"), encoding="utf-8")
    except (OSError, ValueError) as error:
        line = re.search(r"\(line (\d+)\)", str(error))
        place = f"{name}, line {line[1]}" if line else name
        raise TolkaError(f"{place}: not readable as PO. Correct it; msgfmt --check says what is wrong.") from None


def read_catalogue(file: File, wanted: Wanted) -> list[Table]:
    with file.open() as stream:
        content = stream.read(LARGEST + 1)
    if len(content) > LARGEST:
        raise TolkaError(f"{file.name} is over {LARGEST // 10**6} MB. Split it, or convert it to TMX.")
    catalogue = parse_po(content, file.name, file.layout.encoding)
    header = catalogue.metadata
    rule = re.search(r"plural\s*=([^;]+)", header.get("Plural-Forms", ""))
    try:
        forms = list(map(gettext.c2py(rule[1] if rule else "n != 1"), COUNTS))
    except (ValueError, ArithmeticError) as error:
        raise TolkaError(f"{file.name}: the header's Plural-Forms is not valid ({error}). Correct it.") from None

    def rows() -> Iterator[Row]:
        for entry in catalogue:
            if entry.obsolete or entry.msgid in CREDITS:
                continue
            if entry.msgid_plural:
                targets = [entry.msgstr_plural.get(form, "") for form in forms]
                pairs = list(zip((entry.msgid, entry.msgid_plural), targets, strict=True))
            else:
                pairs = [(entry.msgid, entry.msgstr)]
            for source, target in pairs:  # a fuzzy translation was made for another sentence
                yield entry.linenum or 1, (source, "" if entry.fuzzy else target)

    target = language_code(header.get("Language", "")) or last_language(name_words(file.basename)) or "target"
    # Messages are in English by convention, unless the header or the options say otherwise.
    english = target != "en" and any(not want or language_code(want) == "en" for want in wanted)
    return [Table(file.name, [header.get("X-Source-Language") or ("en" if english else "source"), target], rows)]
