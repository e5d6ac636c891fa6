"""The linear layer, with the steps around it that its int8 form fuses into one pass."""

import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.dispatch import operation
from tolka.backends.gradients import Product, Shares, collecting
from tolka.models.layers.dropout import dropout
from tolka.models.layers.norm import Norm

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "swish": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
}


@operation
def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, without autograd."""
    return F.linear(x, weight, bias)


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
        gives_logits: bool = False,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.norm, self.activation, self.dropout = norm, activation, dropout
        self.gives_logits = gives_logits  # only a softmax reads them, so a back end may shift each row

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return linear(self.norm(x) if self.norm else x, self, residual)

    def finish(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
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
        return lambda x: self.finish(Product.apply(product, x, weight, bias, shares))


@operation
def linear(x: Tensor, layer: Linear, residual: Tensor | None) -> Tensor:
    return layer.finish(F.linear(x, layer.weight, layer.bias), residual)
