"""Faults that show on the face of a pair: a copy, a filler, mojibake, and numbers that differ."""

from collections.abc import Sequence

import numpy as np
import regex
from ftfy.badness import is_bad

from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Stems, plain_digits

NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
LOST_LETTER = regex.compile(r"\ufffd|(?<=\p{L})\?{1,3}\p{Ll}++(?![\w=&])")  # Stra?e, but no link's query
NUMBER = regex.compile(r"\d{1,3}(?:[.,'’\s]\d{3})+(?!\d)|\d+")
FILLER = regex.compile(r"[^\p{L}\p{N}]*+(?:TODO|TBD|FIXME|XXX+|[Nn]/[Aa]|NULL|NaN|(?<=#)[A-Z/0]+[!?])?[^\p{L}\p{N}]*+")
DIGIT = regex.compile(r"\d")
NAME = 20  # letters; a shorter text may well be the same in both languages
USUAL_SHARE = 0.03  # of the pairs; where more have different numbers, the languages write numbers differently
SPELT_OUT = 0.2  # the share of a number's occurrences that a word must stand for, to count as that number


def copy_doubt(source: str, target: str) -> float:
    letters = NOT_LETTERS.sub("", source).casefold()
    if not letters or letters != NOT_LETTERS.sub("", target).casefold():
        return 0.0
    return 0.99 if len(letters) >= NAME or source.count(" ") > 1 else 0.6


def filler_doubt(source: str, target: str) -> float:
    """One side only holds the place of a text."""
    is_filler = [bool(FILLER.fullmatch(text)) for text in (source, target)]
    return 0.95 if is_filler[0] != is_filler[1] else 0.0


def mojibake_doubt(source: str, target: str) -> float:
    is_garbled = any(LOST_LETTER.search(text) or (not text.isascii() and is_bad(text)) for text in (source, target))
    return 0.98 if is_garbled else 0.0


def number_doubts(pairs: Sequence[tuple[str, str]], stems: Stems, table: WordTable) -> np.ndarray:
    """High where each side has a number that the other lacks. One side may have spelt its number out."""
    sources, targets, counts = table.entries
    spelling = [
        set(zip(given[is_usual].tolist(), other[is_usual].tolist(), strict=True))
        for given, other, is_usual in [
            (sources, targets, counts > SPELT_OUT * table.source_counts[sources]),
            (targets, sources, counts > SPELT_OUT * table.target_counts[targets]),
        ]
    ]

    def is_unexplained(numbers: set[str], other: str, links: set[tuple[int, int]]) -> bool:
        words = set(stems.numbered([other]).words.tolist()) if numbers else set()
        return any(
            all((number, word) not in links for word in words) for number in stems.numbered(numbers).words.tolist()
        )

    changed, lost = np.zeros((2, len(pairs)))
    for index, (source, target) in enumerate(pairs):
        if DIGIT.search(source) or DIGIT.search(target):
            ours, theirs = _unmatched(source, target), _unmatched(target, source)
            changed[index] = bool(ours and theirs)
            if is_unexplained(ours, target, spelling[0]) or is_unexplained(theirs, source, spelling[1]):
                lost[index] = (
                    1 if any(len(number) > 1 for number in ours | theirs) else 0.5
                )  # one digit is often a word
    return np.maximum(0.95 * _if_rare(changed), 0.45 * _if_rare(lost))


def _unmatched(text: str, other: str) -> set[str]:
    """The numbers that the other side lacks, however it groups digits or counts hours."""
    theirs = set(map(_value, [*NUMBER.findall(other), *regex.findall(r"\d+", other)]))
    hours = regex.findall(r"(?i)\b(\d\d?)(?:[:.]\d\d)?\s?p\.?m\b", f"{text}\n{other}")
    theirs |= {str(int(hour) + half) for hour in hours for half in (0, 12)} | {"0"}
    return {
        _value(number)
        for number in NUMBER.findall(text)
        if _value(number) not in theirs and not set(map(_value, regex.findall(r"\d+", number))) <= theirs
    }


def _value(number: str) -> str:
    return plain_digits("".join(filter(str.isdecimal, number))).lstrip("0") or "0"


def _if_rare(found: np.ndarray) -> np.ndarray:
    return found * min(1.0, (USUAL_SHARE * len(found) + 2) / max(found.sum(), 1))
