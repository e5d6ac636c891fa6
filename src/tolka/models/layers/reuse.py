"""Gradients of a tensor that every step of a recurrent loop reads.

Autograd would make a full-sized gradient at each step and add them up. Here the steps leave their shares in one
place, and the gradient is made once, when the last of them has run.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class _Collect(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor, gradient: Callable[[], Tensor | None]) -> Tensor:
        context.set_materialize_grads(False)
        context.gradient = gradient
        return tensor.view_as(tensor)

    @staticmethod
    def backward(context: Any, _nothing: None) -> tuple[Tensor | None, None]:
        return context.gradient(), None


def collecting(tensor: Tensor, gradient: Callable[[], Tensor | None]) -> Tensor:
    """A view of `tensor` whose readers give it no gradient; `gradient()` does so after all of them."""
    return _Collect.apply(tensor, gradient)
