"""Dropout."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.backends.cpu.tuned import this_thread
from tolka.backends.dispatch import operation


def seed_dropout(seed: int, device: torch.device) -> None:
    """Fix the masks that this thread makes from now on."""
    if device.type == "cpu":
        this_thread.random.seed(seed)
    else:
        torch.get_device_module(device).manual_seed(seed)


def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    """`residual + x`, with a share of x's elements zeroed and the rest scaled up to match."""
    if rate:
        return drop(x, rate, residual)
    return x if residual is None else residual + x


@operation
def drop(x: Tensor, rate: float, residual: Tensor | None) -> Tensor:
    return dropout(F.dropout(x, rate), 0.0, residual)
