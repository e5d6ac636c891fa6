"""Telling translation from other tasks, whose input the safeguards would spoil by splitting or recasing it."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from tolka.corpus.cleaning import SLACK
from tolka.text.cutters import split_words
from tolka.text.scripts import LETTER, UNSPACED

Pairs = Sequence[tuple[str, str]]
SAMPLE = 1000
SHARED_WORDS = 0.3  # of running words; unrelated languages share a twentieth
UNLIKE, FAR_APART = 0.25, math.log(3)  # logarithms of a ratio of lengths; translations between close languages have 0.1
_SEVERAL_WORDS = regex.compile(rf"\s|{UNSPACED}")
_NO_CAPITAL = regex.compile(r"[\p{Ll}\p{Lo}]")  # a small letter, or one of a script without case


def why_not_translation(pairs: Pairs, languages: tuple[str | None, str | None]) -> str | None:
    if None not in languages and languages[0] != languages[1]:
        return None
    pairs = pairs[:: math.ceil(len(pairs) / SAMPLE)]

    def gap(size: Callable[[str], int]) -> float:
        return statistics.median(abs(math.log((size(one) + SLACK) / (size(other) + SLACK))) for one, other in pairs)

    if _usually(pairs, lambda source, _: not _NO_CAPITAL.search(source)):
        return "the sources have no small letters"
    if is_spelling(pairs) and _usually(pairs, lambda _, target: target.count(" ") > 2):
        return "single words have long targets"
    # Scripts differ threefold in characters or in bytes, but not in both.
    if min(gap(len), gap(lambda text: len(text.encode()))) > FAR_APART:
        return "one side is far longer than the other"
    if gap(len) > UNLIKE and _shared_words(pairs) > SHARED_WORDS:
        return "the sides are in one language, and unlike in length"
    return None


def is_spelling(pairs: Pairs) -> bool:
    """Whether nearly all sources are single words, so that a model has to go by their letters."""
    return _usually(pairs[:: math.ceil(len(pairs) / SAMPLE)], lambda source, _: not _SEVERAL_WORDS.search(source), 0.9)


def _usually(pairs: Pairs, holds: Callable[[str, str], bool], share: float = 0.5) -> bool:
    return sum(holds(*pair) for pair in pairs) > share * len(pairs)


def _shared_words(pairs: Pairs) -> float:
    source, target = (
        Counter(word.strip().casefold() for text in side for word in split_words(text) if LETTER.search(word))
        for side in zip(*pairs, strict=True)
    )
    sources, targets = source.total(), target.total()
    return sum(min(source[word] / sources, target[word] / targets) for word in source.keys() & target.keys())
