"""What a GRU or an LSTM does with its two matrix products, in PyTorch's order of gates."""

import torch
from torch import Tensor

from tolka.backends.dispatch import operation


@operation
def gru(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    (reset_x, update_x, new_x), (reset_h, update_h, new_h) = from_input.chunk(3, 1), from_state.chunk(3, 1)
    new = torch.tanh(new_x + torch.sigmoid(reset_x + reset_h) * new_h)
    return new + torch.sigmoid(update_x + update_h) * (state - new)


@operation
def lstm(from_input: Tensor, from_state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new state and the new cell."""
    admit, keep, new, show = (from_input + from_state).chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell
