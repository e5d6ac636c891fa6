"""The likeliest tokens of each row of logits, with their log-probabilities."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor

from tolka.backends.cpu.arrays import array, tunable
from tolka.backends.cpu.compiling import inlined, kernel, scratch
from tolka.backends.cpu.simd import exp, fold, lanes_above, largest, load, store, total

LANES = 64
NEGLIGIBLE = 18.0  # nats below the best logit: under float32's resolution


class Best(NamedTuple):
    log_probabilities: Tensor  # [R, count], best first; -inf where the vocabulary has no more to offer
    tokens: Tensor  # [R, count]


def best_of(logits: Tensor, count: int, banned: Tensor) -> Best:
    """`banned` [V] marks tokens that keep their share of the probability but are never offered."""
    if tunable(logits) and logits.shape[1] % LANES == 0:
        return Best(*map(torch.from_numpy, _best_of(array(logits), count, array(banned))))
    allowed = logits.log_softmax(1, dtype=torch.promote_types(logits.dtype, torch.float32)).masked_fill(banned, -np.inf)
    return Best(*allowed.topk(min(count, logits.shape[1])))


@inlined
def start_scan(rows: int, count: int) -> Any:
    """For each row: the best logits so far, their tokens, the highest logit, and the sums of exp(logit - highest)."""
    scores = np.full((rows, count), -np.inf, np.float32)
    return scores, np.zeros((rows, count), np.int64), np.full(rows, -1e30, np.float32), scratch(rows, 16)


@kernel
def scan(logits: Any, first_token: int, columns: int, banned: Any, state: Any) -> None:
    """Take in the next block of logits. One read, where a softmax and a top-k would make four passes."""
    scores, tokens, peaks, all_sums = state
    last = scores.shape[1] - 1
    for row in range(len(scores)):
        peak, floor, sums = peaks[row], scores[row, last], load(all_sums, row, 0, 16)
        for column in range(0, columns, LANES):
            values = load(logits, row, column, LANES)
            if not lanes_above(values, min(floor, peak - np.float32(NEGLIGIBLE))):
                continue
            contenders = lanes_above(values, floor)
            if lanes_above(values, peak):
                highest = largest(values)
                sums, peak = sums * np.exp(peak - highest), highest
            sums += fold(exp(values - peak))
            while contenders:
                lane = column + np.int64(trailing_zeros(contenders))  # type: ignore[call-arg]
                contenders &= contenders - np.uint64(1)
                value, place = total(load(logits, row, lane, 1)), last
                if value > floor and not banned[first_token + lane]:
                    while place and scores[row, place - 1] < value:
                        scores[row, place], tokens[row, place] = scores[row, place - 1], tokens[row, place - 1]
                        place -= 1
                    scores[row, place], tokens[row, place] = value, first_token + lane
                    floor = scores[row, last]
        peaks[row] = peak
        store(all_sums, row, 0, sums)


@inlined
def finish_scan(state: Any) -> Any:
    scores, tokens, peaks, sums = state
    for row in range(len(scores)):
        normaliser = peaks[row] + np.log(total(load(sums, row, 0, 16)))
        for place in range(scores.shape[1]):
            scores[row, place] -= normaliser
    return scores, tokens


@kernel
def _best_of(logits: Any, count: int, banned: Any) -> Any:
    state = start_scan(len(logits), count)
    scan(logits, np.int64(0), logits.shape[1], banned, state)
    return finish_scan(state)
