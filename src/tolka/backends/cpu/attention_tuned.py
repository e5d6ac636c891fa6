"""Attention's Numba kernels. They go one query at a time, so sentences need no padding and a cache no reordering.

A query's weights lie in blocks of 16 keys, one row of 16 for each head and block.
"""

from typing import Any

import numpy as np

from tolka.backends.cpu.compiling import inlined, scratch, specialised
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
    store,
    tanh,
    total,
)
from tolka.backends.cpu.turns import leave_python, return_to_python


@inlined
def _distance(key: int, query: int, bias: Any) -> int:
    farthest = bias.shape[1] // 2
    return min(max(key - query, -farthest), farthest) + farthest


@specialised
def forward(heads: int, key_size: int, value_size: int, additive: bool) -> Any:
    key_lanes, value_lanes = lanes_for(key_size, 64), lanes_for(value_size, 64)
    lanes = min(key_lanes, value_lanes)

    def run(
        queries: Any,
        memory: Any,
        table: Any,
        groups: Any,
        counts: Any,
        positions: Any,
        appends: bool,
        scale: float,
        bias: Any,
        vector: Any,
        out: Any,
        alignment: Any,
        kept: Any,
        flag: Any,
    ) -> None:
        leave_python(flag)
        values = memory.shape[1] - heads * value_size
        keys = values - heads * key_size
        products = scratch(16 * heads, 16)
        weights, first = kept if len(kept) else scratch(heads * (table.shape[1] // 16 + 1), 16), 0
        for row in range(len(queries)):
            group, count = groups[row], counts[row]
            blocks, next_group = (count + 15) // 16, groups[min(row + 1, len(groups) - 1)]
            if appends:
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
                                tanh(query + key) * load(vector, 0, offset, key_lanes) if additive else query * key
                            )
                        store(products, 16 * head + j, 0, fold(product))
                for head in range(heads):
                    scores = row_totals(products, 16 * head, 0) * scale
                    if len(bias):
                        start = 16 * block - positions[row] + bias.shape[1] // 2
                        if 0 <= start <= bias.shape[1] - 16:
                            scores += load(bias, head, start, 16)
                        else:
                            for j in range(16):
                                weights[first + head * blocks + block, j] = bias[
                                    head, _distance(16 * block + j, positions[row], bias)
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
                    store(out, row, column, mixed)
                if len(alignment):
                    for j in range(count):
                        alignment[row, j] += weights[block + (j >> 4), j & 15] / heads
            if len(kept):
                first += heads * blocks
        if not len(kept):  # training's other operations do not take turns
            return_to_python(flag)

    return run


@specialised
def backward(heads: int, key_size: int, value_size: int, additive: bool) -> Any:
    key_lanes, value_lanes = lanes_for(key_size, 64), lanes_for(value_size, 64)

    def run(
        queries: Any,
        memory: Any,
        table: Any,
        groups: Any,
        counts: Any,
        positions: Any,
        scale: float,
        vector: Any,
        weights: Any,
        gradient: Any,
        to_queries: Any,
        to_memory: Any,
        to_bias: Any,
        to_vector: Any,
    ) -> None:
        values = memory.shape[1] - heads * value_size
        keys = values - heads * key_size
        products, to_scores, first = scratch(16 * heads, 16), scratch(heads * (table.shape[1] // 16 + 1), 16), 0
        for row in range(len(queries)):
            group, count = groups[row], counts[row]
            blocks = (count + 15) // 16
            for block in range(blocks):
                left = count - 16 * block
                for j in range(min(left, 16)):
                    slot = table[group, 16 * block + j]
                    for head in range(heads):
                        weight, product = load(weights, first + head * blocks + block, j, 1), full(-0.0, value_lanes)
                        for offset in range(0, value_size, value_lanes):
                            column = head * value_size + offset
                            given = load(gradient, row, column, value_lanes)
                            product += given * load(memory, slot, values + column, value_lanes)
                            store(
                                to_memory,
                                slot,
                                values + column,
                                load(to_memory, slot, values + column, value_lanes) + given * weight,
                            )
                        store(products, 16 * head + j, 0, fold(product))
                for head in range(heads):
                    store(
                        to_scores, head * blocks + block, 0, keep_first(row_totals(products, 16 * head, 0), left, 0.0)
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
                    query, to_query = load(queries, row, column, key_lanes) * scale, full(0.0, key_lanes)
                    for j in range(count):
                        slot, to_score = table[group, j], load(to_scores, block, j, 1)
                        key = load(memory, slot, keys + column, key_lanes)
                        if additive:
                            squashed = tanh(query + key)
                            store(to_vector, 0, offset, load(to_vector, 0, offset, key_lanes) + squashed * to_score)
                            to_key = (1.0 - squashed * squashed) * load(vector, 0, offset, key_lanes) * to_score
                            to_query += to_key
                        else:
                            to_key = query * to_score
                            to_query += key * to_score
                        store(to_memory, slot, keys + column, load(to_memory, slot, keys + column, key_lanes) + to_key)
                    store(to_queries, row, column, to_query * scale)
                if len(to_bias):
                    for j in range(count):
                        to_bias[head, _distance(j, positions[row], to_bias)] += to_scores[block + (j >> 4), j & 15]
            first += heads * blocks

    return run
