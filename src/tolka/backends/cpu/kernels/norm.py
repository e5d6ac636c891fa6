"""Normalising each row: by its root mean square, or as a layer norm, which also takes out the mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import specialised
from tolka.backends.cpu.simd import full, load, store, total


class Normalising(NamedTuple):
    x: np.ndarray
    centred: bool
    epsilon: float
    affine: np.ndarray  # [2, W] gains and biases, or empty
    out: np.ndarray
    factors: np.ndarray  # [rows] gets what each row was multiplied by


class NormalisingBackward(NamedTuple):
    """Of a bare root-mean-square norm."""

    gradient: np.ndarray
    normed: np.ndarray
    factors: np.ndarray
    out: np.ndarray


@specialised
def normalise_rows(lanes: int) -> Callable[[Normalising], None]:
    def run(job: Normalising) -> None:
        width = job.x.shape[1]
        for row in range(len(job.x)):
            sums, squares = full(0.0, lanes), full(0.0, lanes)
            for column in range(0, width if job.centred else 0, lanes):
                sums += load(job.x, row, column, lanes)
            mean = total(sums) / np.float32(width)
            for column in range(0, width, lanes):
                value = load(job.x, row, column, lanes) - mean
                squares += value * value
            factor = np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(job.epsilon))
            job.factors[row] = factor
            for column in range(0, width, lanes):
                value = (load(job.x, row, column, lanes) - mean) * factor
                if len(job.affine):
                    value = value * load(job.affine, 0, column, lanes) + load(job.affine, 1, column, lanes)
                store(job.out, row, column, value)

    return run


@specialised
def normalise_backward(lanes: int) -> Callable[[NormalisingBackward], None]:
    def run(job: NormalisingBackward) -> None:
        width = job.normed.shape[1]
        for row in range(len(job.normed)):
            products = full(0.0, lanes)
            for column in range(0, width, lanes):
                products += load(job.gradient, row, column, lanes) * load(job.normed, row, column, lanes)
            along = total(products) / np.float32(width)
            for column in range(0, width, lanes):
                across = load(job.gradient, row, column, lanes) - load(job.normed, row, column, lanes) * along
                store(job.out, row, column, across * job.factors[row])

    return run
