"""Attention: dot-product or additive, over whole sentences or over a decoder's cache."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.cpu import attention_tuned
from tolka.backends.cpu.arrays import NOTHING, array, tunable
from tolka.backends.cpu.turns import IN_PYTHON
from tolka.models.layers.reuse import collecting
from tolka.models.layers.sequences import Sequences


@dataclass
class Reach:
    """Which rows of a memory each query sees: the first `count[i]` of `table[group[i]]`."""

    table: Tensor  # [groups, L]
    group: Tensor  # [queries]
    count: Tensor  # [queries]
    position: Tensor  # [queries] for a bias by distance
    sentences: tuple[Sequences, Sequences] | None = None  # the queries' and the memory's, if both are whole
    causal: bool = False
    appends: bool = False  # each query brings its own key and value, to be stored in the last row that it sees

    def __post_init__(self) -> None:
        if self.table.is_cpu:
            self.arrays = (self.table.numpy(), self.group.numpy(), self.count.numpy(), self.position.numpy())

    @classmethod
    def between(cls, queries: Sequences, keys: Sequences, causal: bool = False) -> Self:
        count = queries.position + 1 if causal else keys.lengths[queries.sentence]
        return cls(keys.grid, queries.sentence, count, queries.position, (queries, keys), causal)

    @classmethod
    def into(cls, keys: Sequences, sentence: Tensor) -> Self:
        """One query for each entry of `sentence`."""
        return cls(keys.grid, sentence, keys.lengths[sentence], sentence)


class Attention(nn.Module):
    """Queries are the first columns of their matrix; keys and then values are the last columns of the memory.

    Scores are `scale * query . key`, or with `additive`, `v . tanh(query + key)`.
    """

    def __init__(self, heads: int, key_size: int, value_size: int, scale: float = 1.0, additive: bool = False) -> None:
        super().__init__()
        self.heads, self.key_size, self.value_size, self.scale = heads, key_size, value_size, scale
        self.vector = nn.Parameter(torch.empty(1, key_size)) if additive else None

    def forward(
        self, queries: Tensor, memory: Tensor, reach: Reach, bias: Tensor | None = None, align: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        """The attended values and, with `align`, the weights [queries, L] averaged over heads.

        `bias` [heads, 2D + 1] is added to the scores by the key's distance from the query, clamped to ±D.
        """
        if not tunable(queries):
            return self._plain(queries, memory, reach, bias, align)
        if torch.is_grad_enabled():
            return _Tuned.apply(self, queries, None if memory is queries else memory, reach, bias, self.vector), None
        weights = torch.zeros(len(queries), reach.table.shape[1]) if align else None
        return _attend(self, queries, memory, reach, bias, weights), weights

    def _plain(
        self, queries: Tensor, memory: Tensor, reach: Reach, bias: Tensor | None, align: bool
    ) -> tuple[Tensor, Tensor | None]:
        widths = [self.heads * self.key_size, self.heads * self.value_size]
        if reach.appends:
            slots = reach.table.gather(1, reach.count[:, None] - 1)[:, 0]
            memory.index_copy_(0, slots, queries[:, widths[0] :].to(memory.dtype))
        places = torch.arange(reach.table.shape[1], device=queries.device)
        if memory is queries:
            queries, *sides = queries.split([widths[0], *widths], 1)
        else:
            queries, sides = queries[:, : widths[0]], list(memory.to(queries.dtype).split(widths, 1))
        query, key, value = (x.unflatten(1, (self.heads, -1)) for x in (queries, *sides))
        if reach.sentences:  # to [B, heads, L, size]
            asking, asked = reach.sentences
            query, key, value = (x.transpose(1, 2) for x in (asking.pad(query), asked.pad(key), asked.pad(value)))
            position = torch.arange(query.shape[2], device=query.device)[None, None, :, None]
            seen = places <= position if reach.causal else places < asked.lengths[:, None, None, None]
        else:  # likewise, with each query as a sentence of one token
            rows = reach.table[reach.group][:, None], torch.arange(self.heads, device=query.device)[:, None]
            query, key, value = query[:, :, None], key[rows], value[rows]
            position, seen = reach.position[:, None, None, None], places < reach.count[:, None, None, None]
        offset = torch.where(seen | (places == 0), 0.0, -torch.inf).to(query.dtype)  # filler rows must see something
        if bias is not None:
            farthest = bias.shape[1] // 2
            offset = offset + bias[:, (places - position)[:, 0].clamp(-farthest, farthest) + farthest].transpose(0, 1)
        weights = None
        if self.vector is None and not align and reach.sentences:
            plainly_causal = reach.causal and bias is None
            mask = None if plainly_causal else offset
            out = F.scaled_dot_product_attention(query, key, value, mask, is_causal=plainly_causal, scale=self.scale)
        else:
            scores = (
                query @ key.mT
                if self.vector is None
                else (query[..., None, :] + key[:, :, None]).tanh() @ self.vector[0]
            )
            weights = (scores * self.scale + offset).softmax(-1)
            out = weights @ value
        unpad = reach.sentences[0].unpad if reach.sentences else lambda x: x[:, 0]
        return unpad(out.transpose(1, 2).flatten(2)), unpad(weights.mean(1)) if align and weights is not None else None


def memory_for_loop(memory: Tensor) -> Tensor:
    """The same memory for the steps of one recurrent loop, which add their gradients up in place."""
    if not (tunable(memory) and torch.is_grad_enabled()):
        return memory
    gradient, dtype = torch.zeros(memory.shape), memory.dtype
    memory = collecting(memory, lambda: gradient.to(dtype))
    memory.running_gradient = gradient  # type: ignore[attr-defined]
    return memory


def _floats(tensor: Tensor | None) -> np.ndarray:
    return NOTHING if tensor is None else tensor.float().numpy()


def _attend(
    layer: Attention,
    queries: Tensor,
    memory: Tensor,
    reach: Reach,
    bias: Tensor | None,
    weights: Tensor | None,
    kept: np.ndarray = NOTHING,
) -> Tensor:
    out = torch.empty(queries.shape[0], layer.heads * layer.value_size, dtype=queries.dtype)
    vector = layer.vector
    run = attention_tuned.forward(layer.heads, layer.key_size, layer.value_size, vector is not None)
    scoring = (layer.scale, _floats(bias), _floats(vector))
    run(
        array(queries),
        array(memory),
        *reach.arrays,
        reach.appends,
        *scoring,
        array(out),
        _floats(weights),
        kept,
        IN_PYTHON,
    )
    return out


class _Tuned(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        layer: Attention,
        queries: Tensor,
        memory: Tensor | None,
        reach: Reach,
        bias: Tensor | None,
        _vector: Tensor | None,
    ) -> Tensor:
        context.save_for_backward(queries, memory, bias)
        context.layer, context.reach, context.running = layer, reach, getattr(memory, "running_gradient", None)
        context.weights = np.empty((int(((reach.arrays[2] + 15) // 16).sum()) * layer.heads, 16), np.float32)
        return _attend(layer, queries, queries if memory is None else memory, reach, bias, None, context.weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (queries, memory, bias), layer = context.saved_tensors, context.layer
        to_queries = torch.zeros(queries.shape)
        to_memory = (
            to_queries if memory is None else torch.zeros(memory.shape) if context.running is None else context.running
        )
        to_bias, to_vector = (None if x is None else torch.zeros(x.shape) for x in (bias, layer.vector))
        attention_tuned.backward(layer.heads, layer.key_size, layer.value_size, layer.vector is not None)(
            array(queries),
            array(queries if memory is None else memory),
            *context.reach.arrays,
            layer.scale,
            _floats(layer.vector),
            context.weights,
            array(gradient.contiguous()),
            *map(_floats, (to_queries, to_memory, to_bias, to_vector)),
        )
        return (
            None,
            to_queries,
            to_memory if memory is not None and context.running is None else None,
            None,
            to_bias,
            to_vector,
        )
