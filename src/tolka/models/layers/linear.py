"""The linear layer, with the steps around it that its int8 form fuses into one pass."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.cpu.arrays import tunable
from tolka.backends.cpu.best import Best, best_of
from tolka.models.layers.dropout import dropout
from tolka.models.layers.norm import Norm
from tolka.models.layers.reuse import collecting

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "swish": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
}
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available()
Shares = list[tuple[Tensor, Tensor]]  # of a weight's gradient: each step's output gradient and input


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, without autograd. In float32, oneDNN has up to twice the speed of the default library."""
    if _ONEDNN and x.dtype is torch.float32 and x.is_cpu and x.numel() * len(weight) > 1 << 21:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, shares: Shares | None) -> Tensor:
        context.save_for_backward(x, weight)
        context.shares = shares
        return product(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        x_gradient = product(gradient, weight.T) if context.needs_input_grad[0] else None
        if context.shares is not None:
            context.shares.append((gradient, x))
            return x_gradient, None, None, None
        return x_gradient, product(gradient.T, x.T), gradient.sum(0) if context.needs_input_grad[2] else None, None


class Linear(nn.Module):
    """`residual + dropout(activation(norm(x) @ weight.T + bias))`, each part optional."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bias: bool = False,
        norm: Norm | None = None,
        activation: str | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.norm, self.activation, self.dropout = norm, activation, dropout

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.norm:
            x = self.norm(x)
        if x.dtype is torch.float32 and tunable(x):
            return self._finish(_Product.apply(x, self.weight, self.bias, None), residual)
        return self._finish(F.linear(x, self.weight, self.bias), residual)

    def _finish(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return dropout(ACTIVATIONS[self.activation](x), self.dropout if self.training else 0.0, residual)

    def in_loop(self) -> Callable[[Tensor], Tensor]:
        """The same layer for the steps of one recurrent loop: its weights get one gradient, from one large product."""
        if not torch.is_grad_enabled():
            return self
        shares: Shares = []

        @functools.cache
        def stacked() -> list[Tensor]:
            sides = [torch.cat(side) for side in zip(*shares, strict=True)]
            shares.clear()
            return sides

        weight = collecting(self.weight, lambda: product(stacked()[0].T, stacked()[1].T))
        bias = None if self.bias is None else collecting(self.bias, lambda: stacked()[0].sum(0))
        return lambda x: self._finish(_Product.apply(x, weight, bias, shares))

    def best(self, x: Tensor, count: int, banned: Tensor) -> Best:
        """As an output layer: each row's likeliest tokens."""
        return best_of(self(x), count, banned)
