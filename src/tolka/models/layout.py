"""The shapes of a batch, free of PyTorch. Its tokens lie end to end, so that no arithmetic is spent on padding.

Shapes throughout: N tokens, B sentences, L the longest sentence, R hypotheses, W a width, V the vocabulary.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

Source = list[int] | np.ndarray  # tokens, or a row for each vector


class Room(NamedTuple):
    """What a search will ask of a decoder."""

    rows: int  # the most hypotheses at one time
    steps: int
    align: bool = False

    @property
    def slots(self) -> int:
        return self.rows * self.steps


class Layout:
    """The arrays of a `Sequences`."""

    def __init__(
        self, tokens: np.ndarray, lengths: np.ndarray, shape: tuple[int, int] | None = None, rounding: int = 1
    ) -> None:
        """Lay out `tokens` as a regular batch of `shape`, or else end to end, with spare rows up to `rounding`."""
        sentence = np.arange(len(lengths)).repeat(lengths)
        starts = lengths.cumsum() - lengths
        position = np.arange(len(tokens)) - starts[sentence]
        if shape:
            padded = np.zeros(shape, np.int64)
            padded[sentence, position] = tokens
            tokens, lengths = padded.ravel(), np.pad(lengths, (0, shape[0] - len(lengths)))
            sentence, position = np.divmod(np.arange(padded.size), shape[1])
            starts = np.arange(shape[0]) * shape[1]
        elif spare := -len(tokens) % rounding:
            zeros = np.zeros(spare, np.int64)
            tokens, sentence, position = (np.concatenate([values, zeros]) for values in (tokens, sentence, position))
        self.tokens, self.sentence, self.position, self.lengths = tokens, sentence, position, lengths
        self.numbers, self.regular = np.arange(len(lengths)), shape is not None
        places = np.arange(shape[1] if shape else lengths.max())
        self.grid = starts[:, None] + np.minimum(places, np.maximum(lengths[:, None] - 1, 0))
        self.vectors: np.ndarray | None = None

    @classmethod
    def of(cls, sentences: Sequence[Source], shape: tuple[int, int] | None = None) -> Self:
        lengths = np.fromiter(map(len, sentences), np.int64)
        if np.ndim(sentences[0][0]) == 0:
            return cls(np.fromiter(itertools.chain.from_iterable(sentences), np.int64), lengths, shape)
        layout = cls(np.arange(lengths.sum()), lengths, shape)
        layout.vectors = np.concatenate(sentences)[layout.tokens]
        return layout

    @cached_property
    def ends(self) -> np.ndarray:
        return self.grid[:, -1].copy()

    @cached_property
    def mirror(self) -> np.ndarray:
        return self.grid[self.sentence, np.maximum(self.lengths[self.sentence] - 1 - self.position, 0)]
