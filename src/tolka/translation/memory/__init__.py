"""A translation memory: people's earlier translations, found again for the same text or a similar one."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tolka.errors import TolkaError
from tolka.translation.memory.variables import normalised, skeleton, swapped

if TYPE_CHECKING:
    from tolka.translation.memory.index import Index

log = logging.getLogger(__name__)
CLOSE = 0.5  # the least similarity of a close match
LONGEST_COMPARED = 2000  # characters; comparing is quadratic, and a longer text is compared sentence by sentence
WORTH_KEEPING = 100_000  # bytes; a smaller memory is indexed about as fast as its index is read
Entries = Mapping[str, str] | str | PathLike[str] | Sequence[str | PathLike[str]]


class Match(NamedTuple):
    source: str  # the entry's
    target: str  # its translation, with the numbers and placeholders of the text that was looked up
    similarity: float  # from 0 to 1
    adapted: bool = False  # whether any number or placeholder was swapped
    objects: tuple[int, ...] = ()  # for each U+FFFC in the target, its position in the text


class Memory:
    """Safe to share between threads. Of two translations of one source, the later is used."""

    def __init__(self, index: "Index", first: "Memory | None" = None) -> None:
        self._index, self._first = index, first

    @classmethod
    def read(
        cls, given: Entries, source_language: str | None, target_language: str | None, encoding: str | None = None
    ) -> "Memory":
        """From files of pairs, or from a mapping of sources to their translations."""
        from tolka import cache
        from tolka.translation.memory.index import VERSION, Index

        if isinstance(given, Mapping):
            return cls(Index.build(given.items()))
        files = [Path(each).expanduser() for each in ([given] if isinstance(given, str | PathLike) else given)]
        pairs = _pairs(files, source_language, target_language, encoding)
        if not all(map(Path.is_file, files)) or sum(file.stat().st_size for file in files) < WORTH_KEEPING:
            return cls(Index.build(pairs))
        stamps = [cache.stamp(file) for file in files]
        kept = cache.entry("memories", VERSION, stamps, source_language, target_language, encoding)
        index = Index.load(kept) if cache.use(kept) else None
        if index is None:
            index = Index.build(pairs)
            cache.keep(kept, index.save)
        return cls(index)

    def overruled_by(self, entries: Mapping[str, str]) -> "Memory":
        """A memory in which these entries come first for an exact match."""
        return Memory(self._index, Memory.read(entries, None, None))

    def exact(self, text: str) -> Match | None:
        """The entry for this text, or for one that differs only in spacing, numbers and placeholders."""
        if self._first and (match := self._first.exact(text)) and not match.adapted:
            return match
        plain = normalised(text)
        if same := [entry for entry in self._index.with_text(plain) if normalised(entry[0]) == plain]:
            source, target = next((entry for entry in same if entry[0] == text), same[0])
            return _fitted(text, source, target)
        pattern = skeleton(plain)
        for source, target in self._index.with_skeleton(pattern):
            if skeleton(normalised(source)) == pattern and (match := _fitted(text, source, target)):
                return match
        return None

    def closest(self, sentences: Sequence[str]) -> list[Match | None]:
        """For each sentence the entry that shares most of its characters, in order, if it shares enough."""
        return [self._closest(text) if len(text) <= LONGEST_COMPARED else None for text in sentences]

    def _closest(self, text: str) -> Match | None:
        from rapidfuzz.distance import Indel

        wanted = _compared(text)
        entries = self._index.sharing_words(normalised(text))
        scores = [Indel.normalized_similarity(wanted, _compared(source)) for source, _ in entries]
        if not scores or (best := max(scores)) < CLOSE:
            return None
        source, target = entries[scores.index(best)]
        return (_fitted(text, source, target) or Match(source, target, 1.0))._replace(similarity=best)


def _compared(text: str) -> str:
    return skeleton(normalised(text)).casefold()


def _fitted(text: str, source: str, target: str) -> Match | None:
    """The entry's translation with the text's variables and margins. None if they cannot be told apart there."""
    swap = swapped(text, source, target)
    if swap is None:
        return None
    written = swap.text
    if source != text:
        if "\n" not in text.strip():
            written = " ".join(line.strip() for line in written.strip().split("\n"))
        written = text[: len(text) - len(text.lstrip())] + written.strip() + text[len(text.rstrip()) :]
    return Match(source, written, 1.0, swap.adapted, swap.objects)


def _pairs(
    files: list[Path], source_language: str | None, target_language: str | None, encoding: str | None
) -> Iterator[tuple[str, str]]:
    from tolka.corpus.files import Layout
    from tolka.corpus.reading import open_corpus

    corpus = open_corpus(files, source_language, target_language, Layout(encoding=encoding))
    if corpus.medium != "text":
        raise TolkaError(f"{files[0]} lists {corpus.medium}. A memory holds sentences and their translations.")
    for line in corpus.describe():
        log.info(line)
    yield from (pair[:2] for pair in corpus.verbatim())
