"""Gettext PO catalogues."""

import gettext
from collections.abc import Iterator

from tolka.corpus.columns import Row, Table, Wanted, last_language, name_words
from tolka.corpus.files import File
from tolka.errors import TolkaError
from tolka.text.languages import language_code

LARGEST = 100_000_000  # bytes; a catalogue is parsed in memory
COUNTS = (1, 5)  # the translations for these counts stand for the singular and the plural


def read_catalogue(file: File, wanted: Wanted) -> list[Table]:
    from translate.storage.pypo import pofile

    with file.open() as stream:
        content = stream.read(LARGEST + 1)
    if len(content) > LARGEST:
        raise TolkaError(f"{file.name} is over {LARGEST // 10**6} MB. Split it, or convert it to TMX.")
    try:
        catalogue = pofile(content.replace(b"\r\n", b"\n"))  # the parser expects one kind of line end
        plural_form = gettext.c2py((catalogue.getheaderplural()[1] or "n != 1").strip("; "))
        forms = [plural_form(count) for count in COUNTS]
    except (ValueError, LookupError, ArithmeticError) as error:
        raise TolkaError(f"{file.name} is not a readable PO file ({error}). Check it with msgfmt.") from None

    def rows() -> Iterator[Row]:
        for unit in catalogue.units:
            if unit.isheader() or unit.isobsolete():
                continue
            if unit.hasplural():
                targets = dict(enumerate(unit.target.strings))
                pairs = [(text, targets.get(form, "")) for text, form in zip(unit.source.strings, forms, strict=False)]
            else:
                pairs = [(unit.source, unit.target)]
            for source, target in pairs:  # a fuzzy translation was made for another sentence
                yield unit.line_number or 0, (str(source), "" if unit.isfuzzy() else str(target))

    header = catalogue.parseheader()
    target = language_code(header.get("Language", "")) or last_language(name_words(file.basename)) or "target"
    # Messages are in English by convention, unless the header or the options say otherwise.
    english = target != "en" and any(not want or language_code(want) == "en" for want in wanted)
    return [Table(file.name, [header.get("X-Source-Language") or ("en" if english else "source"), target], rows)]
