"""Dropout. On a CPU drawing a mask costs more than the layer, so masks are cut at random from one drawn in advance."""

import functools
import random
import threading

import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.backends.cpu.arrays import tunable

OFFSETS = 1 << 16


class _Thread(threading.local):
    def __init__(self) -> None:
        self.random = random.Random()


_thread = _Thread()


def seed_dropout(seed: int, device: torch.device) -> None:
    """Fix the masks that this thread makes from now on."""
    if device.type == "cpu":
        _thread.random.seed(seed)
    else:
        torch.get_device_module(device).manual_seed(seed)


@functools.lru_cache(maxsize=16)
def _pool(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size + OFFSETS, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def dropout(x: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
    """`residual + x`, with a share of x's elements zeroed and the rest scaled up to match."""
    if rate and tunable(x):
        pool = _pool(rate, x.dtype, 1 << (x.numel() - 1).bit_length())
        mask = pool.as_strided(x.shape, (x.shape[1], 1), _thread.random.randrange(OFFSETS))
        return x * mask if residual is None else torch.addcmul(residual, x, mask)
    if rate:
        x = F.dropout(x, rate)
    return x if residual is None else residual + x
