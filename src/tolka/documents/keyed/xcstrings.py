"""Xcode's string catalogues. The translation is the same catalogue with one more language."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from tolka.corpus.keyed.xcstrings import String, StringUnit, parse_xcstrings
from tolka.documents.interface import Request
from tolka.documents.keyed.catalogue import Catalogue, Choice, Entry, Standing, Wording, message_unit, printf_syntax
from tolka.documents.keyed.plurals import unicode_forms
from tolka.documents.passage import Refused
from tolka.documents.textfile import TextFile
from tolka.text.languages import language_code

Keys = tuple[str, ...]  # from a localization to one of its strings
Json = dict[str, Any]
_STANDINGS = {"translated": Standing.CONFIRMED, "new": Standing.STALE}


def read(request: Request) -> Catalogue:
    file = TextFile(request.path, encoding=request.encoding)
    source, content = parse_xcstrings(file.text, str(request.path)), json.loads(file.text)
    earlier_text = TextFile(request.existing).text if request.existing else '{"sourceLanguage": "", "strings": {}}'
    earlier, earlier_content = parse_xcstrings(earlier_text, str(request.existing)), json.loads(earlier_text)
    language = _language(request.target, source.languages + earlier.languages)

    work: list[tuple[str, Json, dict[Keys, Entry]]] = []
    for key, string in source.strings.items():
        if string.should_translate:
            written = content["strings"][key].get("localizations", {}).get(source.source_language)
            localization = deepcopy(written) if written is not None else {"stringUnit": {"value": key}}
            held, given = _wordings(earlier.strings.get(key), language), _wordings(string, language)
            entries = {}
            for keys, text, count in _fitted(localization, language):
                unit = message_unit(text, _name(key, keys), printf_syntax(text), count)
                entries[keys] = Entry(unit.place, unit, held.get(keys), given.get(keys))
            if any(entry.source for entry in entries.values()):
                work.append((key, localization, entries))
    every = [entry for *_, entries in work for entry in entries.values()]
    names = {entry.key for entry in every}
    orphans = {
        _name(key, keys): wording._replace(source=earlier.sources(key).get(keys, StringUnit(value=key)).value)
        for key, string in earlier.strings.items()
        for keys, wording in _wordings(string, language).items()
        if _name(key, keys) not in names
    }

    def write(dropped: set[str]) -> bytes:
        own = {key: string.get("localizations", {}).get(language) for key, string in content["strings"].items()}
        for key, string in earlier_content["strings"].items():
            kept = {
                name: each for name, each in string.get("localizations", {}).items() if name != earlier.source_language
            }
            if key in content["strings"]:
                _localize(content["strings"][key], kept)
            elif kept.keys() - {language} or (kept and not _names(earlier.strings[key], key, language) <= dropped):
                content["strings"][key] = string | {"extractionState": "stale"}
        for key, localization, entries in work:
            choices = {entry.choice for entry in entries.values()}
            if choices == {Choice.GIVEN}:
                _localize(content["strings"][key], {language: own[key]})
            elif choices != {Choice.HELD}:
                _localize(content["strings"][key], {language: _filled(localization, entries)})
        return file.encode(_as_spelt_in(file.text, content))

    return Catalogue(every, orphans, write)


def _language(target: str | None, present: list[str]) -> str:
    """The catalogue's own name for the target, if it has one."""
    if not target:
        raise Refused("a string catalogue names the language of each translation. Give --to")
    if language_code(target) == language_code(present[0]) and "-" not in target:
        raise Refused(f"its source language is {present[0]}. Give another with --to")
    return next((name for name in present if name.lower() == target.lower()), target)


def _name(key: str, keys: Keys) -> str:
    names = [each for each in keys if each not in ("variations", "substitutions", "plural", "device")]
    return f"{key} [{'.'.join(names)}]" if names else key


def _names(string: String, key: str, language: str) -> set[str]:
    return {_name(key, keys) for keys in string.units(language)}


def _wordings(string: String | None, language: str) -> dict[Keys, Wording]:
    units = string.units(language) if string else {}
    return {keys: Wording(unit.value, _STANDINGS.get(unit.state, Standing.DRAFT)) for keys, unit in units.items()}


def _fitted(
    node: Json, language: str, keys: Keys = (), count: int | None = None
) -> Iterator[tuple[Keys, str, int | None]]:
    """Give a localization the language's plural forms. Yields each string in it, with the number that it is for."""
    if node.get("stringUnit"):
        yield keys, node["stringUnit"].get("value", ""), count
    for kind, given in node.get("variations", {}).items():
        counts = {}
        if kind == "plural" and "other" in given:
            singular = (given.get("one", {}).get("stringUnit") or {}).get("value", "")
            forms = unicode_forms(language, singular, set(given))
            counts = {name: form.number for name, form in forms.items()}
            usable = {name: each for name, each in given.items() if name != "one" or counts.get("one") == 1}
            given = node["variations"][kind] = {
                name: deepcopy(usable.get(name, given["other"])) for name in sorted(forms)
            }
        for name, variation in given.items():
            yield from _fitted(variation, language, (*keys, "variations", kind, name), counts.get(name, count))
    for name, substitution in node.get("substitutions", {}).items():
        yield from _fitted(substitution, language, (*keys, "substitutions", name))


def _filled(localization: Json, entries: dict[Keys, Entry]) -> Json:
    for keys, entry in entries.items():
        node = localization
        for key in keys:
            node = node[key]
        node["stringUnit"] = {"state": "needs_review" if entry.needs_review else "translated", "value": entry.text}
    return localization


def _localize(string: Json, localizations: Json) -> None:
    """Xcode keeps keys in order."""
    if localizations:
        merged = string | {"localizations": dict(sorted((string.get("localizations", {}) | localizations).items()))}
        string.clear()
        string.update(sorted(merged.items()))


def _as_spelt_in(text: str, content: Json) -> str:
    is_xcodes = '"sourceLanguage" :' in text
    spelt = json.dumps(content, ensure_ascii=False, indent=2, separators=(",", " : " if is_xcodes else ": "))
    if is_xcodes:
        spelt = re.sub(r"(?m)^( *+)(.*) : \{\}(,?)$", r"\1\2 : {\n\n\1}\3", spelt)
    return spelt + text[len(text.rstrip()) :]
