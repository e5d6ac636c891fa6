"""gettext catalogues: empty entries are filled and marked fuzzy."""

import gettext
import re
from collections.abc import Callable
from pathlib import Path

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from translate.lang.data import get_language
from translate.storage.poparser import PoParseState, parse_units
from translate.storage.pypo import pofile, pounit

from tolka.documents.directives import FormatString
from tolka.documents.messages import needs_relabelling
from tolka.documents.passage import Document, Refused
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
    if needs_rule and language and (rule := _rule_of(language)):
        catalogue.updateheaderplural(*rule)


def _rule_of(language: str) -> tuple[int, str] | None:
    """The rule customary in gettext catalogues, or else Unicode's, which covers more languages."""
    if customary := get_language(language):
        return customary[1:]
    try:
        plural = get_plural(language)
    except (UnknownLocaleError, ValueError):
        return None
    return plural.num_plurals, plural.plural_expr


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
    texts = [plural] * count
    # Russian also uses the form of 1 for 21, where "one file" would be wrong and "%d file" is right.
    only_one = all(form_of(number) != form_of(1) for number in (2, 11, 21, 101))
    if count > 1 and form_of(1) < count and (only_one or re.search(r"[%{]", singular)):
        texts[form_of(1)] = singular
    kept = _forms(entry)
    return [None if any(kept[index : index + 1]) else FormatString(text, flags) for index, text in enumerate(texts)]
