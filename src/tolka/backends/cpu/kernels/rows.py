"""What lies between the heavy operations of a plan: moving rows, arithmetic element by element, and counting."""

from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import kernel
from tolka.backends.cpu.kernels.replay import OUT_OF_RANGE
from tolka.backends.cpu.simd import exp, full, load, log1p, maximum, minimum, store

ZERO, SCALE, RELU, ADD, MULTIPLY, LOG_ADD_EXP = range(6)


class Copy(NamedTuple):
    x: np.ndarray
    reads: np.ndarray  # the rows to take; all of them if it is empty
    first_column: int
    columns: int
    out: np.ndarray
    writes: np.ndarray  # where each goes, and -1 for nowhere; in order if it is empty
    out_column: int


@kernel
def copy(job: Copy) -> int:
    whole = job.columns - job.columns % 16
    for row in range(len(job.reads) or len(job.x)):
        source, target = job.reads[row] if len(job.reads) else row, job.writes[row] if len(job.writes) else row
        if not 0 <= source < len(job.x):
            return OUT_OF_RANGE
        if target >= 0:
            for column in range(0, whole, 16):
                store(job.out, target, job.out_column + column, load(job.x, source, job.first_column + column, 16))
            for column in range(whole, job.columns):
                store(job.out, target, job.out_column + column, load(job.x, source, job.first_column + column, 1))
    return 0


class Elementwise(NamedTuple):
    kind: int
    left: np.ndarray
    right: np.ndarray
    factor: float  # on the left in SCALE, and on the right in ADD
    out: np.ndarray  # it has room for a last vector to run over


@kernel
def elementwise(job: Elementwise) -> None:
    for index in range(0, job.out.size, 16):
        left, right = load(job.left, 0, index, 16), load(job.right, 0, index, 16)
        if job.kind == ADD:
            value = left + right * job.factor
        elif job.kind == MULTIPLY:
            value = left * right
        elif job.kind == SCALE:
            value = left * job.factor
        elif job.kind == RELU:
            value = maximum(left, 0.0)
        elif job.kind == LOG_ADD_EXP:
            value = maximum(left, right) + log1p(exp(minimum(left, right) - maximum(left, right)))
        else:
            value = full(0.0, 16)
        store(job.out, 0, index, value)


class Descent(NamedTuple):
    """A `Lineage`, and the one a step later."""

    ancestors: np.ndarray
    position: np.ndarray
    used: np.ndarray
    next_position: np.ndarray
    next_used: np.ndarray
    numbers: np.ndarray  # gets 0, 1, 2, ...


@kernel
def descend(job: Descent) -> int:
    for row in range(len(job.position)):
        if job.position[row] >= job.ancestors.shape[1]:
            return OUT_OF_RANGE
        job.ancestors[row, job.position[row]] = job.used[row] + row
        job.next_position[row], job.next_used[row] = job.position[row] + 1, job.used[row] + len(job.position)
        job.numbers[row] = row
    return 0


class Moment(NamedTuple):
    """The rows that a recurrent loop reads and writes at one time."""

    grid: np.ndarray
    lengths: np.ndarray
    time: np.ndarray  # [1]
    reads: np.ndarray
    writes: np.ndarray


@kernel
def find_moment(job: Moment) -> None:
    for sentence in range(len(job.grid)):
        job.reads[sentence] = job.grid[sentence, job.time[0]]
        job.writes[sentence] = job.reads[sentence] if job.time[0] < job.lengths[sentence] else -1


class Repeat(NamedTuple):
    time: np.ndarray  # [1]
    times: int
    instructions: int  # in the loop, with this last one


@kernel
def repeat(job: Repeat) -> int:
    job.time[0] += 1
    return -job.instructions if job.time[0] < job.times else 0
