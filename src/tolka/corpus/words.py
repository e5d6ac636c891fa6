"""Sentences as arrays of numbered words, in any script, for counting what occurs with what."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import regex

from tolka.text.scripts import UNSPACED_LETTERS

STEM = 5  # letters; what follows is mostly inflection, or differs between two languages' spellings of a name
# Without spaces to go by, a Han character stands for a word, and so do any two letters of the other scripts.
WORD = regex.compile(
    rf"\d+|\p{{Han}}|[{UNSPACED_LETTERS}ー--\p{{Han}}]{{1,2}}|[\p{{L}}\p{{M}}--[{UNSPACED_LETTERS}]]+|[^\s.,]",
    regex.VERSION1,
)
ACCENT = regex.compile(r"[\u0300-\u036f]")


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, one range after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def plain_digits(digits: str) -> str:
    return "".join(str(unicodedata.decimal(digit, 0)) for digit in digits)


@dataclass(frozen=True)
class Sentences:
    words: np.ndarray  # of every sentence, one after another
    bounds: np.ndarray  # [sentences + 1]: where each begins

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    @cached_property
    def owners(self) -> np.ndarray:
        """For each word, its sentence."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def part(self, start: int, end: int) -> "Sentences":
        bounds = self.bounds[start : end + 1]
        return Sentences(self.words[bounds[0] : bounds[-1]], bounds - bounds[0])

    def joined(self, starts: np.ndarray, ends: np.ndarray) -> "Sentences":
        """One sentence for each of these runs of sentences."""
        sizes = self.bounds[ends] - self.bounds[starts]
        return Sentences(self.words[ranges(self.bounds[starts], sizes)], np.append(0, np.cumsum(sizes)))

    def __add__(self, other: "Sentences") -> "Sentences":
        return Sentences(np.append(self.words, other.words), np.append(self.bounds, other.bounds[1:] + self.bounds[-1]))


class Stems:
    """One numbering for both languages, so that a shared spelling has one number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._of_word: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def numbered(self, texts: Iterable[str]) -> Sentences:
        words, bounds, known = array("i"), array("q", [0]), self._of_word
        for text in texts:
            words.extend([known[word] if word in known else self._add(word) for word in WORD.findall(text)])
            bounds.append(len(words))
        return Sentences(np.array(words, np.int32), np.array(bounds, np.int64))

    def _add(self, word: str) -> int:
        if word.isdecimal():
            stem = plain_digits(word)
        else:
            stem = unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFKD", word))).casefold()[:STEM]
        self._of_word[word] = self._numbers[stem]
        return self._numbers[stem]
