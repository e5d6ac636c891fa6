"""From text to token stores."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tolka.corpus.store import TokenStore
from tolka.errors import TolkaError
from tolka.storage.description import Direction
from tolka.text.vocabulary import Vocabulary
from tolka.training.text import Text, TextPair

log = logging.getLogger(__name__)
LONGEST = 1000  # tokens on either side
TokenPair = tuple[list[int], list[int]]
Table = tuple[np.ndarray, dict[str, range]]  # the vectors of sources that are not text, and each source's rows of them


@dataclass(frozen=True)
class PairTokeniser:
    """Between pairs of text and the tokens that a model is trained on."""

    vocabulary: Vocabulary
    source_prefix: Sequence[int] = ()
    opening: Sequence[int] = ()  # what the decoder reads before the target
    cores: int = 1

    def encode(self, pairs: Sequence[TextPair]) -> list[TokenPair]:
        sources = self.vocabulary.source.encode_all([source for source, _ in pairs], self.cores)
        targets = self.vocabulary.target.encode_all([target for _, target in pairs], self.cores)
        return [
            ([*self.source_prefix, *source], [*self.opening, *target])
            for source, target in zip(sources, targets, strict=True)
        ]

    def decode(self, pair: TokenPair) -> TextPair:
        source, target = pair[0][len(self.source_prefix) :], pair[1][len(self.opening) :]
        return self.vocabulary.source.decode(source), self.vocabulary.target.decode(target)

    def unknowns(self, pair: TokenPair) -> int:
        return pair[0].count(self.vocabulary.source.unknown) + pair[1].count(self.vocabulary.target.unknown)


@dataclass
class Lesson:
    """One direction's part of the stores."""

    direction: Direction
    tokeniser: PairTokeniser
    is_offered: bool  # or learnt only in order to back-translate
    rows: range  # of the training store
    valid: list[TextPair]
    language: str | None = None  # of the targets, as the corpus names it


@dataclass
class Stores:
    train: TokenStore
    valid: TokenStore  # the directions take turns, so that its beginning is fair to all
    lessons: list[Lesson]
    unknowns: int  # tokens in both that stand for what the vocabulary lacks

    @property
    def offered(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.is_offered]

    @property
    def pairs(self) -> int:
        return sum(len(lesson.rows) for lesson in self.offered)

    def longest_source(self) -> int:
        """A little beyond what training has shown the model."""
        return int(np.clip(1.25 * np.quantile(self.train.lengths[:, 0], 0.999), 32, LONGEST))

    def longest_target(self) -> int:
        return int(1.25 * self.train.lengths[:, 1].max()) + 10

    def length_ratio(self) -> float:
        """That of the wordiest direction."""
        sides = [self.train.selected(lesson.rows).lengths.T for lesson in self.offered]
        return round(
            max(2.0, *(1.25 * float(np.quantile((target - 8) / source, 0.999)) for source, target in sides)), 2
        )


class Encoder:
    def __init__(self, table: Table | None, longest: int) -> None:
        self._table, self._longest, self._unknowns = table, longest, 0

    def stores(self, lessons: list[Lesson], texts: Sequence[Text], scratch: Path | None) -> Stores:
        """Also gives each lesson its rows and its validation pairs."""

        def training() -> Iterator[TokenPair]:
            end = 0
            for lesson, text in zip(lessons, texts, strict=True):
                start = end
                for _, tokens in self._encoded(text.training_pairs(), lesson.tokeniser, "training"):
                    end += 1
                    yield tokens
                lesson.rows = range(start, end)

        train, turns = TokenStore.write(training(), scratch), []
        for lesson, text in zip(lessons, texts, strict=True):
            if lesson.is_offered:
                kept = list(self._encoded(text.valid, lesson.tokeniser, "validation"))
                lesson.valid = [pair for pair, _ in kept]
                turns.append([tokens for _, tokens in kept])
        valid = TokenStore.write(filter(None, itertools.chain(*itertools.zip_longest(*turns))), scratch)
        train.vectors = valid.vectors = self._table[0] if self._table else None
        return Stores(train, valid, lessons, self._unknowns)

    def _encoded(
        self, pairs: Iterable[TextPair], tokeniser: PairTokeniser, name: str
    ) -> Iterator[tuple[TextPair, TokenPair]]:
        kept, dropped, remaining = 0, 0, iter(pairs)
        while chunk := list(itertools.islice(remaining, 10_000)):
            for pair, tokens in zip(chunk, self._tokens(chunk, tokeniser), strict=True):
                if max(map(len, tokens)) > self._longest:
                    dropped += 1
                else:
                    kept += 1
                    yield pair, tokens
        if not kept:
            raise TolkaError(
                f"No {name} pair is left with {self._longest:,} tokens or fewer on each side. Give shorter ones."
            )
        if dropped:
            log.info(f"Dropped {dropped:,} {name} pairs with over {self._longest:,} tokens on one side")

    def _tokens(self, pairs: list[TextPair], tokeniser: PairTokeniser) -> list[TokenPair]:
        encoded = tokeniser.encode([("", target) for _, target in pairs] if self._table else pairs)
        self._unknowns += sum(map(tokeniser.unknowns, encoded))
        if not self._table:
            return encoded
        return [(list(self._table[1][path]), target) for (path, _), (_, target) in zip(pairs, encoded, strict=True)]
