"""Teaching a model to copy what it cannot translate.

Each epoch rewrites a share of the pairs afresh, so that there is nothing in them to learn by heart. Mostly a word and
its translation both give way to one generated name, number or stand-in, and the rest of the pair teaches what it did.
"""

import functools
import random
import string
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from tolka.corpus.store import TokenStore
from tolka.text.cutters import split_words
from tolka.training.data import PairTokeniser, TokenPair
from tolka.training.links import Linker, Words
from tolka.training.names import Names
from tolka.training.text import TextPair
from tolka.translation.safeguards.stand_ins import NAMES

MOST_REWRITTEN = 50_000  # pairs in an epoch; a corpus that reaches this has names and numbers of its own
MOST_MEETINGS = 3_000_000  # of a source word with a target word, in the pairs from which links are learnt
LONGEST = 120  # tokens on either side of a pair that is rewritten
SHARED_LETTERS = 0.6  # of running letters; with fewer the scripts differ, and names are transliterated
ALONE, TWICE = 0.04, 0.4  # chances that a generated item is the whole pair, and that a pair gets a second one
Rewrite = Callable[[Words, Words, random.Random], tuple[Words, Words]]


class Copying:
    def __init__(self, store: TokenStore, tokeniser: PairTokeniser, share: float, seed: int) -> None:
        self._store, self._tokeniser, self._share, self._seed = store, tokeniser, share, seed
        sample = self._sample()
        self._linker = Linker(sample)
        names = Names([word for pair in sample for side in pair for word in side], tokeniser.vocabulary.target)
        self._weights: dict[Rewrite, float] = {  # what a corpus cannot use is not made up for by the rest
            functools.partial(self._with_items, names.generate): 0.76 if names and _share_script(sample) else 0,
            functools.partial(self._with_items, _number): 0.08 if _share_digits(sample) else 0,
            functools.partial(self._with_items, _stand_in): 0.07,
            _recased: 0.06,
            self._joined: 0.03,
        }

    def rewritten(self, rows: np.ndarray, epoch: int) -> dict[int, TokenPair]:
        """New pairs for some places in `rows`, which depend on the seed and the epoch alone."""
        draw, count = random.Random(f"{self._seed} {epoch}"), len(rows)
        rewritten: dict[int, TextPair] = {}
        wanted = min(round(self._share * sum(self._weights.values()) * count), MOST_REWRITTEN)
        for index in draw.sample(range(count), wanted):
            if pair := self._read(rows[index]):
                (rewrite,) = draw.choices(list(self._weights), list(self._weights.values()))
                source, target = rewrite(*pair, draw)
                rewritten[index] = "".join(source).strip(" "), "".join(target).strip(" ")
        encoded = zip(rewritten, self._tokeniser.encode(list(rewritten.values())), strict=True)
        return {index: pair for index, pair in encoded if not self._tokeniser.unknowns(pair)}

    def _read(self, index: int) -> tuple[Words, Words] | None:
        pair = self._store.pair(index)
        if max(map(len, pair)) > LONGEST or self._tokeniser.unknowns(pair):
            return None
        source, target = self._tokeniser.decode(pair)
        return split_words(source), split_words(target)

    def _sample(self) -> list[tuple[Words, Words]]:
        sample, meetings, count = [], 0, len(self._store)
        for index in random.Random(0).sample(range(count), min(count, MOST_REWRITTEN)):
            if pair := self._read(index):
                sample.append(pair)
                meetings += len(pair[0]) * len(pair[1])
            if meetings > MOST_MEETINGS:
                break
        return sample

    def _with_items(
        self, generate: Callable[[random.Random], str], source: Words, target: Words, draw: random.Random
    ) -> tuple[Words, Words]:
        if draw.random() < ALONE:
            return [item := generate(draw)], [item]
        for _ in range(2 if draw.random() < TWICE else 1):
            if link := self._linker.choose(source, target, draw):
                item = generate(draw)
                source, target = _replaced(source, link.source, item), _replaced(target, link.target, item)
        return source, target

    def _joined(self, source: Words, target: Words, draw: random.Random) -> tuple[Words, Words]:
        more_source, more_target = self._read(draw.randrange(len(self._store))) or ([], [])
        return source + more_source, target + more_target


def _replaced(words: Words, place: slice, item: str) -> Words:
    space = " " if words[place.start].startswith(" ") else ""
    return [*words[: place.start], space + item, *words[place.stop :]]


def _number(draw: random.Random) -> str:
    number = str(draw.randrange(10 ** draw.choice([1, 2, 2, 2, 3, 3, 4, 4, 5, 6])))
    return f"{number}{draw.choice('.:-')}{draw.randrange(100):02}" if draw.random() < 0.12 else number


def _stand_in(draw: random.Random) -> str:
    """What the safeguards show a model in the place of a link or a placeholder, or a code much like it."""
    if draw.random() < 0.5:
        return draw.choice(NAMES)
    return draw.choice(string.ascii_uppercase) + draw.choice(string.digits)


def _recased(source: Words, target: Words, draw: random.Random) -> tuple[Words, Words]:
    """The source in small letters, or with capitals on some of its words. They do not change what it means."""
    if draw.random() < 0.4:
        return [word.lower() for word in source], target
    share = draw.random()
    return [word.title() if word.islower() and draw.random() < share else word for word in source], target


def _share_script(pairs: Sequence[tuple[Words, Words]]) -> bool:
    source, target = (
        Counter(filter(str.isalpha, "".join(word for pair in pairs for word in pair[side]))) for side in (0, 1)
    )
    return all(
        sum(count for letter, count in one.items() if 100 * other[letter] > count) > SHARED_LETTERS * one.total()
        for one, other in [(source, target), (target, source)]
    )


def _share_digits(pairs: Sequence[tuple[Words, Words]]) -> bool:
    """False where either language has digits of its own."""
    digits = [letter for pair in pairs for side in pair for letter in "".join(side) if letter.isdecimal()]
    return sum(not digit.isascii() for digit in digits) <= 0.1 * len(digits)
