"""gettext catalogues: empty entries are filled and marked fuzzy."""

import gettext
import re
from collections.abc import Callable
from pathlib import Path

from translate.storage.poparser import PoParseState, parse_units
from translate.storage.pypo import pofile, pounit

from tolka.documents.directives import FormatString
from tolka.documents.messages import needs_relabelling
from tolka.documents.passage import Document, Refused
from tolka.documents.plurals import rule_of, singular_form
from tolka.documents.textfile import TextFile

_CHARSET = r'(?im)(?<=^"Content-Type:)[^"\n]*charset=(?!utf-8)([\w-]+)'


def read(path: Path, target_language: str | None) -> Document:
    file = TextFile(path, re.compile(_CHARSET.encode()))
    file.has_bom = False  # gettext rejects one
    catalogue = _parse(re.sub(_CHARSET, " text/plain; charset=UTF-8", file.text, count=1))
    entries = [entry for entry in catalogue.unit_iter() if entry.source]
    waiting = [entry for entry in entries if not all(_forms(entry))]
    if waiting:
        _complete_header(catalogue, target_language, any(any(_forms(entry)) for entry in entries))
    rule = _plural_rule(catalogue) if any(entry.hasplural() for entry in waiting) else (1, int)
    work = [(entry, _sources(entry, *rule)) for entry in waiting]

    def save() -> bytes:
        for entry, sources in work:
            kept = _forms(entry)
            forms = [source.write() if source else kept[index] for index, source in enumerate(sources)]
            forms += filter(None, kept[len(forms) :])
            entry.target = forms if entry.hasplural() else forms[0]
            entry.markfuzzy()
        return file.encode(bytes(catalogue).decode())

    return Document([source.passage for _, sources in work for source in sources if source], save)


def _parse(text: str) -> pofile:
    catalogue = pofile(noheader=True)
    state = PoParseState(text.encode().splitlines(keepends=True), catalogue.create_unit)
    try:
        parse_units(state, catalogue)
    except AttributeError as error:  # how the library fails on a plural entry without forms
        raise Refused("expected msgstr[0] after msgid_plural. Correct it", state.lineno) from error
    except ValueError as error:
        raise Refused(f"not valid PO: {str(error)[:200]}. Correct it") from error
    seen = set()
    for entry in catalogue.unit_iter():
        key = entry.getcontext(), str(entry.source)
        if entry.source and key in seen:
            raise Refused("this message occurs twice. Merge the entries with msguniq", entry.line_number)
        seen.add(key)
    return catalogue


def _forms(entry: pounit) -> list[str]:
    return [str(form) for form in entry.target.strings] if entry.hasplural() else [entry.target or ""]


def _complete_header(catalogue: pofile, language: str | None, has_translations: bool) -> None:
    declared = catalogue.parseheader().get("Language")
    relabel = needs_relabelling(declared, language, has_translations)
    if "charset=" not in catalogue.parseheader().get("Content-Type", ""):
        catalogue.updateheader(add=True, Content_Type="text/plain; charset=UTF-8")
    if relabel:
        catalogue.updateheader(add=True, Language=str(language).replace("-", "_"))
        catalogue.header().markfuzzy(False)
    # Existing translations were written for the header's rule.
    needs_rule = (relabel and not has_translations) or not all(catalogue.getheaderplural())
    language = catalogue.parseheader().get("Language")
    if needs_rule and language and (rule := rule_of(language)):
        catalogue.updateheaderplural(*rule)


def _plural_rule(catalogue: pofile) -> tuple[int, Callable[[int], int]]:
    count, expression = catalogue.getheaderplural()
    try:
        if not 0 < int(count or 0) < 10:
            raise ValueError(count)
        return int(count), gettext.c2py(expression or "")
    except ValueError as error:
        raise Refused("the plural rule is unknown. Give --to, or a valid Plural-Forms line in the header") from error


def _sources(entry: pounit, count: int, form_of: Callable[[int], int]) -> list[FormatString | None]:
    """What to translate for each form of the entry; None for a form that is there already."""
    flags = " ".join(entry.typecomments)
    if not entry.hasplural():
        return [FormatString(entry.source, flags)]
    singular, plural = (str(form) for form in entry.source.strings[:2])
    one = singular_form(singular, count, form_of)
    texts = [singular if form == one else plural for form in range(count)]
    kept = _forms(entry)
    return [None if any(kept[index : index + 1]) else FormatString(text, flags) for index, text in enumerate(texts)]
