"""Languages' codes and names."""

import re
from functools import lru_cache

TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{1,8})*", re.IGNORECASE)


@lru_cache(maxsize=1024)
def language_code(name: str) -> str | None:
    """The shortest code of a language given by code, tag or name: "deu", "de_DE" and "German" all give "de"."""
    import langcodes

    name = name.strip()
    if TAG.fullmatch(name) and langcodes.tag_is_valid(name):
        return langcodes.get(name).language
    name = name.partition("(")[0].strip()  # "English (United States)"
    try:
        found = langcodes.find(name)
    except LookupError:
        return None
    # The library also accepts a name followed by any other words, such as "German is hard".
    shorter = " ".join(re.split(r"[\s_-]+", name)[:-1])
    try:
        exact = not shorter or langcodes.find(shorter) != found or name.casefold() == found.display_name().casefold()
    except LookupError:
        exact = True
    return found.language if exact else None


@lru_cache(maxsize=1024)
def language_name(code: str) -> str:
    """The English name of a language; what is no language comes back as it is."""
    import langcodes

    known = language_code(code)
    return langcodes.get(known).display_name() if known else code


def likely_language(word: str) -> str | None:
    """`language_code` for a word that may mean something else: "dev", "txt" and "tgt" are codes of rare languages."""
    import langcodes

    code = language_code(word)
    if code is None or word.lower() in ("src", "tok", "raw", "new", "bin", "doc", "log"):
        return None
    spelt_out = len(word) > 3 and word.casefold() == language_name(code).casefold()
    return code if len(code) == 2 or spelt_out or langcodes.get(code).speaking_population() >= 100_000 else None
