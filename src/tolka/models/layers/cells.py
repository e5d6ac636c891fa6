"""What a GRU or an LSTM does with its two matrix products, in PyTorch's order of gates."""

from typing import Any

import torch
from torch import Tensor

from tolka.backends.cpu.arrays import array, tunable
from tolka.backends.cpu.compiling import inlined, specialised
from tolka.backends.cpu.simd import lanes_for, load, sigmoid, store, tanh


def gru(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    if tunable(state):
        return _Gru.apply(from_input, from_state, state)
    if state.is_cuda:
        return torch.ops.aten._thnn_fused_gru_cell(from_input, from_state, state)[0]
    (reset_x, update_x, new_x), (reset_h, update_h, new_h) = from_input.chunk(3, 1), from_state.chunk(3, 1)
    new = torch.tanh(new_x + torch.sigmoid(reset_x + reset_h) * new_h)
    return new + torch.sigmoid(update_x + update_h) * (state - new)


def lstm(from_input: Tensor, from_state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new state and the new cell."""
    if tunable(cell):
        return _Lstm.apply(from_input, from_state, cell)
    if cell.is_cuda:
        return torch.ops.aten._thnn_fused_lstm_cell(from_input, from_state, cell)[:2]
    admit, keep, new, show = (from_input + from_state).chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell


@inlined
def _store_twice(first: Any, second: Any, row: int, column: int, value: Any) -> None:
    store(first, row, column, value)
    store(second, row, column, value)


@specialised
def _gru(lanes: int) -> Any:
    def run(x: Any, h: Any, state: Any, backward: bool, out: Any, to_x: Any, to_h: Any, to_state: Any) -> None:
        """Going backward, `out` holds the gradient of the new state."""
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
def _lstm(lanes: int) -> Any:
    def run(x: Any, h: Any, cell: Any, backward: bool, out: Any, out_cell: Any, to_gates: Any, to_cell: Any) -> None:
        """Going backward, `out` and `out_cell` hold the gradients of the new state and cell."""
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


def _run(kernel: Any, inputs: tuple[Tensor, ...], backward: bool, *others: Tensor) -> None:
    kernel(lanes_for(inputs[2].shape[1]))(*map(array, inputs), backward, *(array(x.contiguous()) for x in others))


class _Gru(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        context.save_for_backward(*inputs)
        out = torch.empty_like(inputs[2])
        _run(_gru, inputs, False, out, out, out, out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        gradients = tuple(map(torch.empty_like, context.saved_tensors))
        _run(_gru, context.saved_tensors, True, gradient, *gradients)
        return gradients


class _Lstm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        context.save_for_backward(*inputs)
        out, cell = torch.empty_like(inputs[2]), torch.empty_like(inputs[2])
        _run(_lstm, inputs, False, out, cell, out, out)
        return out, cell

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        to_gates, to_cell = map(torch.empty_like, context.saved_tensors[1:])
        _run(_lstm, context.saved_tensors, True, *gradients, to_gates, to_cell)
        return to_gates, to_gates, to_cell
