"""The linear layer in 8-bit integers.

Weights have a scale for each output, and inputs a scale and an offset for each row. Sums of integers are exact, so a
row's result does not depend on the other rows or on the number of threads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import inlined, kernel, specialised
from tolka.backends.cpu.processor import BYTE_PRODUCTS, GROUP, PANEL
from tolka.backends.cpu.simd import (
    Vector,
    full,
    integer_scratch,
    largest,
    load,
    maximum,
    minimum,
    multiply_bytes,
    sigmoid,
    smallest,
    store,
    tanh,
)

ACTIVATIONS = [None, "relu", "tanh", "swish", "gelu", "gelu_tanh"]
RELU, TANH, SWISH = map(ACTIVATIONS.index, ["relu", "tanh", "swish"])
SCALE, SUM, BIAS = range(3)  # the rows of a layer's `channels`
STEP, ZERO = range(2)  # the columns of `ranges`: an input is its byte times the step, plus what a byte of zero means
TILE = 3 if BYTE_PRODUCTS == "avx2" else 6  # rows of output that the registers hold
ROW_BLOCK = 192  # rows whose inputs stay in the cache while the weights pass by
SIGNED_INPUTS = BYTE_PRODUCTS == "sdot"
ADDS_IN_16_BITS = BYTE_PRODUCTS == "avx2"


class Packing(NamedTuple):
    weights: np.ndarray  # [outputs, inputs]
    packed: np.ndarray  # [panels, inputs * PANEL] zeros, with the inputs filled up to whole groups
    channels: np.ndarray  # [3, panels * PANEL]


@inlined
def _extent(weights: np.ndarray, output: int, factor: Any, rounded: bool) -> Any:
    """The magnitude that must stay within 127: of any one weight, or of any sum that is made in 16 bits.

    Such a sum takes two of every four inputs in a group. If its positive weights add up to 127 at most, and so do its
    negative ones, no bytes can overflow it.
    """
    extent = np.float32(1e-30)
    for group in range(0, weights.shape[1], GROUP):
        for first in range(group, group + 4, 2):
            above = below = np.float32(0)
            for step in range(GROUP // 2):
                index = first + 4 * (step >> 1) + (step & 1)
                value = weights[output, index] * factor if index < weights.shape[1] else np.float32(0)
                value = np.rint(value) if rounded else value
                if ADDS_IN_16_BITS:
                    above, below = above + max(value, np.float32(0)), below - min(value, np.float32(0))
                else:
                    above = max(above, abs(value))
            extent = max(extent, above, below)
    return extent


@kernel
def pack(job: Packing) -> None:
    """Round the weights, and order them as the product reads them."""
    for output in range(len(job.weights)):
        factor = np.float32(127) / _extent(job.weights, output, np.float32(1), False)
        while ADDS_IN_16_BITS and _extent(job.weights, output, factor, True) > 127:
            factor *= np.float32(0.985)
        integer_sum = 0
        for index in range(job.weights.shape[1]):
            rounded = int(np.rint(job.weights[output, index] * factor))
            job.packed[output // PANEL, ((index >> 2) * PANEL + output % PANEL) * 4 + (index & 3)] = rounded
            integer_sum += rounded
        job.channels[SCALE, output], job.channels[SUM, output] = 1 / factor, integer_sum


class Rounding(NamedTuple):
    x: np.ndarray  # [rows, inputs]
    scales: np.ndarray  # [1, inputs] to multiply it by, or empty
    rounded: np.ndarray  # [rows, inputs] bytes, with room for whole groups
    ranges: np.ndarray  # [rows, 2]


@specialised
def quantise(lanes: int) -> Callable[[Rounding], None]:
    @inlined
    def scaled(job: Rounding, row: int, column: int) -> Vector:
        value = load(job.x, row, column, lanes)
        return value * load(job.scales, 0, column, lanes) if len(job.scales) else value

    def run(job: Rounding) -> None:
        for row in range(len(job.x)):
            lows = highs = full(0.0, lanes)
            for column in range(0, job.x.shape[1], lanes):
                value = scaled(job, row, column)
                lows, highs = minimum(value, lows), maximum(value, highs)
            low = smallest(lows)
            span = max(largest(highs) - low, np.float32(1e-20))
            step, factor = span * np.float32(1 / 255), np.float32(255) / span
            for column in range(0, job.x.shape[1], lanes):
                byte = (scaled(job, row, column) - low) * factor
                store(job.rounded, row, column, byte + 128.0 if SIGNED_INPUTS else byte)  # which wraps to byte - 128
            job.ranges[row, STEP], job.ranges[row, ZERO] = step, low + 128 * step if SIGNED_INPUTS else low

    return run


class Product(NamedTuple):
    rounded: np.ndarray
    ranges: np.ndarray
    packed: np.ndarray
    channels: np.ndarray
    first_panel: int  # these fill `out` from its first column
    panels: int
    activation: int
    residual: np.ndarray  # like `out`, or empty
    out: np.ndarray
    part: int = 0  # of the panels, when threads share them
    parts: int = 1


@inlined
def _activate(x: Vector, activation: int) -> Vector:
    if activation == RELU:
        return maximum(x, 0.0)
    if activation == TANH:
        return tanh(x)
    return x * sigmoid(x if activation == SWISH else x * (1.5957691 + 0.0713548 * x * x))  # GELU, to within 5e-4


@kernel
def multiply(job: Product) -> None:
    tile, length = integer_scratch(TILE, PANEL), job.packed.shape[1]
    first, last = job.panels * job.part // job.parts, job.panels * (job.part + 1) // job.parts
    for block in range(0, len(job.out), ROW_BLOCK):
        end = min(block + ROW_BLOCK, len(job.out))
        pace = max(64 // ((end - block + TILE - 1) // TILE), 8)
        for panel in range(job.first_panel + first, job.first_panel + last):
            column, top, ahead = panel * PANEL, block, 0
            while top < end:
                stride = pace if ahead < length else 0
                rows = TILE if end - top >= TILE else 4 if end - top >= 4 else min(end - top, 2)
                if rows == TILE:
                    multiply_bytes(tile, TILE, job.rounded, top, job.packed, panel, ahead, stride)
                elif TILE > 4 and rows == 4:
                    multiply_bytes(tile, 4, job.rounded, top, job.packed, panel, ahead, stride)
                elif rows == 2:
                    multiply_bytes(tile, 2, job.rounded, top, job.packed, panel, ahead, stride)
                else:
                    multiply_bytes(tile, 1, job.rounded, top, job.packed, panel, ahead, stride)
                scale, sums = load(job.channels, SCALE, column, PANEL), load(job.channels, SUM, column, PANEL)
                bias = load(job.channels, BIAS, column, PANEL)
                for row in range(top, top + rows):
                    value = load(tile, row - top, 0, PANEL) * job.ranges[row, STEP] + sums * job.ranges[row, ZERO]
                    value = value * scale + bias
                    if job.activation:
                        value = _activate(value, job.activation)
                    if len(job.residual):
                        value += load(job.residual, row, column, PANEL)
                    store(job.out, row, column - job.first_panel * PANEL, value)
                top, ahead = top + rows, ahead + stride * (length // 64)
