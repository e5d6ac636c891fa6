"""Languages' codes and names."""

import re
from functools import lru_cache

TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{1,8})*", re.IGNORECASE)
NO_LANGUAGE = {"mis", "mul", "zxx"}  # the codes for "uncoded", "multiple" and "not linguistic"
COMMON_IN_NAMES = {"src", "tok", "raw", "new", "bin", "doc", "log", "in"}


@lru_cache(maxsize=1024)
def language_code(name: str) -> str | None:
    """The shortest code of a language given by code, tag or name: "deu", "de_DE" and "German" all give "de"."""
    import langcodes

    name = name.partition("(")[0].strip()  # "English (United States)"
    if TAG.fullmatch(name) and langcodes.tag_is_valid(name):
        code = langcodes.get(name).prefer_macrolanguage().language
        return None if code in NO_LANGUAGE else code
    code = _find(name)
    if code is None or name.casefold() == langcodes.get(code).display_name().casefold():
        return code
    # The library also accepts a name followed by any other words ("German is hard"), and rare languages' names in
    # every language, many of which are ordinary words.
    shorter = " ".join(re.split(r"[\s_-]+", name)[:-1])
    return code if _widely_spoken(code) and _find(shorter) != code else None


def _find(name: str) -> str | None:
    import langcodes

    try:
        return langcodes.find(name).prefer_macrolanguage().language if name else None
    except LookupError:
        return None


def _widely_spoken(code: str) -> bool:
    import langcodes

    return len(code) == 2 or langcodes.get(code).speaking_population() >= 100_000


@lru_cache(maxsize=1024)
def language_name(code: str) -> str:
    """The English name of a language; what is no language comes back as it is."""
    import langcodes

    known = language_code(code)
    return langcodes.get(known).display_name() if known else code


def likely_language(word: str) -> str | None:
    """`language_code` for a word that may mean something else: "dev", "txt" and "tgt" are codes of rare languages."""
    code = language_code(word)
    if code is None or word.lower() in COMMON_IN_NAMES:
        return None
    return code if _widely_spoken(code) or not TAG.fullmatch(word) else None
