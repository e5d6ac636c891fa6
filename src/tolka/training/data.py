"""From users' files to token stores: one pass to read and clean, and one over a scratch copy to encode."""

import hashlib
import itertools
import logging
import math
import random
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex

from tolka.corpus.cleaning import Cleaner
from tolka.corpus.columns import Row, Table
from tolka.corpus.files import Layout
from tolka.corpus.reading import Corpus, Part, open_corpus
from tolka.corpus.store import TokenStore
from tolka.errors import TolkaError
from tolka.text.languages import language_code
from tolka.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)
SAMPLE = 100_000  # pairs from which the vocabulary and the validation set come
MOST_VALID = 2000
LONGEST = 1000  # tokens on either side
TextPair = tuple[str, str]
Languages = tuple[str | None, str | None]
Data = Sequence[Path] | Sequence[TextPair]
TokenPair = tuple[list[int], list[int]]
_NOT_WORDS = regex.compile(r"[\p{P}\s]+")


def same_sentence(text: str) -> str:
    """What two writings of one sentence share: "Go." and "go!" must not be on both sides of a split."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text)).casefold()


def hold_out(pairs: Sequence[TextPair], count: int) -> list[TextPair]:
    """One pair each for `count` distinct sources. The choice depends on the text alone, not on its order or a seed."""
    distinct = {same_sentence(source): (source, target) for source, target in sorted(pairs)}
    order = sorted(distinct, key=lambda source: hashlib.blake2b(source.encode()).digest())
    return [distinct[source] for source in order[: min(count, len(order) // 2)]]


def _open(data: Data, languages: Languages, layout: Layout | None) -> Corpus:
    paths = [each for each in data if isinstance(each, Path)]
    if len(paths) == len(data):
        return open_corpus(paths, *languages, layout)
    if layout and layout != Layout():
        raise TolkaError("encoding, separator and header say how files are saved, and these pairs are in no file.")
    rows: list[Row] = []
    for number, pair in enumerate(data, 1):
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not all(isinstance(side, str) for side in pair):
            raise TolkaError(f"Pair {number} is not a source and its translation. Give two strings for each, or files.")
        rows.append((number, pair))
    codes = [name and language_code(name) for name in languages]
    for name, code in zip(languages, codes, strict=True):
        if name and not code:
            raise TolkaError(f"'{name}' is not a language. Give a code or a name, like de or German.")
    return Corpus(codes[0], codes[1], [Part(Table("the given pairs", ["", ""], rows.__iter__), 0, 1)])


class Text:
    """The cleaned pairs, in a scratch file, with what has to be known of them before they can be encoded."""

    def __init__(
        self,
        data: Data,
        valid: Data,
        languages: Languages,
        scratch: Path | None,
        layout: Layout | None = None,
    ) -> None:
        corpus = _open(data, languages, layout)
        self.languages, self.scratch = (corpus.source_language, corpus.target_language), scratch
        self.medium, given = corpus.medium, list[TextPair]()
        if valid:
            asked = languages[0] or self.languages[0], languages[1] or self.languages[1]
            if (other := _open(valid, asked, layout)).medium != self.medium:
                raise TolkaError(f"The validation set has {other.medium}, and the corpus has {self.medium}.")
            given = [pair[:2] for pair in Cleaner().clean(other)]
            for report in other.describe():
                log.info(f"For validation, {report}")
        cleaner = Cleaner(source for source, _ in given)
        digest, draw = hashlib.blake2b(repr(given).encode()), random.Random(0).random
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
        if self.medium != "text":  # paths say nothing of a corpus's size, so the targets count for both sides
            self.bytes = 2 * self.pairs * sum(len(target.encode()) + 1 for _, target in sample) // len(sample)

        self.valid = random.Random(0).sample(given, min(len(given), MOST_VALID))
        self.valid = self.valid or hold_out(sample, min(math.ceil(self.pairs / 60) + 4, self.pairs // 10 + 1, 1000))
        if not self.valid:
            raise TolkaError("The corpus has just one source sentence, and validation needs another. Give more pairs.")
        self._held_out = set() if given else {same_sentence(source) for source, _ in self.valid}
        self._dropped: Set[str] = frozenset()
        self.sample = list(self._unheld(sample))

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
        return self._unheld(line[:-1].decode().split("\t") for line in self._file)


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
class Stores:
    train: TokenStore
    valid: TokenStore
    valid_pairs: list[TextPair]
    tokeniser: PairTokeniser
    unknowns: int  # tokens in both that stand for what the vocabulary lacks

    def longest_source(self) -> int:
        """A little beyond what training has shown the model."""
        return int(np.clip(1.25 * np.quantile(self.train.lengths[:, 0], 0.999), 32, LONGEST))

    def longest_target(self) -> int:
        return int(1.25 * self.train.lengths[:, 1].max()) + 10

    def length_ratio(self) -> float:
        source, target = self.train.lengths.T
        return round(max(2.0, 1.25 * float(np.quantile((target - 8) / source, 0.999))), 2)


def encode(
    text: Text, tokeniser: PairTokeniser, table: tuple[np.ndarray, dict[str, range]] | None, longest: int
) -> Stores:
    """`table` has the vectors of sources that are not text, and each source's rows of them."""
    valid_pairs: list[TextPair] = []
    unknowns = 0

    def tokens_of(pairs: list[TextPair]) -> list[TokenPair]:
        nonlocal unknowns
        encoded = tokeniser.encode([("", target) for _, target in pairs] if table else pairs)
        unknowns += sum(map(tokeniser.unknowns, encoded))
        if not table:
            return encoded
        return [(list(table[1][path]), target) for (path, _), (_, target) in zip(pairs, encoded, strict=True)]

    def encoded(pairs: Iterator[TextPair], name: str) -> Iterator[TokenPair]:
        kept = dropped = 0
        while chunk := list(itertools.islice(pairs, 10_000)):
            for pair, (source, target) in zip(chunk, tokens_of(chunk), strict=True):
                if max(len(source), len(target)) > longest:
                    dropped += 1
                    continue
                kept += 1
                if name == "validation":
                    valid_pairs.append(pair)
                yield source, target
        if not kept:
            raise TolkaError(
                f"No {name} pair is left with {longest:,} tokens or fewer on each side. Give shorter ones."
            )
        if dropped:
            log.info(f"Dropped {dropped:,} {name} pairs with over {longest:,} tokens on one side")

    train = TokenStore.write(encoded(text.training_pairs(), "training"), text.scratch)
    valid = TokenStore.write(encoded(iter(text.valid), "validation"), text.scratch)
    train.vectors = valid.vectors = table[0] if table else None
    return Stores(train, valid, valid_pairs, tokeniser, unknowns)
