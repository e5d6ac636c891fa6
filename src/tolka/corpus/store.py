"""A corpus as token ids in memory-mapped files, so that its size is limited by the disk and not the memory."""

import array
import tempfile
from collections.abc import Iterable, Sequence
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
        count = None if tokens is None else int(self.lengths[:, 1].cumsum().searchsorted(tokens)) + 1
        return type(self)(self.tokens, self.lengths[:count], self.vectors)

    def gather(self, pairs: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens of one side of these pairs, end to end, and their lengths."""
        lengths = self.lengths[pairs, side].astype(np.int64)
        starts = self._starts[pairs] + side * self.lengths[pairs, 0]
        places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return self.tokens[places], lengths
