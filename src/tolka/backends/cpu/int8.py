"""The linear layer in 8-bit integers, for translating on x86 processors.

Weights have a scale for each output and inputs a scale and an offset for each row. Sums of integers are exact, so a
row's result does not depend on the other rows or on the number of threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.cpu import crew, simd
from tolka.backends.cpu.arrays import NOTHING, array
from tolka.backends.cpu.best import LANES, Best, finish_scan, scan, start_scan
from tolka.backends.cpu.compiling import inlined, kernel, scratch
from tolka.backends.cpu.simd import (
    add_byte_products,
    full,
    integer_zeros,
    load,
    maximum,
    minimum,
    sigmoid,
    store,
    total,
)
from tolka.backends.cpu.turns import IN_PYTHON, leave_python, return_to_python
from tolka.models.layers.linear import ACTIVATIONS, Linear

AVAILABLE = simd.HAS_BYTE_PRODUCTS
WEIGHT_LIMIT = 127 if simd.VNNI else 63
TILE, PANEL = 6, 64 if simd.WIDE_VNNI else 16  # the rows and columns of output that the registers hold
ROW_BLOCK = 32 * TILE  # rows whose inputs stay in the cache while the weights pass by
LOGIT_BLOCK = 1 << 17  # logits that stay in the cache until they are scanned
SMALLEST_SHARED = 1 << 16  # a smaller product is over before a helper has begun
RELU, TANH, SWISH = map(list(ACTIVATIONS).index, ["relu", "tanh", "swish"])
UNNORMED, ROOT_MEAN_SQUARE, CENTRED = range(3)
SCALE, SUM, BIAS = range(3)


class Int8Linear(nn.Module):
    """Stands in for a `Linear` outside training."""

    def __init__(self, layer: Linear, space: np.ndarray | None = None) -> None:
        """The weights go at the start of `space`, which is zeroed bytes."""
        super().__init__()
        self.outputs, inputs = layer.weight.shape
        spare_inputs, spare_outputs = -inputs % 16, -self.outputs % LANES
        self.spare_inputs, self.columns = spare_inputs, self.outputs + spare_outputs
        space = np.zeros(_packed_size(layer), np.int8) if space is None else space[: _packed_size(layer)]
        weights = torch.from_numpy(space).view(self.columns // PANEL, -1, PANEL, 4)
        channels = torch.zeros(3, self.columns)
        _pack(array(layer.weight.detach().float().contiguous()), array(weights), array(channels))
        channels[BIAS, : self.outputs] = 0 if layer.bias is None else layer.bias.detach()
        channels[BIAS, self.outputs :] = -1e30

        norm, affine = layer.norm, torch.zeros(2, inputs + spare_inputs)
        affine[0, :inputs] = 1
        if norm:
            for row, values in enumerate([norm.weight, norm.bias]):
                if values is not None:
                    affine[row, :inputs] = values.detach()
            affine *= norm.scale
        kind = UNNORMED if not norm else CENTRED if norm.centred else ROOT_MEAN_SQUARE
        self.reading = (array(affine), kind, norm.epsilon if norm else 0.0, inputs)
        self.writing = (
            array(weights.flatten(1).view(torch.int32)),
            array(channels),
            list(ACTIVATIONS).index(layer.activation),
        )

    def _padded(self, x: Tensor) -> np.ndarray:
        return (F.pad(x, (0, self.spare_inputs)) if self.spare_inputs else x).numpy()

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        out = torch.empty(x.shape[0], self.columns)
        ragged = self.columns != self.outputs
        added = NOTHING if residual is None or ragged else residual.numpy()
        _linear(self._padded(x), self.reading, self.writing, added, out.numpy(), crew.current.board, IN_PYTHON)
        if ragged:
            out = out[:, : self.outputs].contiguous()
            return out if residual is None else out + residual
        return out

    __call__ = forward  # a decoding step makes dozens of these calls, and needs no hooks

    def in_loop(self) -> Callable[[Tensor], Tensor]:
        return self

    def best(self, x: Tensor, count: int, banned: Tensor) -> Best:
        found = _best(self._padded(x), self.reading, self.writing, count, banned.numpy(), crew.current.board, IN_PYTHON)
        return Best(*map(torch.from_numpy, found))


def _packed_size(layer: Linear) -> int:
    outputs, inputs = layer.weight.shape
    return (outputs + -outputs % LANES) * (inputs + -inputs % 16)


def quantise(model: nn.Module) -> None:
    """Swap every linear layer of `model` for its int8 form."""
    places = [
        (parent, name)
        for parent in model.modules()
        for name, child in parent.named_children()
        if isinstance(child, Linear)
    ]
    if not places:
        return
    sizes = [_packed_size(getattr(*place)) for place in places]
    # One large array gets huge pages from NumPy, and so is read faster than many small ones.
    space = np.zeros(sum(sizes) + 64, np.int8)
    space = space[-space.ctypes.data % 64 :]
    for (parent, name), size in zip(places, sizes, strict=True):
        setattr(parent, name, Int8Linear(getattr(parent, name), space))
        space = space[size:]
    for weight in model.parameters():  # what is left may be a view that keeps a whole mapped file in memory
        weight.data = weight.data.clone()


@kernel
def _pack(weight: Any, packed: Any, channels: Any) -> None:
    """Round the weights, and order them as the product reads them: [panel, four inputs, output, input]."""
    for output in range(len(weight)):
        peak = np.float32(1e-30)
        for index in range(weight.shape[1]):
            peak = max(peak, abs(weight[output, index]))
        factor, integer_sum = np.float32(WEIGHT_LIMIT) / peak, 0
        for index in range(weight.shape[1]):
            rounded = int(np.rint(weight[output, index] * factor))
            packed[output // PANEL, index >> 2, output % PANEL, index & 3] = rounded
            integer_sum += rounded
        channels[SCALE, output], channels[SUM, output] = 1 / factor, integer_sum


@kernel
def _read(x: Any, affine: Any, norm: int, epsilon: float, inputs: int) -> Any:
    """Normalise each row and round it to bytes, so that `row = bytes * step + low`."""
    rows, width = (len(x) + TILE - 1) // TILE * TILE, x.shape[1]
    rounded, ranges, normed = np.empty((rows, width), np.uint8), np.empty((rows, 2), np.float32), scratch(1, width)
    for row in range(len(x)):
        mean, factor = np.float32(0), np.float32(1)
        if norm != UNNORMED:
            sums = squares = full(0.0, 16)
            for column in range(0, width, 16):
                value = load(x, row, column, 16)
                sums, squares = sums + value, squares + value * value
            mean = total(sums) / np.float32(inputs) if norm == CENTRED else mean
            factor = np.float32(1 / np.sqrt(max(total(squares) / inputs - mean * mean, 0) + epsilon))
        lows = highs = full(0.0, 16)
        for column in range(0, width, 16):
            value = (load(x, row, column, 16) - mean) * factor * load(affine, 0, column, 16) + load(
                affine, 1, column, 16
            )
            lows, highs = minimum(lows, value), maximum(highs, value)
            store(normed, 0, column, value)
        low = simd.smallest(lows)
        step = max(simd.largest(highs) - low, np.float32(1e-20)) / np.float32(255)
        for column in range(0, width, 16):
            store(rounded, row, column, (load(normed, 0, column, 16) - low) * (np.float32(1) / step))
        ranges[row, 0], ranges[row, 1] = step, low
    return rounded.view(np.int32), ranges


@inlined
def _activate(x: Any, activation: int) -> Any:
    if activation == RELU:
        return maximum(x, 0.0)
    if activation == TANH:
        return simd.tanh(x)
    return x * sigmoid(x if activation == SWISH else x * (1.5957691 + 0.0713548 * x * x))  # GELU, to within 5e-4


@kernel
def _multiply(job: Any, part: int, parts: int) -> None:
    """One part of the output's panels `first` to `last`, which fill `out` from its first column."""
    (x, ranges), (weights, channels, activation), first, last, residual, out = job
    tile, depth = scratch(TILE, PANEL).view(np.int32), x.shape[1]
    pace = max(16 * TILE // len(x), 2)
    for block in range(0, len(out), ROW_BLOCK):
        for panel in range(first + (last - first) * part // parts, first + (last - first) * (part + 1) // parts):
            column, ahead = panel * PANEL, 0
            for top in range(block, min(block + ROW_BLOCK, len(out)), TILE):
                a = b = c = d = e = f = integer_zeros(PANEL)
                stride = pace if ahead < depth * PANEL else 0
                for k in range(depth):
                    w = load(weights, panel, k * PANEL, PANEL)
                    for _ in range(PANEL // 16):  # the next panel arrives while this one is used
                        simd.prefetch(weights, panel + 1, ahead)
                        ahead += stride
                    a, b = add_byte_products(a, x[top, k], w), add_byte_products(b, x[top + 1, k], w)
                    if top + 2 < len(out):  # a small batch's last tile is often half empty
                        c, d = add_byte_products(c, x[top + 2, k], w), add_byte_products(d, x[top + 3, k], w)
                    if top + 4 < len(out):
                        e, f = add_byte_products(e, x[top + 4, k], w), add_byte_products(f, x[top + 5, k], w)
                store(tile, 0, 0, a), store(tile, 1, 0, b), store(tile, 2, 0, c)
                store(tile, 3, 0, d), store(tile, 4, 0, e), store(tile, 5, 0, f)
                scale, sums = load(channels, SCALE, column, PANEL), load(channels, SUM, column, PANEL)
                bias = load(channels, BIAS, column, PANEL)
                for row in range(top, min(top + TILE, len(out))):
                    value = (load(tile, row - top, 0, PANEL) * ranges[row, 0] + sums * ranges[row, 1]) * scale + bias
                    if activation:
                        value = _activate(value, activation)
                    if len(residual):
                        value += load(residual, row, column, PANEL)
                    store(out, row, column - first * PANEL, value)


_share, _assist = crew.crew_for(_multiply)


@inlined
def _multiply_with(board: Any, job: Any) -> None:
    (x, _), _, first, last, _, _ = job
    if board[crew.HELPERS, 0] and (last - first) * PANEL * x.size > SMALLEST_SHARED:
        _share(board, job)
    else:
        _multiply(job, np.int64(0), np.int64(1))


@kernel
def assist(board: Any) -> None:
    """What a helper thread runs; see `crew`."""
    floats, integers, zero = scratch(0, 0), np.empty((0, 0), np.int32), np.int64(0)
    _assist(board, ((integers, floats), (integers, floats, zero), zero, zero, floats, floats))


@kernel
def _linear(x: Any, reading: Any, layer: Any, residual: Any, out: Any, board: Any, flag: Any) -> None:
    leave_python(flag)
    _multiply_with(board, (_read(x, *reading), layer, np.int64(0), len(layer[0]), residual, out))
    return_to_python(flag)


@kernel
def _best(x: Any, reading: Any, layer: Any, count: int, banned: Any, board: Any, flag: Any) -> Any:
    leave_python(flag)
    inputs, state, panels = _read(x, *reading), start_scan(len(x), count), len(layer[0])
    columns = min(max(LOGIT_BLOCK // len(x) // LANES, 4) * LANES, panels * PANEL)
    logits, nothing = scratch(len(x), columns + 16), scratch(0, 0)  # the odd stride spreads rows over the cache's sets
    for first in range(0, panels, columns // PANEL):
        last = min(first + columns // PANEL, panels)
        _multiply_with(board, (inputs, layer, first, last, nothing, logits))
        scan(logits, first * PANEL, (last - first) * PANEL, banned, state)
    return_to_python(flag)
    return finish_scan(state)
