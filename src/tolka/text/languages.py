"""Languages' codes, tags and names, and which of a model's languages is closest to the one that was asked for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langcodes import Language

TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{1,8})*", re.IGNORECASE)
NO_LANGUAGE = {"mis", "mul", "zxx"}  # the codes for "uncoded", "multiple" and "not linguistic"
COMMON_IN_NAMES = {"src", "tok", "raw", "new", "bin", "doc", "log", "in"}
WRITTEN_AS = {"nb": "no"}  # text that is labelled Norwegian is Bokmål, though the standard keeps the two codes apart


@lru_cache(maxsize=1024)
def language_code(name: str) -> str | None:
    """The shortest code of a language given by code, tag or name: "deu", "de_DE" and "German" all give "de"."""
    language = _parsed(name)
    return language.prefer_macrolanguage().language if language else None


@lru_cache(maxsize=1024)
def language_tag(name: str) -> str | None:
    """The BCP 47 tag, with its region and any script that does not go without saying: "de", "zh-Hans", "pt-BR"."""
    language = _parsed(name)
    if language is None:
        return None
    code = _short_code(language)
    implied = code != "zh" and language.script == _likely_script(code, language.territory)
    return "-".join(filter(None, [code, None if implied else language.script, language.territory]))


def closest(wanted: str, offered: Iterable[str]) -> str | None:
    """The offered name that suits `wanted` best: by language, then script, then region. The first wins a tie."""
    names = list(offered)
    if wanted in names:
        return wanted
    distances = {name: distance for name in names if (distance := _distance(wanted, name)) is not None}
    return min(distances, key=distances.__getitem__, default=None)


def _distance(wanted_name: str, offered_name: str) -> tuple[int, ...] | None:
    """Smaller is closer. None if the one cannot stand for the other."""
    if wanted_name.casefold() == offered_name.casefold():
        return ()
    wanted, offered = _parsed(wanted_name), _parsed(offered_name)
    if wanted is None or offered is None or (kinship := _kinship(wanted, offered)) is None:
        return None
    if wanted.script and offered.script and wanted.script != offered.script:
        return None
    code = _short_code(wanted)
    script = wanted.script or _likely_script(code, wanted.territory)
    if offered.script:
        by_script = 0 if offered.script == script else 2
    else:
        by_script = 1 if _likely_script(code, offered.territory) == script else 2
    by_region = 0 if offered.territory == wanted.territory else 1 if offered.territory is None else 2
    if wanted.territory and by_region == 0 and by_script < 2:
        by_script = -1
    return kinship, by_script, by_region, -offered.speaking_population() if kinship > 1 else 0


def _kinship(wanted: Language, offered: Language) -> int | None:
    """Quechua may be given as Ayacucho Quechua. The reverse is no answer: Cantonese is never given as Chinese."""
    if _short_code(wanted) == _short_code(offered):
        return 0
    ours, theirs = (each.prefer_macrolanguage().language or "" for each in (wanted, offered))
    if WRITTEN_AS.get(ours, ours) == WRITTEN_AS.get(theirs, theirs):
        return 1
    return 2 if macrolanguage(theirs) == ours and len(theirs) > 2 else None


def macrolanguage(name: str) -> str | None:
    """The group that a language is often taken for: Chinese for Cantonese, Norwegian for Nynorsk."""
    from langcodes.data_dicts import MACROLANGUAGES

    return MACROLANGUAGES.get(language_code(name) or "")


def _short_code(language: Language) -> str:
    """Mandarin is "zh" and Standard Arabic "ar", but a language with two letters of its own keeps them."""
    code = language.language or ""
    return code if len(code) == 2 else language.prefer_macrolanguage().language or code


def _likely_script(code: str, region: str | None) -> str | None:
    import langcodes

    return langcodes.Language.make(code, territory=region).maximize().script


def likely_script(name: str) -> str:
    """The four-letter code of the script in which a language is written, as far as its tag tells."""
    language = _parsed(name)
    return (language and (language.script or _likely_script(_short_code(language), language.territory))) or "Latn"


@lru_cache(maxsize=2048)
def _parsed(name: str) -> Language | None:
    import langcodes

    name, _, variety = (part.strip(" )") for part in name.strip().partition("("))  # "English (United States)"
    language = langcodes.get(name) if TAG.fullmatch(name) and langcodes.tag_is_valid(name) else _named(name)
    if language is None or language.language in {None, *NO_LANGUAGE}:
        return None
    for part in filter(None, map(str.strip, variety.split(","))):
        if found := _find("script", part) or _find("territory", part):
            language = language.update(found)
    return language


def _named(name: str) -> Language | None:
    import langcodes

    language = _find("language", name)
    if language is None:
        return None
    code = language.prefer_macrolanguage().language or ""
    if name.casefold() == langcodes.get(code).display_name().casefold():
        return language
    # The library also accepts a name followed by any other words ("German is hard"), and rare languages' names in
    # every language, many of which are ordinary words.
    shorter = _find("language", " ".join(re.split(r"[\s_-]+", name)[:-1]))
    is_padded = shorter is not None and shorter.prefer_macrolanguage() == language.prefer_macrolanguage()
    return language if _widely_spoken(code) and not is_padded else None


def _find(kind: str, name: str) -> Language | None:
    import langcodes

    try:
        return langcodes.find_name(kind, name) if name else None
    except LookupError:
        return None


def _widely_spoken(code: str) -> bool:
    import langcodes

    return len(code) == 2 or langcodes.get(code).speaking_population() >= 100_000


@lru_cache(maxsize=1024)
def language_name(code: str) -> str:
    """The English name of a language, with its script or region; what is no language comes back as it is."""
    import langcodes

    tag = language_tag(code)
    return langcodes.get(tag).display_name() if tag else code


def likely_language(word: str) -> str | None:
    """`language_code` for a word that may mean something else: "dev", "txt" and "tgt" are codes of rare languages."""
    code = language_code(word)
    if code is None or word.lower() in COMMON_IN_NAMES:
        return None
    return code if _widely_spoken(code) or not TAG.fullmatch(word) else None
