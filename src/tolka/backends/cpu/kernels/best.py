"""From logits to log-probabilities: of every token, or of the likeliest few."""

from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import inlined, kernel
from tolka.backends.cpu.simd import (
    exp,
    fold,
    full,
    keep_first,
    lanes_above,
    largest,
    load,
    lowest_bit,
    maximum,
    store,
    total,
)

LANES = 64  # rows are read in whole vectors of this many, even past their end
NEGLIGIBLE = 18.0  # nats below the best logit: under float32's resolution
LOWEST = -1e30


class Scan(NamedTuple):
    """One block of the vocabulary. The blocks come in order, and the last leaves log-probabilities."""

    logits: np.ndarray
    first_token: int
    columns: int
    banned: np.ndarray  # [V] tokens that keep their share of the probability but are never offered
    wanted: np.ndarray  # [R, any] tokens whose values go to `picked`, however unlikely they are
    scores: np.ndarray  # [R, count] best first
    tokens: np.ndarray  # [R, count]
    picked: np.ndarray
    running: np.ndarray  # [R, 17] sums of exp(logit - peak) in 16 lanes, and then the peak


@inlined
def _offer(job: Scan, row: int, token: int, value: float) -> None:
    place = job.scores.shape[1] - 1
    while place and job.scores[row, place - 1] < value:
        job.scores[row, place], job.tokens[row, place] = job.scores[row, place - 1], job.tokens[row, place - 1]
        place -= 1
    job.scores[row, place], job.tokens[row, place] = value, token


@kernel
def scan(job: Scan) -> None:
    """One read, where a softmax and a top-k would make four passes."""
    last = job.scores.shape[1] - 1
    for row in range(len(job.scores)):
        if job.first_token:
            sums, peak = load(job.running, row, 0, 16), job.running[row, 16]
        else:
            sums, peak = full(0.0, 16), np.float32(LOWEST)
            for place in range(last + 1):
                job.scores[row, place], job.tokens[row, place] = -np.inf, 0
        floor = max(job.scores[row, last], np.float32(LOWEST))
        for column in range(0, job.columns, LANES):
            values = load(job.logits, row, column, LANES)
            if job.columns - column < LANES:
                values = keep_first(values, job.columns - column, LOWEST)
            highest = largest(values)
            if highest > floor:
                contenders = lanes_above(values, floor)
                while contenders:
                    lane = column + lowest_bit(contenders)
                    contenders &= contenders - 1
                    value = total(load(job.logits, row, lane, 1))
                    if value > floor and not job.banned[job.first_token + lane]:
                        _offer(job, row, job.first_token + lane, value)
                        floor = max(job.scores[row, last], floor)
                if highest > peak:
                    sums, peak = sums * exp(full(peak - highest, 1)), highest
            if not highest < peak - np.float32(NEGLIGIBLE):
                sums += fold(exp(values - peak), 16)
        store(job.running, row, 0, sums)
        job.running[row, 16] = peak
        for place in range(job.wanted.shape[1]):
            offset = job.wanted[row, place] - job.first_token
            if 0 <= offset < job.columns:
                job.picked[row, place] = total(load(job.logits, row, offset, 1))
        if job.first_token + job.columns == len(job.banned):
            normaliser = peak + np.log(total(sums))
            for place in range(last + 1):
                job.scores[row, place] -= normaliser
            for place in range(job.wanted.shape[1]):
                job.picked[row, place] -= normaliser


class LogSoftmax(NamedTuple):
    logits: np.ndarray
    out: np.ndarray


@kernel
def log_softmax(job: LogSoftmax) -> None:
    width = job.logits.shape[1]
    for row in range(len(job.logits)):
        peaks, sums = full(LOWEST, 16), full(0.0, 16)
        for column in range(0, width, 16):
            peaks = maximum(keep_first(load(job.logits, row, column, 16), width - column, LOWEST), peaks)
        peak = largest(peaks)
        for column in range(0, width, 16):
            sums += keep_first(exp(load(job.logits, row, column, 16) - peak), width - column, 0.0)
        normaliser = peak + np.log(total(sums))
        for column in range(0, width, 16):
            store(job.out, row, column, load(job.logits, row, column, 16) - normaliser)
