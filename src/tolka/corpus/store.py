"""A corpus as token ids in memory-mapped files, so that its size is limited by the disk and not the memory."""

import array
import copy
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np


@dataclass
class TokenStore:
    """Each pair's source tokens, then its target tokens."""

    tokens: np.ndarray
    lengths: np.ndarray  # [pairs, 2]
    vectors: np.ndarray | None = None  # if there are any, source tokens are row numbers in this table

    def __post_init__(self) -> None:
        sizes = self.lengths.sum(1)
        self._starts = np.cumsum(sizes) - sizes

    @classmethod
    def write(cls, pairs: Iterable[tuple[Sequence[int], Sequence[int]]], folder: Path | None = None) -> Self:
        """The file has no name, so no crash can leave it behind."""
        lengths = array.array("i")
        with tempfile.TemporaryFile(dir=folder) as file:
            for source, target in pairs:
                file.write(array.array("i", [*source, *target]))
                lengths.extend((len(source), len(target)))
            file.flush()
            tokens = np.asarray(np.memmap(file, np.int32, "r")) if lengths else np.empty(0, np.int32)
        return cls(tokens, np.frombuffer(lengths, np.int32).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.lengths)

    def head(self, tokens: int | None) -> Self:
        """The first pairs, up to about this many target tokens."""
        count = len(self) if tokens is None else int(self.lengths[:, 1].cumsum().searchsorted(tokens)) + 1
        return self.selected(range(count))

    def selected(self, rows: np.ndarray | range) -> Self:
        """These pairs, in this order. They may repeat."""
        chosen = copy.copy(self)
        index = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        chosen.lengths, chosen._starts = self.lengths[index], self._starts[index]
        return chosen

    def gather(self, pairs: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens of one side of these pairs, end to end, and their lengths."""
        lengths = self.lengths[pairs, side].astype(np.int64)
        starts = self._starts[pairs] + side * self.lengths[pairs, 0]
        places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return self._read(places), lengths

    def _read(self, places: np.ndarray) -> np.ndarray:
        return self.tokens[places]

    def pair(self, index: int) -> tuple[list[int], list[int]]:
        start, (source, target) = self._starts[index], self.lengths[index]
        tokens = self._read(np.arange(start, start + source + target)).tolist()
        return tokens[:source], tokens[source:]


class RevisedStore(TokenStore):
    """A store with other pairs in the place of some, which leaves the tokens of the rest on the disk."""

    def __init__(self, store: TokenStore, revisions: Mapping[int, tuple[Sequence[int], Sequence[int]]]) -> None:
        super().__init__(store.tokens, store.lengths.copy(), store.vectors)
        self._starts, added = store._starts.copy(), list[int]()
        for index, (source, target) in revisions.items():
            self._starts[index], self.lengths[index] = len(self.tokens) + len(added), (len(source), len(target))
            added += [*source, *target]
        self._added = np.array(added, np.int32)

    def _read(self, places: np.ndarray) -> np.ndarray:
        tokens, is_added = self.tokens.take(places, mode="clip"), places >= len(self.tokens)
        tokens[is_added] = self._added[places[is_added] - len(self.tokens)]
        return tokens
