"""Which words of a pair translate each other, as far as the pairs that they share can tell."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Words = list[str]  # each with the space before it
SURE, PLAUSIBLE = 0.45, 0.1  # correlations between two words' presence in a pair
FEWEST_MEETINGS = 3
LONGEST_PHRASE, GROWTH = 3, 0.75  # words, and the chance that a phrase takes in the word before it


class Link(NamedTuple):
    """Words of a source, and those of its target that say the same."""

    source: slice
    target: slice


class Linker:
    def __init__(self, pairs: Sequence[tuple[Words, Words]]) -> None:
        self._plausible: set[tuple[str, str]] = set()
        self._sure: dict[str, list[str]] = {}
        for source, target, correlation in _correlations(pairs):
            self._plausible.add((source, target))
            if correlation >= SURE:
                self._sure.setdefault(source, []).append(target)

    def choose(self, source: Words, target: Words, draw: random.Random) -> Link | None:
        """A word or a short phrase. Long words are the likeliest, since short ones are mostly grammar."""
        matches = self._matches(source, target)
        if not matches:
            return None
        weights = [min(len(source[one].encode()) + len(target[other].encode()), 12) ** 4 for one, other in matches]
        ((one, other),) = draw.choices(matches, weights)
        before = 0  # a name stands for "a young man" as well as for "man"
        while (
            before + 1 < LONGEST_PHRASE
            and self._end_alike(source[: one - before], target[: other - before])
            and draw.random() < GROWTH
        ):
            before += 1
        return Link(slice(one - before, one + 1), slice(other - before, other + 1))

    def _matches(self, source: Words, target: Words) -> list[tuple[int, int]]:
        """The places of words that are written alike, or have just one sure match in the other sentence."""
        matches = [
            (place, target.index(match))
            for place, word in enumerate(source)
            for match in dict.fromkeys([word, *self._sure.get(word, ())])
            if word[-1].isalnum() and target.count(match) == 1
        ]
        sources, targets = [one for one, _ in matches], [other for _, other in matches]
        return [(one, other) for one, other in matches if sources.count(one) == targets.count(other) == 1]

    def _end_alike(self, source: Words, target: Words) -> bool:
        """Whether the last words match, and neither also stands for the word before, as "im" does for "in the"."""
        if not (source and target and (source[-1], target[-1]) in self._plausible):
            return False
        one, other = "".join(source[-2:-1]), "".join(target[-2:-1])
        return (one, other) in self._plausible or self._plausible.isdisjoint([(one, target[-1]), (source[-1], other)])


def _correlations(pairs: Sequence[tuple[Words, Words]]) -> list[tuple[str, str, float]]:
    """The phi coefficient of each source word and target word for which it is plausible."""
    words = sorted({word for pair in pairs for side in pair for word in side if word[-1].isalnum()})
    if not words:
        return []
    numbers = {word: number for number, word in enumerate(words)}
    sources, targets = (
        [np.array([numbers[word] for word in set(pair[side]) if word in numbers], np.int64) for pair in pairs]
        for side in (0, 1)
    )
    meetings = [np.add.outer(len(words) * one, other).ravel() for one, other in zip(sources, targets, strict=True)]
    codes, counts = np.unique(np.concatenate(meetings), return_counts=True)
    one, other = np.divmod(codes[counts >= FEWEST_MEETINGS], len(words))
    both = counts[counts >= FEWEST_MEETINGS] / len(pairs)
    p, q = (np.bincount(np.concatenate(side))[seen] / len(pairs) for side, seen in [(sources, one), (targets, other)])
    phi = (both - p * q) / np.sqrt(p * (1 - p) * q * (1 - q) + 1e-30)
    return [(words[one[at]], words[other[at]], phi[at]) for at in np.flatnonzero(phi >= PLAUSIBLE)]
