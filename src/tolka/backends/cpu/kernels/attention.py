"""Attention. Its kernels go one query at a time, so sentences need no padding and a cache no reordering.

A query's weights lie in blocks of 16 keys, one row of 16 for each head and block.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import inlined, specialised
from tolka.backends.cpu.processor import FEATURES
from tolka.backends.cpu.simd import (
    exp,
    fold,
    full,
    keep_first,
    lanes_for,
    largest,
    load,
    maximum,
    prefetch,
    row_totals,
    scratch,
    store,
    tanh,
    total,
)

REGISTER_LANES = 16 if "+avx512f" in FEATURES else 8


class Attending(NamedTuple):
    queries: np.ndarray
    memory: np.ndarray
    table: np.ndarray  # these six are a `Reach`
    groups: np.ndarray
    lengths: np.ndarray
    positions: np.ndarray
    causal: bool
    appends: bool
    scale: float
    bias: np.ndarray  # by distance, or empty
    vector: np.ndarray  # of additive attention, or empty
    weights: np.ndarray  # room for one query's weights or, with `keeps_weights`, for those of all
    keeps_weights: bool
    out: np.ndarray
    alignment: np.ndarray  # [queries, L] gets the mean of the heads' weights, unless it is empty


class AttendingBackward(NamedTuple):
    """The gradients are added to what their matrices hold."""

    queries: np.ndarray
    memory: np.ndarray
    table: np.ndarray
    groups: np.ndarray
    lengths: np.ndarray
    positions: np.ndarray
    causal: bool
    scale: float
    vector: np.ndarray
    weights: np.ndarray
    gradient: np.ndarray
    to_scores: np.ndarray  # room for one query's
    to_queries: np.ndarray
    to_memory: np.ndarray
    to_bias: np.ndarray
    to_vector: np.ndarray


@inlined
def _count(job: Attending | AttendingBackward, row: int) -> int:
    return np.int64(job.positions[row] + 1 if job.causal else job.lengths[job.groups[row]])  # type: ignore[return-value]


@inlined
def _distance(key: int, query: int, bias: np.ndarray) -> int:
    farthest = bias.shape[1] // 2
    return min(max(key - query, -farthest), farthest) + farthest


@specialised
def attend(heads: int, key_size: int, value_size: int, additive: bool) -> Callable[[Attending], None]:
    key_lanes, value_lanes = lanes_for(key_size, 64), lanes_for(value_size, 64)
    lanes, folded, product_rows = min(key_lanes, value_lanes), min(key_lanes, REGISTER_LANES), 16 * heads

    def run(job: Attending) -> None:
        queries, memory, table, groups, weights, bias = (
            job.queries,
            job.memory,
            job.table,
            job.groups,
            job.weights,
            job.bias,
        )
        values = memory.shape[1] - heads * value_size
        keys = values - heads * key_size
        products, first = scratch(product_rows, folded), 0
        for row in range(product_rows):
            store(products, row, 0, full(0.0, folded))
        for row in range(len(queries)):
            group, count = groups[row], _count(job, row)
            blocks, next_group = (count + 15) // 16, groups[min(row + 1, len(groups) - 1)]
            if job.appends:
                slot = table[group, count - 1]
                for column in range(0, memory.shape[1], lanes):
                    store(memory, slot, column, load(queries, row, heads * key_size + column, lanes))
            for block in range(blocks):
                left = count - 16 * block
                for j in range(min(left, 16)):
                    slot, coming = table[group, 16 * block + j], table[next_group, 16 * block + j]
                    if coming != slot:  # a cache's rows are scattered, so the processor cannot foresee them
                        for column in range(0, memory.shape[1], 64 // memory.itemsize):
                            prefetch(memory, coming, column)
                    for head in range(heads):
                        product = full(-0.0, key_lanes)
                        for offset in range(0, key_size, key_lanes):
                            query = load(queries, row, head * key_size + offset, key_lanes)
                            key = load(memory, slot, keys + head * key_size + offset, key_lanes)
                            product += (
                                tanh(query + key) * load(job.vector, 0, offset, key_lanes) if additive else query * key
                            )
                        store(products, 16 * head + j, 0, fold(product, folded))
                for head in range(heads):
                    scores = row_totals(products, 16 * head, folded) * job.scale
                    if len(bias):
                        start = 16 * block - job.positions[row] + bias.shape[1] // 2
                        if 0 <= start <= bias.shape[1] - 16:
                            scores += load(bias, head, start, 16)
                        else:
                            for j in range(16):
                                weights[first + head * blocks + block, j] = bias[
                                    head, _distance(16 * block + j, job.positions[row], bias)
                                ]
                            scores += load(weights, first + head * blocks + block, 0, 16)
                    store(weights, first + head * blocks + block, 0, keep_first(scores, left, -1e30))
            for head in range(heads):
                own = range(first + head * blocks, first + (head + 1) * blocks)
                peaks, sums = full(-1e30, 16), full(0.0, 16)
                for block in own:
                    peaks = maximum(load(weights, block, 0, 16), peaks)
                peak = largest(peaks)
                for block in own:
                    share = exp(load(weights, block, 0, 16) - peak)
                    store(weights, block, 0, share)
                    sums += share
                factor = np.float32(1) / total(sums)
                for block in own:
                    store(weights, block, 0, load(weights, block, 0, 16) * factor)
            for head in range(heads):
                block = first + head * blocks
                for offset in range(0, value_size, value_lanes):
                    column, mixed = head * value_size + offset, full(0.0, value_lanes)
                    for j in range(count):
                        mixed += load(weights, block, j, 1) * load(
                            memory, table[group, j], values + column, value_lanes
                        )
                    store(job.out, row, column, mixed)
            for j in range(job.alignment.shape[1]):
                summed = np.float32(0)
                for head in range(heads if j < count else 0):
                    summed += weights[first + head * blocks + (j >> 4), j & 15]
                job.alignment[row, j] = summed / np.float32(heads)
            if job.keeps_weights:
                first += heads * blocks

    return run


@specialised
def attend_backward(heads: int, key_size: int, value_size: int, additive: bool) -> Callable[[AttendingBackward], None]:
    key_lanes, value_lanes = lanes_for(key_size, 64), lanes_for(value_size, 64)
    folded, product_rows = min(value_lanes, REGISTER_LANES), 16 * heads

    def run(job: AttendingBackward) -> None:
        queries, memory, table, groups, weights = job.queries, job.memory, job.table, job.groups, job.weights
        to_scores, to_memory, to_vector, to_bias = job.to_scores, job.to_memory, job.to_vector, job.to_bias
        values = memory.shape[1] - heads * value_size
        keys = values - heads * key_size
        products, first = scratch(product_rows, folded), 0
        for row in range(product_rows):
            store(products, row, 0, full(0.0, folded))
        for row in range(len(queries)):
            group, count = groups[row], _count(job, row)
            blocks = (count + 15) // 16
            for block in range(blocks):
                left = count - 16 * block
                for j in range(min(left, 16)):
                    slot = table[group, 16 * block + j]
                    for head in range(heads):
                        weight, product = load(weights, first + head * blocks + block, j, 1), full(-0.0, value_lanes)
                        for offset in range(0, value_size, value_lanes):
                            column = head * value_size + offset
                            given = load(job.gradient, row, column, value_lanes)
                            product += given * load(memory, slot, values + column, value_lanes)
                            store(
                                to_memory,
                                slot,
                                values + column,
                                load(to_memory, slot, values + column, value_lanes) + given * weight,
                            )
                        store(products, 16 * head + j, 0, fold(product, folded))
                for head in range(heads):
                    store(
                        to_scores,
                        head * blocks + block,
                        0,
                        keep_first(row_totals(products, 16 * head, folded), left, 0.0),
                    )
            for head in range(heads):  # back through the softmax
                own, sums = range(head * blocks, (head + 1) * blocks), full(0.0, 16)
                for block in own:
                    sums += load(to_scores, block, 0, 16) * load(weights, first + block, 0, 16)
                mean = total(sums)
                for block in own:
                    store(
                        to_scores,
                        block,
                        0,
                        (load(to_scores, block, 0, 16) - mean) * load(weights, first + block, 0, 16),
                    )
            for head in range(heads):
                block = head * blocks
                for offset in range(0, key_size, key_lanes):
                    column = head * key_size + offset
                    query, to_query = load(queries, row, column, key_lanes) * job.scale, full(0.0, key_lanes)
                    for j in range(count):
                        slot, to_score = table[group, j], load(to_scores, block, j, 1)
                        key = load(memory, slot, keys + column, key_lanes)
                        if additive:
                            squashed = tanh(query + key)
                            store(to_vector, 0, offset, load(to_vector, 0, offset, key_lanes) + squashed * to_score)
                            to_key = (1.0 - squashed * squashed) * load(job.vector, 0, offset, key_lanes) * to_score
                            to_query += to_key
                        else:
                            to_key = query * to_score
                            to_query += key * to_score
                        store(to_memory, slot, keys + column, load(to_memory, slot, keys + column, key_lanes) + to_key)
                    store(job.to_queries, row, column, to_query * job.scale)
                if len(to_bias):
                    for j in range(count):
                        to_bias[head, _distance(j, job.positions[row], to_bias)] += to_scores[block + (j >> 4), j & 15]
            first += heads * blocks

    return run
