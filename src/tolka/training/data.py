"""From users' files to token stores: one pass to read and clean, and one over a scratch copy to encode."""

import hashlib
import itertools
import logging
import math
import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import open_corpus
from tolka.corpus.store import TokenStore
from tolka.corpus.vocabulary import Vocabulary
from tolka.errors import TolkaError

log = logging.getLogger(__name__)
SAMPLE = 100_000  # pairs from which the vocabulary and the validation set come
MOST_VALID = 2000
LONGEST = 1000  # tokens on either side
TextPair = tuple[str, str]
_NOT_WORDS = regex.compile(r"[\p{P}\s]+")


def same_sentence(text: str) -> str:
    """What two writings of one sentence share: "Go." and "go!" must not be on both sides of a split."""
    return _NOT_WORDS.sub("", text).casefold()


def hold_out(pairs: Sequence[TextPair], count: int) -> list[TextPair]:
    """One pair each for `count` distinct sources. The choice depends on the text alone, not on its order or a seed."""
    distinct = {same_sentence(source): (source, target) for source, target in sorted(pairs)}
    order = sorted(distinct, key=lambda source: hashlib.blake2b(source.encode()).digest())
    return [distinct[source] for source in order[: min(count, len(order) // 2)]]


class Text:
    """The cleaned pairs, in a scratch file, with what has to be known of them before they can be encoded."""

    def __init__(
        self,
        data: Sequence[Path],
        valid: Sequence[Path],
        languages: tuple[str | None, str | None],
        scratch: Path | None,
    ) -> None:
        corpus = open_corpus(data, *languages)
        self.languages, self.scratch = (corpus.source_language, corpus.target_language), scratch
        given: list[TextPair] = []
        if valid:
            asked = (wanted or found for wanted, found in zip(languages, self.languages, strict=True))
            given = [pair[:2] for pair in Cleaner().clean(open_corpus(valid, *asked))]
        cleaner, digest, draw = (
            Cleaner(source for source, _ in given),
            hashlib.blake2b(repr(given).encode()),
            random.Random(0).random,
        )
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115 - it lives as long as this object
        sample: list[TextPair] = []
        for index, (source, target, _, _) in enumerate(cleaner.clean(corpus)):
            line = f"{source}\t{target}\n".encode()
            self._file.write(line)
            digest.update(line)
            if index < SAMPLE:
                sample.append((source, target))
            elif (place := int(draw() * (index + 1))) < SAMPLE:
                sample[place] = source, target
        for report in (*corpus.describe(), *cleaner.report()):
            log.info(report)
        self.pairs, self.bytes, self.digest = cleaner.kept, self._file.tell(), digest.hexdigest()[:32]

        self.valid = random.Random(0).sample(given, min(len(given), MOST_VALID))
        self.valid = self.valid or hold_out(sample, min(math.ceil(self.pairs / 60) + 4, self.pairs // 10 + 1, 1000))
        if not self.valid:
            raise TolkaError("The corpus has just one source sentence, and validation needs another. Give more pairs.")
        self._held_out = set() if given else {same_sentence(source) for source, _ in self.valid}
        self.sample = list(self._unheld(sample))

    def _unheld(self, pairs: Iterable[Sequence[str]]) -> Iterator[TextPair]:
        return (
            (source, target)
            for source, target in pairs
            if not self._held_out or same_sentence(source) not in self._held_out
        )

    def training_pairs(self) -> Iterator[TextPair]:
        self._file.seek(0)
        return self._unheld(line[:-1].decode().split("\t") for line in self._file)


@dataclass
class Stores:
    train: TokenStore
    valid: TokenStore

    def longest_source(self) -> int:
        """A little beyond what training has shown the model."""
        return int(np.clip(1.25 * np.quantile(self.train.lengths[:, 0], 0.999), 32, LONGEST))

    def length_ratio(self) -> float:
        source, target = self.train.lengths.T
        return round(max(2.0, 1.25 * float(np.quantile((target - 8) / source, 0.999))), 2)


def encode(text: Text, vocabulary: Vocabulary, prefix: list[int], cores: int) -> Stores:
    def encoded(pairs: Iterator[TextPair], name: str) -> Iterator[tuple[list[int], list[int]]]:
        kept = dropped = 0
        while chunk := list(itertools.islice(pairs, 10_000)):
            sources, targets = zip(*chunk, strict=True)
            for source, target in zip(
                vocabulary.source.encode_all(sources, cores), vocabulary.target.encode_all(targets, cores), strict=True
            ):
                fits = len(source) <= LONGEST >= len(target)
                kept, dropped = kept + fits, dropped + (not fits)
                if fits:
                    yield prefix + source, target
        if not kept:
            raise TolkaError(
                f"Every {name} pair has over {LONGEST:,} tokens on one side. Split the text into sentences."
            )
        if dropped:
            log.info(f"Dropped {dropped:,} {name} pairs with over {LONGEST:,} tokens on one side")

    return Stores(
        *(
            TokenStore.write(encoded(pairs, name), text.scratch)
            for pairs, name in [(text.training_pairs(), "training"), (iter(text.valid), "validation")]
        )
    )
