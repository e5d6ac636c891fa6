"""Normalising each row: by its root mean square, or as a layer norm, which also takes out the mean."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.cpu.arrays import array, tunable
from tolka.backends.cpu.compiling import specialised
from tolka.backends.cpu.simd import full, lanes_for, load, store, total


class Norm(nn.Module):
    def __init__(self, width: int, centred: bool, learnt: bool, epsilon: float, scale: float = 1.0) -> None:
        super().__init__()
        self.centred, self.epsilon, self.scale = centred, epsilon, scale
        self.weight = nn.Parameter(torch.ones(width)) if learnt else None
        self.bias = nn.Parameter(torch.zeros(width)) if learnt and centred else None

    def forward(self, x: Tensor) -> Tensor:
        if self.centred:
            x = F.layer_norm(x, x.shape[1:], self.weight, self.bias, self.epsilon)
        elif tunable(x):
            x = _RootMeanSquare.apply(x, self.epsilon)
            x = x if self.weight is None else x * self.weight
        else:
            x = F.rms_norm(x, x.shape[1:], self.weight, self.epsilon)
        return x if self.scale == 1 else x * self.scale


@specialised
def _forward(lanes: int) -> Any:
    def run(x: Any, epsilon: float, out: Any, factors: Any) -> None:
        width = x.shape[1]
        for row in range(len(x)):
            squares = full(0.0, lanes)
            for column in range(0, width, lanes):
                value = load(x, row, column, lanes)
                squares += value * value
            factors[row] = 1 / np.sqrt(total(squares) / width + epsilon)
        for row in range(len(x)):
            for column in range(0, width, lanes):
                store(out, row, column, load(x, row, column, lanes) * factors[row])

    return run


@specialised
def _backward(lanes: int) -> Any:
    def run(gradient: Any, normed: Any, factors: Any, out: Any) -> None:
        width = normed.shape[1]
        for row in range(len(normed)):
            products = full(0.0, lanes)
            for column in range(0, width, lanes):
                products += load(gradient, row, column, lanes) * load(normed, row, column, lanes)
            along = total(products) / np.float32(width)
            for column in range(0, width, lanes):
                across = load(gradient, row, column, lanes) - load(normed, row, column, lanes) * along
                store(out, row, column, across * factors[row])

    return run


class _RootMeanSquare(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, epsilon: float) -> Tensor:
        out = torch.empty_like(x)
        context.factors = np.empty(len(x), np.float32)
        _forward(lanes_for(x.shape[1], 64))(array(x), epsilon, array(out), context.factors)
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (normed,) = context.saved_tensors
        out = torch.empty_like(normed)
        _backward(lanes_for(out.shape[1], 64))(array(gradient.contiguous()), array(normed), context.factors, array(out))
        return out, None
