"""One direction's pairs as text: cleaned into a scratch file, with some held out for validation."""

import copy
import hashlib
import logging
import math
import random
import tempfile
import unicodedata
import weakref
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import Self

import regex

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import Corpus
from tolka.errors import TolkaError

log = logging.getLogger(__name__)
SAMPLE = 100_000  # pairs from which the vocabulary and the validation set come
MOST_VALID, MOST_HELD_OUT = 2000, 1000
TextPair = tuple[str, str]
_NOT_WORDS = regex.compile(r"[\p{P}\s]+")


def same_sentence(text: str) -> str:
    """What two writings of one sentence share: "Go." and "go!" must not be on both sides of a split."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text)).casefold()


def hold_out(pairs: Sequence[TextPair], count: int) -> list[TextPair]:
    """One pair each for `count` distinct sources. The choice depends on the text alone, not on its order or a seed."""
    distinct = {same_sentence(source): (source, target) for source, target in sorted(pairs)}
    order = sorted(distinct, key=lambda source: hashlib.blake2b(source.encode()).digest())
    return [distinct[source] for source in order[: min(count, len(order) // 2)]]


class Text:
    """The pairs, and what has to be known of them before they can be encoded."""

    def __init__(self, corpus: Corpus, given: Sequence[TextPair], scratch: Path | None, among: int = 1) -> None:
        """`given` is the user's validation set. This is one `among` so many directions, which share the samples."""
        self.languages, self.medium = (corpus.source_language, corpus.target_language), corpus.medium
        cleaner, size = Cleaner(source for source, _ in given), max(SAMPLE // among, 5000)
        digest, draw = hashlib.blake2b(repr(list(given)).encode()), random.Random(0).random
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115 - it lives as long as this object
        weakref.finalize(self, self._file.close)
        sample: list[TextPair] = []
        for index, (source, target, _, _) in enumerate(cleaner.clean(corpus)):
            line = f"{source}\t{target}\n".encode()
            self._file.write(line)
            digest.update(line)
            if index < size:
                sample.append((source, target))
            elif (place := int(draw() * (index + 1))) < size:
                sample[place] = source, target
        for report in (*corpus.describe(), *cleaner.report()):
            log.info(report)
        pairs, self.bytes, self.digest = cleaner.kept, self._file.tell(), digest.hexdigest()[:32]
        if self.medium != "text":  # paths say nothing of a corpus's size, so the targets count for both sides
            self.bytes = 2 * pairs * sum(len(target.encode()) + 1 for _, target in sample) // len(sample)

        self.valid = random.Random(0).sample(given, min(len(given), max(MOST_VALID // among, 200)))
        held = min(math.ceil(pairs / 60) + 4, pairs // 10 + 1, max(MOST_HELD_OUT // among, 200))
        self.valid = self.valid or hold_out(sample, held)
        if not self.valid:
            raise TolkaError("The corpus has just one source sentence, and validation needs another. Give more pairs.")
        self._held_out = set() if given else {same_sentence(source) for source, _ in self.valid}
        self._dropped: Set[str] = frozenset()
        self._opposite: Text | None = None  # that this was swapped from, and whose file it reads
        self.sample = list(self._unheld(sample))

    def swapped(self) -> Self:
        """The other direction, with the same pairs held out."""
        other = copy.copy(self)
        other.languages, other._opposite = self.languages[::-1], self
        other.valid, other.sample = ([pair[::-1] for pair in pairs] for pairs in (self.valid, self.sample))
        return other

    def drop(self, sources: Set[str]) -> None:
        self._dropped, self.valid = sources, [pair for pair in self.valid if pair[0] not in sources]

    def _unheld(self, pairs: Iterable[Sequence[str]]) -> Iterator[TextPair]:
        return (
            (source, target)
            for source, target in pairs
            if source not in self._dropped and (not self._held_out or same_sentence(source) not in self._held_out)
        )

    def training_pairs(self) -> Iterator[TextPair]:
        self._file.seek(0)
        pairs = self._unheld(line[:-1].decode().split("\t") for line in self._file)
        if not self._opposite:
            return pairs
        unseen = {same_sentence(source) for source, _ in self.valid}
        return ((target, source) for source, target in pairs if same_sentence(target) not in unseen)
