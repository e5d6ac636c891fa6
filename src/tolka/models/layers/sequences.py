"""A batch of sentences whose tokens lie end to end, so that no arithmetic is spent on padding.

Shapes throughout: N tokens, B sentences, L the longest sentence, R hypotheses, W a width, V the vocabulary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor


@dataclass
class Sequences:
    tokens: Tensor  # [N]
    sentence: Tensor  # [N] the sentence that each token is in
    position: Tensor  # [N] and its place there
    lengths: Tensor  # [B] 0 for the rows that only fill a regular batch
    grid: Tensor  # [B, L] the row of each token; past a sentence's end, of its last
    regular: bool = False  # every sentence has L rows, padding included: the fixed shapes that CUDA graphs need
    vectors: Tensor | None = None  # [N, W] what is read in place of the tokens, if the sources are not text

    @classmethod
    def of(cls, sentences: Sequence[Any], shape: tuple[int, int] | None = None) -> Self:
        """From lists of tokens, or from arrays with a row for each vector."""
        lengths, joined = np.fromiter(map(len, sentences), np.int64), np.concatenate(sentences)
        if joined.ndim == 2:
            return cls.packed(np.arange(len(joined)), lengths, shape).reading(joined)
        return cls.packed(joined, lengths, shape)

    @classmethod
    def packed(
        cls, tokens: np.ndarray, lengths: np.ndarray, shape: tuple[int, int] | None = None, rounding: int = 1
    ) -> Self:
        """Lay out `tokens` as a regular batch of `shape`, or else end to end, with spare rows up to `rounding`."""
        sentence = np.repeat(np.arange(len(lengths)), lengths)
        starts = np.cumsum(lengths) - lengths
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
        grid = starts[:, None] + np.minimum(
            np.arange(shape[1] if shape else lengths.max()), np.maximum(lengths[:, None] - 1, 0)
        )
        parts = map(torch.from_numpy, (tokens.astype(np.int64), sentence, position, lengths, grid))
        return cls(*parts, regular=shape is not None)  # type: ignore[misc, arg-type]

    def reading(self, table: np.ndarray | None) -> Self:
        """With each token as a row number in `table`, if there is one."""
        return self if table is None else replace(self, vectors=torch.from_numpy(table[self.tokens.numpy()]))

    def tensors(self) -> list[Tensor]:
        return [value for value in vars(self).values() if isinstance(value, Tensor)]

    def to(self, device: torch.device) -> Self:
        moved: dict[str, Any] = {name: x.to(device) for name, x in vars(self).items() if isinstance(x, Tensor)}
        return replace(self, **moved)

    def real(self) -> Tensor:
        """[N] False for padding and spare rows."""
        if self.regular:
            return self.position < self.lengths[self.sentence]
        return self.grid[self.sentence, self.position] == torch.arange(len(self.tokens), device=self.grid.device)

    def shifted(self, first: int) -> Self:
        """What a decoder reads when it is to write these tokens."""
        return replace(self, tokens=self.tokens.roll(1).masked_fill(self.position == 0, first))

    def pad(self, x: Tensor) -> Tensor:
        """[N, ...] -> [B, L, ...]"""
        return (x if self.regular else x.index_select(0, self.grid.flatten())).unflatten(0, self.grid.shape)

    def unpad(self, x: Tensor) -> Tensor:
        """[B, L, ...] -> [N, ...]"""
        x = x.flatten(0, 1)
        return x if self.regular else x.index_select(0, self.sentence * self.grid.shape[1] + self.position)

    def by_time(self, x: Tensor) -> Sequence[Tensor]:
        """[N, W] -> L times [B, W]"""
        return x.index_select(0, self.grid.T.flatten()).unflatten(0, self.grid.T.shape).unbind()

    def from_time(self, steps: Sequence[Tensor]) -> Tensor:
        """L times [B, W] -> [N, W]"""
        return torch.cat(list(steps)).index_select(0, self.position * len(self.lengths) + self.sentence)

    def reverse(self, x: Tensor) -> Tensor:
        """[N, ...] with each sentence back to front."""
        mirrored = (self.lengths[self.sentence] - 1 - self.position).clamp(min=0)
        return x.index_select(0, self.grid[self.sentence, mirrored])

    def last(self, x: Tensor) -> Tensor:
        """[N, W] -> [B, W]"""
        return x.index_select(0, self.grid[:, -1])
