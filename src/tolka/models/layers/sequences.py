"""A batch of sentences as tensors, and the loop that goes through them in time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from tolka.backends.dispatch import operation
from tolka.models.layout import Layout, Source

Carried = TypeVar("Carried")


@dataclass
class Sequences:
    tokens: Tensor  # [N]
    sentence: Tensor  # [N] the sentence that each token is in
    position: Tensor  # [N] and its place there
    mirror: Tensor  # [N] the row that is as far from the sentence's end as this one is from its start
    numbers: Tensor  # [B] 0, 1, 2, ...
    lengths: Tensor  # [B] 0 for the rows that only fill a regular batch
    ends: Tensor  # [B] the row of each sentence's last token
    grid: Tensor  # [B, L] the row of each token; past a sentence's end, of its last
    regular: bool = False  # every sentence has L rows, padding included: the fixed shapes that CUDA graphs need
    vectors: Tensor | None = None  # [N, W] what is read in place of the tokens, if the sources are not text

    @classmethod
    def of(cls, sentences: Sequence[Source], shape: tuple[int, int] | None = None) -> Self:
        return cls._from_layout(Layout.of(sentences, shape))

    @classmethod
    def packed(
        cls, tokens: np.ndarray, lengths: np.ndarray, shape: tuple[int, int] | None = None, rounding: int = 1
    ) -> Self:
        return cls._from_layout(Layout(tokens.astype(np.int64), lengths, shape, rounding))

    @classmethod
    def _from_layout(cls, layout: Layout) -> Self:
        values = (getattr(layout, field.name) for field in fields(cls))
        parts: list[Any] = [torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in values]
        return cls(*parts)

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

    def reverse(self, x: Tensor) -> Tensor:
        """[N, W] with each sentence back to front."""
        return x.index_select(0, self.mirror)

    def last(self, x: Tensor) -> Tensor:
        """[N, W] -> [B, W]"""
        return x.index_select(0, self.ends)


@operation
def over_time(
    x: Tensor,
    sentences: Sequences,
    carried: Carried,
    step: Callable[[Tensor, Carried], tuple[Sequence[Tensor], Carried]],
) -> tuple[Tensor, ...]:
    """Give `step` the rows [B, W] of `x` [N, W] at each time, and gather each of its outputs into an [N, any]."""
    by_time, history = sentences.grid.T, []
    for rows in x.index_select(0, by_time.flatten()).unflatten(0, by_time.shape).unbind():
        outputs, carried = step(rows, carried)
        history.append(outputs)
    places = sentences.position * len(sentences.lengths) + sentences.sentence
    return tuple(torch.cat(steps).index_select(0, places) for steps in zip(*history, strict=True))
