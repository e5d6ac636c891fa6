"""Capitals and Title Case, read as the ordinary case that models are trained on."""

import regex

from tolka.translation.safeguards.repertoire import Repertoire

_WORD = regex.compile(r"(?<![\w'’])\p{L}[\p{L}\p{M}]*+(?!\d)")
_NOT_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}]")
_LONG_LOWER_WORD = regex.compile(r"(?<![\w'’-])\p{Ll}{5}")
_AFTER_APOSTROPHE = regex.compile(r"(?<=\w['’])\p{Lu}{1,2}\b")
VOWELS = frozenset("AEOUYÀ")  # words by themselves in many languages
LETTERS_PER_TOKEN = 2.5  # a word in smaller pieces than this is unknown to the model, and so perhaps a name


def is_in_capitals(prose: str) -> bool:
    """One acronym in a script without case does not count."""
    return prose.isupper() and not _NOT_CAPITAL.search(prose) and sum(map(str.isalpha, prose)) > 3


def is_in_title_case(prose: str) -> bool:
    if _LONG_LOWER_WORD.search(prose):
        return False
    later = _WORD.findall(prose)[1:]
    capitalised = sum(word[0].isupper() and word != "I" and not (len(word) > 1 and word.isupper()) for word in later)
    return capitalised > len(later) / 2


def from_capitals(text: str, repertoire: Repertoire) -> str:
    """Each word in the case that the model knows best. No position changes."""

    def known(word: regex.Match[str]) -> str:
        spellings = [each for each in (word[0].lower(), word[0].title(), word[0]) if len(each) == len(word[0])]
        return word[0].lower() if word[0] in VOWELS else "I" if word[0] == "I" else min(spellings, key=repertoire.size)

    return capitalised(
        _AFTER_APOSTROPHE.sub(lambda ending: ending[0].lower()[: len(ending[0])], _WORD.sub(known, text))
    )


def from_title_case(text: str, repertoire: Repertoire) -> str:
    """Names keep their capital, as do the nouns of German. No position changes."""

    def known(word: regex.Match[str]) -> str:
        lower = word[0].lower()
        if not word[0].istitle() or word[0] == "I" or len(lower) != len(word[0]):
            return word[0]
        if word[0] in VOWELS:
            return lower
        size, size_as_given = repertoire.size(lower), repertoire.size(word[0])
        is_known = size == 1 or len(lower) / size >= LETTERS_PER_TOKEN
        return lower if size < size_as_given - (not is_known) or (size == size_as_given and size == 1) else word[0]

    return capitalised(
        _AFTER_APOSTROPHE.sub(lambda ending: ending[0].lower()[: len(ending[0])], _WORD.sub(known, text))
    )


def capitalised(text: str) -> str:
    """With a capital first, unless something other than a letter begins it."""
    index = next((index for index, letter in enumerate(text) if letter.isalnum()), 0)
    first = text[index : index + 1].title()
    return text[:index] + first + text[index + 1 :] if len(first) == 1 else text
