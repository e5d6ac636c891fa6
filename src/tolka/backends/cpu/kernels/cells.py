"""What a GRU or an LSTM does with its two matrix products. Going backward, the gates are worked out again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import NOTHING, inlined, specialised
from tolka.backends.cpu.simd import Vector, load, sigmoid, store, tanh


class GruStep(NamedTuple):
    from_input: np.ndarray
    from_state: np.ndarray
    state: np.ndarray
    out: np.ndarray  # the new state or, going backward, its gradient
    to_input: np.ndarray = NOTHING
    to_from_state: np.ndarray = NOTHING
    to_state: np.ndarray = NOTHING


class LstmStep(NamedTuple):
    from_input: np.ndarray
    from_state: np.ndarray
    cell: np.ndarray
    out: np.ndarray  # the new state and cell or, going backward, their gradients
    out_cell: np.ndarray
    to_gates: np.ndarray = NOTHING
    to_cell: np.ndarray = NOTHING


@inlined
def _store_twice(first: np.ndarray, second: np.ndarray, row: int, column: int, value: Vector) -> None:
    store(first, row, column, value)
    store(second, row, column, value)


@specialised
def gru_step(lanes: int, backward: bool) -> Callable[[GruStep], None]:
    def run(job: GruStep) -> None:
        x, h, state, out, to_x, to_h, to_state = job
        width = state.shape[1]
        for row in range(len(state)):
            for at in range(0, width, lanes):
                reset = sigmoid(load(x, row, at, lanes) + load(h, row, at, lanes))
                update = sigmoid(load(x, row, width + at, lanes) + load(h, row, width + at, lanes))
                recalled = load(h, row, 2 * width + at, lanes)
                new = tanh(load(x, row, 2 * width + at, lanes) + reset * recalled)
                change = load(state, row, at, lanes) - new
                if not backward:
                    store(out, row, at, new + update * change)
                    continue
                gradient = load(out, row, at, lanes)
                to_new = gradient * (1.0 - update) * (1.0 - new * new)
                _store_twice(to_x, to_h, row, at, to_new * recalled * reset * (1.0 - reset))
                _store_twice(to_x, to_h, row, width + at, gradient * change * update * (1.0 - update))
                store(to_x, row, 2 * width + at, to_new)
                store(to_h, row, 2 * width + at, to_new * reset)
                store(to_state, row, at, gradient * update)

    return run


@specialised
def lstm_step(lanes: int, backward: bool) -> Callable[[LstmStep], None]:
    def run(job: LstmStep) -> None:
        x, h, cell, out, out_cell, to_gates, to_cell = job
        width = cell.shape[1]
        for row in range(len(cell)):
            for at in range(0, width, lanes):
                admit = sigmoid(load(x, row, at, lanes) + load(h, row, at, lanes))
                keep = sigmoid(load(x, row, width + at, lanes) + load(h, row, width + at, lanes))
                new = tanh(load(x, row, 2 * width + at, lanes) + load(h, row, 2 * width + at, lanes))
                show = sigmoid(load(x, row, 3 * width + at, lanes) + load(h, row, 3 * width + at, lanes))
                old = load(cell, row, at, lanes)
                mixed = keep * old + admit * new
                squashed = tanh(mixed)
                if not backward:
                    store(out, row, at, show * squashed)
                    store(out_cell, row, at, mixed)
                    continue
                gradient = load(out, row, at, lanes)
                to_mixed = load(out_cell, row, at, lanes) + gradient * show * (1.0 - squashed * squashed)
                store(to_gates, row, at, to_mixed * new * admit * (1.0 - admit))
                store(to_gates, row, width + at, to_mixed * old * keep * (1.0 - keep))
                store(to_gates, row, 2 * width + at, to_mixed * admit * (1.0 - new * new))
                store(to_gates, row, 3 * width + at, gradient * squashed * show * (1.0 - show))
                store(to_cell, row, at, to_mixed * keep)

    return run
