"""Terms that must be translated in a given way."""

import functools
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import regex

from tolka.errors import TolkaError
from tolka.text.cutters import WORD
from tolka.text.scripts import UNSPACED
from tolka.translation.result import Span
from tolka.translation.safeguards.parts import UNSEEN
from tolka.translation.safeguards.repertoire import PLAIN

LONGEST_ACRONYM = 5  # letters; a longer word in capitals is only shouted
LONGEST_ENDING = 3  # letters that inflection adds
SHORTEST_STEM = 3
SEPARATES_VERBS = {"af", "de", "fy", "hu", "lb", "nl"}  # anmelden: melden Sie sich an
_LETTERS = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_UNSPACED = regex.compile(UNSPACED)


@functools.lru_cache(1 << 16)
def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word).translate(PLAIN).replace(UNSEEN, "").casefold()


@functools.lru_cache(256)
def _stemmer_name(language: str | None) -> str | None:
    import snowballstemmer

    from tolka.text.languages import language_name

    name = language_name(language).lower().split()[0] if language else None
    return name if name in snowballstemmer.algorithms() else None


@functools.lru_cache(1 << 16)
def _stem(word: str, language: str | None) -> str:
    import snowballstemmer

    name = _stemmer_name(language)
    stemmer: Any = name and snowballstemmer.stemmer(name)  # it has state, so threads cannot share one
    return stemmer.stemWord(word) if stemmer and len(word) > SHORTEST_STEM - 1 and len(word) < 64 else word


def _is_form_of(word: str, term: str, language: str | None) -> bool:
    """The same stem, and at most an ending apart: "widgets" is a form of "widget", "universe" not of "university"."""
    is_close = word.startswith(term[:-1]) and 0 <= len(word) - len(term) <= LONGEST_ENDING
    return word == term or (is_close and _stem(word, language) == _stem(term, language))


def _words(text: str) -> list[tuple[str, Span]]:
    """A soft hyphen does not part a word."""
    found = WORD.finditer(text.replace(UNSEEN, "x"))
    spans = [(word.end() - len(word[0].lstrip()), word.end()) for word in found if not word[0].isspace()]
    return [(_plain(text[start:end]), (start, end)) for start, end in spans]


class Occurrence(NamedTuple):
    span: Span
    choices: list[str]  # its translations, the preferred one first
    ending: str  # what inflection added to it


class Glossary:
    """Source terms match as whole words, the longest first, in their inflected forms too."""

    def __init__(self, terms: Mapping[str, str | Sequence[str]]) -> None:
        self._entries: dict[tuple[str, ...], dict[str, list[str]]] = {}  # by its words, each spelling's translations
        for source, given in terms.items():
            targets = [given] if isinstance(given, str) else list(given)
            if not source.strip() or not targets or not all(map(str.strip, targets)):
                raise TolkaError(f"The glossary entry '{source or given}' has a blank side. Fill it in or remove it.")
            spellings = self._entries.setdefault(tuple(word for word, _ in _words(source)), {})
            spellings[source.strip()] = [unicodedata.normalize("NFC", " ".join(each.split())) for each in targets]
        self._by_start: dict[str, list[tuple[str, ...]]] = {}
        for key in sorted(self._entries, key=lambda key: (-len(key), -len(key[-1]))):
            self._by_start.setdefault(key[0][:-1] if len(key[0]) > SHORTEST_STEM else key[0], []).append(key)
        # A spreadsheet's habit, and not a sign of names.
        self._all_capitalised = 5 * sum(source.strip()[0].isupper() for source in terms) >= 4 * len(terms)

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        source_language: str | None,
        target_language: str | None,
        encoding: str | None = None,
    ) -> Self:
        """From any file of pairs that training accepts. A term may have several rows, the preferred one first."""
        from tolka.corpus.files import Layout
        from tolka.corpus.reading import open_corpus

        terms: dict[str, list[str]] = {}
        for pair in open_corpus([Path(path).expanduser()], source_language, target_language, Layout(encoding=encoding)):
            source, target, file, line = pair
            if pair.is_empty_row:
                continue
            if not (source and target):
                raise TolkaError(f"{file}, line {line}: a glossary row needs one term and one translation.")
            terms.setdefault(source, []).append(target)
        return cls(terms)

    def find(self, text: str, language: str | None) -> Iterator[Occurrence]:
        words, index = _words(text), 0
        while index < len(words):
            length = 1
            for key in self._keys_for(words[index][0]):
                given = words[index : index + len(key)]
                span = given[0][1][0], given[-1][1][1]
                is_term = len(given) == len(key) and all(
                    _is_form_of(word, term, language) for (word, _), term in zip(given, key, strict=True)
                )
                if is_term and (choices := self._choices(key, text[slice(*span)].replace(UNSEEN, ""))):
                    yield Occurrence(span, choices, given[-1][0][len(key[-1]) :])
                    length = len(key)
                    break
            index += length

    def _keys_for(self, word: str) -> list[tuple[str, ...]]:
        """Those that may begin with a form of this word; longer ones first, and then the exact one."""
        starts = {word[: len(word) - dropped] for dropped in range(min(LONGEST_ENDING + 2, len(word)))}
        keys = [key for start in starts for key in self._by_start.get(start, ())]
        return sorted(keys, key=lambda key: (-len(key), key[0] != word, -len(key[0]), key))

    def _choices(self, key: tuple[str, ...], written: str) -> list[str] | None:
        """An entry in the text's own case wins. An acronym or a name needs its capitals: IT is not "it"."""
        spellings = self._entries[key]
        for source, targets in spellings.items():
            if written.startswith(source):
                return targets
        for source, targets in spellings.items():
            is_acronym = source.isupper() and 1 < len(source) <= LONGEST_ACRONYM
            is_name = source[0].isupper() and not source.isupper() and (source in targets or not self._all_capitalised)
            if not is_acronym and not (is_name and written[0].islower()):
                return targets
        return None

    @staticmethod
    def count(choices: Sequence[str], translation: str, language: str | None) -> int:
        """How often a translation has any of a term's translations, in any form."""
        plain = _plain.__wrapped__(translation)
        words = _LETTERS.findall(plain)
        return sum(_occurrences(_plain(choice), plain, words, language) for choice in dict.fromkeys(choices))


def _occurrences(term: str, text: str, words: list[str], language: str | None) -> int:
    wanted = _LETTERS.findall(term)
    if not wanted or _UNSPACED.search(term):
        return text.count(term)
    found = sum(
        all(_holds(word, each, language) for word, each in zip(words[index : index + len(wanted)], wanted, strict=True))
        for index in range(len(words) - len(wanted) + 1)
    )
    if len(wanted) == 1 and language in SEPARATES_VERBS:
        return found or _separated(wanted[0], words, language)
    return found


def _holds(word: str, term: str, language: str | None) -> bool:
    """An inflected form, or a compound: Steuerelemente, Dateiname."""
    is_compound = len(term) > 4 and term in word and (language in SEPARATES_VERBS or word.startswith(term))
    is_inflected = len(term) > SHORTEST_STEM and _stem(word, language) == _stem(term, language)
    is_participle = (
        language in SEPARATES_VERBS and word.startswith("ge") and word[2:-1] == term.removesuffix("n").removesuffix("e")
    )
    return word == term or is_compound or is_inflected or is_participle


def _separated(verb: str, words: list[str], language: str | None) -> int:
    """The verb's particle stands apart, or an infix follows it: melden … an, angemeldet, anzumelden."""
    for split in range(2, min(len(verb) - SHORTEST_STEM, 8)):
        particle, stem = verb[:split], _stem(verb[split:], language)
        if len(stem) >= SHORTEST_STEM + 1 or (len(stem) == SHORTEST_STEM and particle in words):
            apart = min(words.count(particle), sum(_stem(word, language).startswith(stem) for word in words))
            if found := apart + sum(word.startswith(particle) and word[split + 2 :].startswith(stem) for word in words):
                return found
    return 0
