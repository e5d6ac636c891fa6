"""Label-smoothed cross-entropy and its gradient, in one pass."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import specialised
from tolka.backends.cpu.simd import exp, full, largest, load, maximum, scratch, store, total


class Loss(NamedTuple):
    logits: np.ndarray  # their gradient takes their place
    labels: np.ndarray  # a negative one is ignored
    smoothing: float
    consistency: float
    shares: np.ndarray  # room for two rows of logits
    total: np.ndarray  # [1] gets the loss


@specialised
def to_gradient(lanes: int, twins: int) -> Callable[[Loss], None]:
    def run(job: Loss) -> None:
        logits, labels, smoothing, consistency, shares, _ = job
        size, loss, scales = logits.shape[1], 0.0, scratch(1, 2)  # a probability is a share times its row's scale
        for first in range(0, len(logits), twins):
            label = labels[first]
            if label < 0:
                for column in range(0, twins * size, lanes):
                    store(logits, first, column, full(0.0, lanes))
                continue
            for twin in range(twins):
                row = first + twin
                peaks, sums, exponentials = full(-1e30, lanes), full(0.0, lanes), full(0.0, lanes)
                for column in range(0, size, lanes):
                    value = load(logits, row, column, lanes)
                    peaks, sums = maximum(peaks, value), sums + value
                peak = largest(peaks)
                for column in range(0, size, lanes):
                    share = exp(load(logits, row, column, lanes) - peak)
                    store(shares, twin, column, share)
                    exponentials += share
                right, norm = total(load(logits, row, label, 1)), total(exponentials)
                loss += peak + np.log(norm) - (1 - smoothing) * right - smoothing * total(sums) / size
                scales[0, twin] = 1 / norm
            if twins == 2:
                # With d the gap between the logits, the divergence is E_p[d] - E_q[d].
                under_p, under_q = full(0.0, lanes), full(0.0, lanes)
                for column in range(0, size, lanes):
                    gap = load(logits, first, column, lanes) - load(logits, first + 1, column, lanes)
                    under_p += load(shares, 0, column, lanes) * gap
                    under_q += load(shares, 1, column, lanes) * gap
                to_p, to_q = scales[0, 0], scales[0, 1]
                mean_p, mean_q = total(under_p) * to_p, total(under_q) * to_q
                loss += consistency * (mean_p - mean_q)
                for column in range(0, size, lanes):
                    gap = load(logits, first, column, lanes) - load(logits, first + 1, column, lanes)
                    p, q = load(shares, 0, column, lanes) * to_p, load(shares, 1, column, lanes) * to_q
                    store(shares, 0, column, p + (p - q + p * (gap - mean_p)) * consistency)
                    store(shares, 1, column, q + (q - p - q * (gap - mean_q)) * consistency)
                scales[0, 0] = scales[0, 1] = 1
            for twin in range(twins):
                scale = scales[0, twin]
                shares[twin, label] -= (1 - smoothing) / scale
                for column in range(0, size, lanes):
                    store(logits, first + twin, column, load(shares, twin, column, lanes) * scale - smoothing / size)
        job.total[0] = loss

    return run
