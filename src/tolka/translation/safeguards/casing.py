"""Capitals and Title Case, read as the ordinary case that models are trained on."""

import re

import regex

from tolka.translation.safeguards.repertoire import Repertoire

VOWELS = frozenset("AEOUYÀ")  # words by themselves in many languages
WORTH_RECASING = 0.65  # of a title's tokens
_WORD = regex.compile(r"(?<![\w'’])\p{L}[\p{L}\p{M}]*+(?![\d+#])")
_NOT_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}]")
_LONG_LOWER_WORD = re.compile(r" [a-z]{5}")
_CAPITAL_FIRST = regex.compile(r"(?<=[ -])(?!I\b)\p{Lu}(?!\p{Lu})")
_AFTER_APOSTROPHE = regex.compile(r"(?<=\w['’])[A-Z]{1,2}\b")


def is_in_capitals(prose: str) -> bool:
    """One acronym in a script without case does not count."""
    return prose.isupper() and not _NOT_CAPITAL.search(prose) and sum(map(str.isalpha, prose)) > 3


def looks_like_title(prose: str) -> bool:
    """Whether most words but the first have a capital."""
    if _LONG_LOWER_WORD.search(prose) or prose[1:].islower():
        return False
    return 2 * len(_CAPITAL_FIRST.findall(prose)) > len(_WORD.findall(prose)) - 1 > 0


def capitalises_every_word(prose: str) -> bool:
    """Even the smallest, as no editor does. Models know editors' headlines, whose names recasing might spoil."""
    words = _WORD.findall(prose)[1:]
    return (
        len(words) > 3
        and all(word[0].isupper() for word in words)
        and any(len(word) < 4 and word.istitle() for word in words)
    )


def from_capitals(text: str, repertoire: Repertoire) -> str:
    """Each word in the case that the model knows best. No position changes."""

    def known(match: regex.Match[str]) -> str:
        word = match[0]
        if len(word) == 1:
            return word.lower() if word in VOWELS else word
        return min((each for each in (word.lower(), word.title(), word) if len(each) == len(word)), key=repertoire.size)

    return _as_sentence(_WORD.sub(known, text))


def from_title_case(text: str, repertoire: Repertoire) -> str:
    """Names keep their capital, as do the nouns of German. No position changes."""

    def known(match: regex.Match[str]) -> str:
        word, lower = match[0], match[0].lower()
        if len(word) == 1 or not word.istitle() or len(lower) != len(word):
            return lower if word in VOWELS else word
        size = repertoire.size(lower)
        return lower if size == 1 or size < repertoire.size(word) - repertoire.is_unknown(word) else word

    return _as_sentence(_WORD.sub(known, text))


def is_worth_recasing(text: str, recased: str, repertoire: Repertoire) -> bool:
    """Whether the model knows the words much better in ordinary case. A large one knows both."""
    before, after = (sum(map(repertoire.size, _WORD.findall(each))) for each in (text, recased))
    return after <= WORTH_RECASING * before


def _as_sentence(text: str) -> str:
    return capitalised(_AFTER_APOSTROPHE.sub(lambda ending: ending[0].lower(), text))


def capitalised(text: str) -> str:
    """With a capital first, unless something other than a letter begins it."""
    index = next((index for index, letter in enumerate(text) if letter.isalnum()), 0)
    first = text[index : index + 1].title()
    return text[:index] + first + text[index + 1 :] if len(first) == 1 else text
