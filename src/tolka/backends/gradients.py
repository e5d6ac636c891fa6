"""Gradients that every back end works out in its own order, because autograd's would waste time or memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Multiply = Callable[..., Tensor]  # `x @ weight.T + bias`, without autograd
Shares = list[tuple[Tensor, Tensor]]  # of a weight's gradient: each step's output gradient and input


class _Collect(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor, gradient: Callable[[], Tensor]) -> Tensor:
        context.set_materialize_grads(False)
        context.gradient = gradient
        return tensor.view_as(tensor)

    @staticmethod
    def backward(context: Any, from_autograd: Tensor | None) -> tuple[Tensor | None, None]:
        """Steps that run in plain PyTorch leave their shares with autograd."""
        collected = context.gradient()
        return collected if from_autograd is None else collected + from_autograd, None


def collecting(tensor: Tensor, gradient: Callable[[], Tensor]) -> Tensor:
    """A view of `tensor` for the steps of a recurrent loop, which leave their shares of its gradient elsewhere.

    `gradient()` makes the whole of it once, when the last of them has run.
    """
    return _Collect.apply(tensor, gradient)


class Product(torch.autograd.Function):
    """Given `shares`, it leaves the weight's gradient there, for `collecting`."""

    @staticmethod
    def forward(
        context: Any, multiply: Multiply, x: Tensor, weight: Tensor, bias: Tensor | None, shares: Shares | None
    ) -> Tensor:
        context.save_for_backward(x if context.needs_input_grad[2] else None, weight)
        context.multiply, context.shares = multiply, shares
        return multiply(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (_, for_x, for_weight, for_bias, _) = context.saved_tensors, context.needs_input_grad
        to_x = context.multiply(gradient, weight.T) if for_x else None
        if context.shares is not None:
            context.shares.append((gradient, x))
            return None, to_x, None, None, None
        to_weight = context.multiply(gradient.T, x.T) if for_weight else None
        return None, to_x, to_weight, gradient.sum(0) if for_bias else None, None


class FusedLoss(torch.autograd.Function):
    """An output layer and its loss. The gradients are made on the way forward, while some rows' logits are at hand."""

    @staticmethod
    def forward(
        context: Any,
        multiply: Multiply,
        to_gradient: Callable[[Tensor, Tensor], tuple[Any, Tensor]],
        rows_at_a_time: int,
        labels: Tensor,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
    ) -> Tensor:
        """`to_gradient(logits, labels)` gives the summed loss and its gradient."""
        loss, to_x = 0.0, []
        to_weight: Any = 0 if context.needs_input_grad[5] else None
        to_bias: Any = 0 if context.needs_input_grad[6] else None
        for rows, answers in zip(x.split(rows_at_a_time), labels.split(rows_at_a_time), strict=True):
            part, gradient = to_gradient(multiply(rows, weight, bias), answers)
            loss += part
            to_x.append(multiply(gradient, weight.T))
            if to_weight is not None:
                to_weight = multiply(gradient.T, rows.T).add_(to_weight)
            if to_bias is not None:
                to_bias += gradient.sum(0)
        context.gradients = torch.cat(to_x), to_weight, to_bias
        return torch.as_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.gradients
        if not (scale.is_cpu and scale == 1):
            gradients = [None if each is None else each * scale for each in gradients]
        return None, None, None, None, *gradients
