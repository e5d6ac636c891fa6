"""The instructions that kernels use beyond plain Python: short vectors, above all. `lowering` turns them into LLVM's.

LLVM does not vectorise loops as short as an attention head, so kernels say it outright: `load` some lanes of a row,
combine them with the usual operators, and `store` them. LLVM maps each vector to the registers that the processor has.
A count of lanes must be a constant. Nothing here checks bounds.
"""

import math
from typing import Any

import numpy as np

from tolka.backends.cpu.kernel import inlined

Vector = Any  # of float32, or of int32 where it comes from such a matrix. One of a single lane acts as a number.


def lanes_for(width: int, most: int = 16) -> int:
    """The widest vector that divides a row, so that no kernel needs code for a remainder."""
    return math.gcd(width, most)


def scratch(rows: int, columns: int) -> Any:
    """A float32 matrix of constant size on the stack, not zeroed."""


def integer_scratch(rows: int, columns: int) -> Any:
    """The same, of int32."""


def load(matrix: np.ndarray, row: int, column: int, lanes: int) -> Vector:
    """`matrix[row, column : column + lanes]`, running on into the next rows.

    Numba lacks 16-bit floats, so a uint16 matrix stands for bfloat16, and an int16 one for float16.
    """


def store(matrix: np.ndarray, row: int, column: int, value: Vector) -> None:
    """The reverse of `load`. For a uint8 matrix, it rounds to whole numbers."""


def prefetch(matrix: np.ndarray, row: int, column: int) -> None:
    """Ask for a cache line ahead of its use. It may lie outside the matrix."""


def full(value: float, lanes: int) -> Vector:
    """`value` in every lane."""


def maximum(left: Vector, right: Vector) -> Vector:
    """Lane by lane. A NaN on the left survives."""


def minimum(left: Vector, right: Vector) -> Vector:
    """Likewise."""


def total(vector: Vector) -> Any:
    """The sum of the lanes."""


def largest(vector: Vector) -> Any:
    """The largest lane."""


def smallest(vector: Vector) -> Any:
    """The smallest lane."""


def fold(vector: Vector, lanes: int) -> Vector:
    """Add a vector's halves until at most `lanes` are left."""


def row_totals(matrix: np.ndarray, first: int, lanes: int) -> Vector:
    """The totals of the first `lanes` of 16 rows, from row `first`, in a third of the work of 16 calls to `total`."""


def keep_first(vector: Vector, count: int, filler: float) -> Vector:
    """The first `count` lanes, then `filler`."""


def lanes_above(vector: Vector, floor: Any) -> Any:
    """One bit for each lane, set where it exceeds `floor`."""


def lowest_bit(bits: int) -> Any:
    """The place of the lowest bit that is set."""


def nearest(vector: Vector) -> Vector:
    """Each lane rounded to a whole number."""


def times_two_to_the(vector: Vector, exponent: Vector) -> Vector:
    """For whole exponents that keep the result within float32's range."""


def multiply_bytes(
    tile: np.ndarray, rows: int, inputs: np.ndarray, top: int, weights: np.ndarray, panel: int, ahead: int, stride: int
) -> None:
    """Fill a constant number of a tile's rows with the products of the inputs from row `top` and one panel of weights.

    A panel is signed bytes, as [four inputs, output, input]. For each cache line of it, one of the next panel is asked
    for: from byte `ahead` on, `stride` bytes apart.
    """


def read_atomically(vector: np.ndarray, index: int) -> Any:
    """For a loop that waits on another thread."""


def add_atomically(vector: np.ndarray, index: int, amount: int) -> Any:
    """Gives the value that was there before."""


def swap_atomically(vector: np.ndarray, index: int, value: int) -> Any:
    """Likewise."""


def call_kernel(entry: int, registers: int, operands: int, part: int, parts: int) -> Any:
    """Call another kernel by its address, and give its status."""


LOG2_E = 1 / math.log(2)
_POWER_OF_TWO = 1, 0.69312105, 0.24022349, 0.055921976, 0.0096663685  # through Chebyshev's nodes from -0.5 to 0.5


@inlined
def exp2(x: Vector) -> Vector:
    """For x up to 127, to within 4e-6. It stops near 1e-18, so that products never become denormal, which is slow."""
    x = maximum(x, -60.0)
    whole = nearest(x)
    rest, terms = x - whole, _POWER_OF_TWO
    return times_two_to_the(
        (((terms[4] * rest + terms[3]) * rest + terms[2]) * rest + terms[1]) * rest + terms[0], whole
    )


@inlined
def exp(x: Vector) -> Vector:
    return exp2(x * LOG2_E)


@inlined
def log1p(x: Vector) -> Vector:
    """For x from 0 to 1, by the series of 2 artanh(x / (2 + x))."""
    ratio = x / (x + 2.0)
    square = ratio * ratio
    series = ((square * (2 / 11) + 2 / 9) * square + 2 / 7) * square + 2 / 5
    return ((series * square + 2 / 3) * square + 2.0) * ratio


@inlined
def sigmoid(x: Vector) -> Vector:
    return 1.0 / (1.0 + exp(minimum(x * -1.0, 40.0)))


@inlined
def tanh(x: Vector) -> Vector:
    return 2.0 * sigmoid(2.0 * x) - 1.0
