"""Attention: dot-product or additive, over whole sentences or over a decoder's cache."""

import inspect
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.dispatch import operation
from tolka.models.layers.sequences import Sequences


class Reach(NamedTuple):
    """Which rows of a memory each query sees: the first `count[i]` of `table[group[i]]`."""

    table: Tensor  # [groups, L]
    group: Tensor  # [queries]
    lengths: Tensor  # [groups]
    position: Tensor  # [queries]
    causal: bool = False  # each query sees only as far as its position
    appends: bool = False  # each query brings its own key and value, to be stored in the last row that it sees
    sentences: tuple[Sequences, Sequences] | None = None  # the queries' and the memory's, if both are whole

    @property
    def count(self) -> Tensor:  # type: ignore[override]
        return self.position + 1 if self.causal else self.lengths[self.group]

    @classmethod
    def between(cls, queries: Sequences, keys: Sequences, causal: bool = False) -> Self:
        return cls(keys.grid, queries.sentence, keys.lengths, queries.position, causal, sentences=(queries, keys))

    @classmethod
    def into(cls, keys: Sequences, sentence: Tensor) -> Self:
        """One query for each entry of `sentence`."""
        return cls(keys.grid, sentence, keys.lengths, sentence)


class Lineage(NamedTuple):
    """A decoder's cache only grows. Each hypothesis lists its ancestors' rows in it, so no key or value ever moves."""

    ancestors: Tensor  # [R, steps]
    position: Tensor  # [R] of the next token
    used: Tensor  # [R] rows of the cache, the same for all

    @classmethod
    def new(cls, source: Sequences, steps: int) -> Self:
        count, zeros = source.lengths.shape[0], source.lengths.new_zeros
        return cls(zeros(count, steps), zeros(count), zeros(count))

    def extended(self) -> tuple["Lineage", Reach]:
        """With a row of the cache for each hypothesis's next token, and what that token sees."""
        later, numbers = descend(self.ancestors, self)
        return later, Reach(later.ancestors, numbers, later.position, self.position, causal=True, appends=True)


@operation
def descend(ancestors: Tensor, lineage: Lineage) -> tuple[Lineage, Tensor]:
    numbers = torch.arange(len(ancestors), device=ancestors.device)
    ancestors.scatter_(1, lineage.position[:, None], (lineage.used + numbers)[:, None])
    return Lineage(ancestors, lineage.position + 1, lineage.used + len(ancestors)), numbers


class Attention(nn.Module):
    """Queries are the first columns of their matrix; keys and then values are the last columns of the memory.

    A subclass may change `score` and `weigh`. It then runs in plain PyTorch, whatever the hardware.
    """

    def __init__(self, heads: int, key_size: int, value_size: int, scale: float = 1.0, additive: bool = False) -> None:
        super().__init__()
        self.heads, self.key_size, self.value_size, self.scale = heads, key_size, value_size, scale
        self.sizes = heads, key_size, value_size, additive
        self.vector = nn.Parameter(torch.empty(1, key_size)) if additive else None

    def forward(
        self, queries: Tensor, memory: Tensor, reach: Reach, bias: Tensor | None = None, align: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """The attended values and, with `align`, the weights [queries, L] averaged over heads.

        `bias` [heads, 2D + 1] is added to the scores by the key's distance from the query, clamped to ±D.
        """
        form = attend if type(self) is Attention else inspect.unwrap(attend)
        return form(queries, self, memory, reach, bias, align)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[B, heads, T, size] and [B, heads, L, size] -> [B, heads, T, L]. A search asks with one token at a time."""
        if self.vector is None:
            return queries @ keys.mT * self.scale
        return (queries[..., None, :] + keys[:, :, None]).tanh() @ self.vector[0] * self.scale

    def weigh(self, scores: Tensor) -> Tensor:
        """From scores to weights. A key that may not be seen has the score -inf, and must get no weight."""
        return scores.softmax(-1)


@operation
def attend(
    queries: Tensor, layer: Attention, memory: Tensor, reach: Reach, bias: Tensor | None, align: bool
) -> tuple[Tensor, Tensor | None]:
    out, weights = attend_by_head(layer, align, queries, memory, reach, bias)
    return out, weights.mean(1) if align else None


def attend_by_head(
    layer: Attention, weighs: bool, queries: Tensor, memory: Tensor, reach: Reach, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The attended values and the weights [queries, heads, L], which are empty unless it `weighs`."""
    widths = [layer.heads * layer.key_size, layer.heads * layer.value_size]
    if reach.appends:
        slots = reach.table.gather(1, reach.count[:, None] - 1)[:, 0]
        memory.index_copy_(0, slots, queries[:, widths[0] :].to(memory.dtype))
    places = torch.arange(reach.table.shape[1], device=queries.device)
    if memory is queries:
        queries, *sides = queries.split([widths[0], *widths], 1)
    else:
        queries, sides = queries[:, : widths[0]], list(memory.to(queries.dtype).split(widths, 1))
    query, key, value = (x.unflatten(1, (layer.heads, -1)) for x in (queries, *sides))
    if reach.sentences:  # to [B, heads, L, size]
        asking, asked = reach.sentences
        query, key, value = (x.transpose(1, 2) for x in (asking.pad(query), asked.pad(key), asked.pad(value)))
        position = torch.arange(query.shape[2], device=query.device)[None, None, :, None]
        seen = places <= position if reach.causal else places < asked.lengths[:, None, None, None]
    else:  # likewise, with each query as a sentence of one token
        rows = reach.table[reach.group][:, None], torch.arange(layer.heads, device=query.device)[:, None]
        query, key, value = query[:, :, None], key[rows], value[rows]
        position, seen = reach.position[:, None, None, None], places < reach.count[:, None, None, None]
    offset = torch.where(seen | (places == 0), 0.0, -torch.inf).to(query.dtype)  # filler rows must see something
    if bias is not None:
        farthest = bias.shape[1] // 2
        offset = offset + bias[:, (places - position)[:, 0].clamp(-farthest, farthest) + farthest].transpose(0, 1)
    if type(layer) is Attention and layer.vector is None and not weighs and reach.sentences:
        plainly_causal = reach.causal and bias is None
        mask = None if plainly_causal else offset
        out = F.scaled_dot_product_attention(query, key, value, mask, is_causal=plainly_causal, scale=layer.scale)
    else:
        weights = layer.weigh(layer.score(query, key) + offset)
        out = weights @ value
    unpad = reach.sentences[0].unpad if reach.sentences else lambda x: x[:, 0]
    return unpad(out.transpose(1, 2).flatten(2)), unpad(weights.transpose(1, 2)) if weighs else out.new_empty(0)


@operation
def memory_for_loop(memory: Tensor) -> Tensor:
    """The same memory for the steps of one recurrent loop, which may then add their gradients up in place."""
    return memory
