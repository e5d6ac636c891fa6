"""The operations on symbols: each notes its kernels in the plan. Linear layers become int8.

A kernel's record is filled with symbols and constants in place of its arrays.
"""
# mypy: disable-error-code="arg-type"

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka.backends.cpu.kernel import NOTHING
from tolka.backends.cpu.kernels import attention, best, cells, norm, products, rows
from tolka.backends.cpu.plan import Extent
from tolka.backends.cpu.processor import GROUP, PANEL
from tolka.backends.cpu.recorder import BYTE, INDEX, Constant, Recorder, Symbol
from tolka.backends.cpu.simd import lanes_for
from tolka.backends.nested import leaves, map_leaves

if TYPE_CHECKING:
    from tolka.models.layers.attention import Attention, Lineage, Reach
    from tolka.models.layers.linear import Linear
    from tolka.models.layers.norm import Norm
    from tolka.models.layers.sequences import Sequences

SMALLEST_SHARED = 1 << 16  # weights; a smaller product is over before a helper has begun
LOGIT_BLOCK = 512  # columns of logits, which stay in the cache until they are scanned


def _filled(size: int, multiple: int) -> int:
    return size + -size % multiple


class _Packed(NamedTuple):
    input_scales: Constant | np.ndarray
    weights: Constant
    channels: Constant


def _evened(recorder: Recorder, weight: Tensor) -> tuple[Tensor, Tensor]:
    """For an output layer: each input's mean weight, which a softmax ignores, and the spread of the weights around it.

    T5 has inputs that are huge but weigh nearly the same for every token. Left in, they cause most of the rounding
    error. So the mean is dropped, and the spread moves from the weights to the inputs.
    """
    moments = sum(torch.stack([block.sum(0), block.square().sum(0)]).double() for block in recorder.blocks(weight))
    mean, square = torch.as_tensor(moments) / len(weight)
    spread = (square - mean**2).clamp(min=1e-30).sqrt()
    return mean.float(), (spread / spread.max()).clamp(min=1e-3).float()


def _packed(recorder: Recorder, layer: "Linear") -> _Packed:
    if layer in recorder.layers:
        return recorder.layers[layer]
    outputs, inputs = layer.weight.shape
    mean, scales = _evened(recorder, layer.weight) if layer.gives_logits else (torch.zeros(inputs), torch.ones(inputs))
    channels: list[np.ndarray] = []

    def panels() -> Iterator[np.ndarray]:
        for block in recorder.blocks(layer.weight):
            columns = _filled(len(block), PANEL)
            packed = np.zeros((columns // PANEL, _filled(inputs, GROUP) * PANEL), np.int8)
            channels.append(np.zeros((3, columns), np.float32))
            products.pack(products.Packing(((block - mean) / scales).contiguous().numpy(), packed, channels[-1]))
            yield packed

    weights, joined = recorder.constant(panels()), np.hstack(channels)
    joined[products.BIAS, :outputs] = 0 if layer.bias is None else layer.bias.numpy()
    input_scales = recorder.constant([scales[None].numpy()]) if layer.gives_logits else NOTHING
    return recorder.layers.setdefault(layer, _Packed(input_scales, weights, recorder.constant([joined])))


def _multiplier(x: Symbol, layer: "Linear") -> Callable[..., None]:
    """Round the inputs once. What comes back multiplies them with some columns of the weights."""
    recorder, (count, inputs) = x.recorder, x.shape
    input_scales, weights, channels = _packed(recorder, layer)
    activation = products.ACTIVATIONS.index(layer.activation)
    rounded, ranges = recorder.new((count, _filled(inputs, GROUP)), BYTE), recorder.new((count, 2))
    recorder.emit(products.quantise(lanes_for(inputs, 32)), products.Rounding(x, input_scales, rounded, ranges))

    def multiply(first: int, columns: int, out: Symbol, residual: Symbol | None = None) -> None:
        panels = _filled(columns, PANEL) // PANEL
        added = residual or NOTHING
        job = products.Product(rounded, ranges, weights, channels, first // PANEL, panels, activation, added, out)
        recorder.emit(products.multiply, job, columns * inputs >= SMALLEST_SHARED)

    return multiply


def linear(x: Symbol, layer: "Linear", residual: Symbol | None) -> Symbol:
    outputs = len(layer.weight)
    multiply, out = _multiplier(x, layer), x.new_empty(x.shape[0], _filled(outputs, PANEL))
    if outputs % PANEL == 0:
        multiply(0, outputs, out, residual)
        return out
    multiply(0, outputs, out)
    (out,) = out.split([outputs], 1)
    return out + residual if residual else out


def best_tokens(x: Symbol, output: Any, count: Extent, banned: Symbol, wanted: Symbol) -> tuple[Symbol, ...]:
    recorder, height = x.recorder, x.shape[0]
    found = recorder.new((height, count)), recorder.new((height, count), INDEX), recorder.new(wanted.shape)
    running, (size,) = recorder.new((height, 17)), banned.shape

    def scan(logits: Symbol, first: int, columns: int) -> None:
        recorder.emit(best.scan, best.Scan(logits, first, columns, banned, wanted, *found, running))

    if not hasattr(output, "weight"):  # an ensemble's, which needs each member's whole distribution
        scan(output(x), 0, size)
        return found
    multiply = _multiplier(output.norm(x) if output.norm else x, output)
    logits = recorder.new((height, LOGIT_BLOCK + 16))  # the odd stride spreads rows over the cache's sets
    for first in range(0, size, LOGIT_BLOCK):
        multiply(first, min(LOGIT_BLOCK, size - first), logits)
        scan(logits, first, min(LOGIT_BLOCK, size - first))
    return found


def normalise(x: Symbol, layer: "Norm") -> Symbol:
    affine: Constant | np.ndarray = NOTHING
    if layer.weight is not None or layer.scale != 1:
        gains = torch.ones(x.shape[1]) if layer.weight is None else layer.weight
        affine = x.recorder.matrix(torch.stack([gains, 0 * gains if layer.bias is None else layer.bias]) * layer.scale)
    out, factors = x.new_empty(*x.shape), x.new_empty(x.shape[0])
    job = norm.Normalising(x, layer.centred, layer.epsilon, affine, out, factors)
    x.recorder.emit(norm.normalise_rows(lanes_for(x.shape[1], 64)), job)
    return out


def attend(
    queries: Symbol, layer: "Attention", memory: Symbol, reach: "Reach", bias: Tensor | None, align: bool
) -> tuple[Symbol, Symbol | None]:
    recorder, count = queries.recorder, queries.shape[0]
    out = recorder.new((count, layer.heads * layer.value_size))
    alignment = recorder.new((count, Extent.ALIGNED_LENGTH)) if align else None
    job = attention.Attending(
        queries,
        memory,
        reach.table,
        reach.group,
        reach.lengths,
        reach.position,
        reach.causal,
        reach.appends,
        layer.scale,
        bias=NOTHING if bias is None else recorder.matrix(bias),
        vector=NOTHING if layer.vector is None else recorder.matrix(layer.vector),
        weights=recorder.new((reach.table.shape[1], 16 * layer.heads)).viewed((0, 16)),
        keeps_weights=False,
        out=out,
        alignment=alignment or NOTHING,
    )
    recorder.emit(attention.attend(*layer.sizes), job)
    return out, alignment


def descend(ancestors: Symbol, lineage: "Lineage") -> tuple["Lineage", Symbol]:
    position, used, numbers = (ancestors.new_empty(ancestors.shape[0]) for _ in range(3))
    job = rows.Descent(ancestors, lineage.position, lineage.used, position, used, numbers)
    ancestors.recorder.emit(rows.descend, job)
    return lineage._replace(position=position, used=used), numbers


def gru(from_input: Symbol, from_state: Symbol, state: Symbol) -> Symbol:
    out = state.new_empty(*state.shape)
    job = cells.GruStep(from_input, from_state, state, out)
    state.recorder.emit(cells.gru_step(lanes_for(state.shape[1]), False), job)
    return out


def lstm(from_input: Symbol, from_state: Symbol, cell: Symbol) -> tuple[Symbol, Symbol]:
    out = cell.new_empty(*cell.shape), cell.new_empty(*cell.shape)
    job = cells.LstmStep(from_input, from_state, cell, *out)
    cell.recorder.emit(cells.lstm_step(lanes_for(cell.shape[1]), False), job)
    return out


def over_time(x: Symbol, sentences: "Sequences", carried: Any, step: Callable[..., Any]) -> tuple[Symbol, ...]:
    recorder, grid = x.recorder, sentences.grid
    carried = map_leaves(lambda each: recorder.copy(each, recorder.new(each.shape, each.dtype, lasting=True)), carried)
    time, reads, writes = grid.new_zeros(1), grid.new_empty(grid.shape[0]), grid.new_empty(grid.shape[0])
    first = len(recorder.program)
    recorder.emit(rows.find_moment, rows.Moment(grid, sentences.lengths, time, reads, writes))
    outputs, after = step(x.index_select(0, reads), carried)
    gathered = [recorder.new((x.shape[0], each.shape[1]), lasting=True) for each in outputs]
    for each, out in zip(outputs, gathered, strict=True):
        recorder.copy(each, out, writes=writes)
    for each, out in zip(leaves(after), leaves(carried), strict=True):
        recorder.copy(each, out)
    recorder.emit(rows.repeat, rows.Repeat(time, grid.shape[1], len(recorder.program) + 1 - first))
    return tuple(gathered)
