"""The output layer and its label-smoothed cross-entropy, as one operation."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.kernels.compiling import array, specialised, tunable
from tolka.kernels.linear import Linear, product
from tolka.kernels.simd import exp, full, lanes_for, largest, load, maximum, store, total

IGNORED = -1
CHUNK, GPU_CHUNK = 256, 8192  # rows whose logits exist at one time


def summed_loss(output: Linear, x: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """The loss in nats over all rows whose label is not `IGNORED`."""
    if tunable(x) or x.is_cuda:
        return _Fused.apply(output.norm(x) if output.norm else x, output.weight, output.bias, labels, smoothing)
    logits = output(x).to(torch.promote_types(x.dtype, torch.float32))
    return F.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing)


@specialised
def _to_gradient(lanes: int) -> Any:
    def run(logits: Any, labels: Any, smoothing: float, shares: Any) -> float:
        """Return the loss, and leave its gradient in place of the logits."""
        size, loss = logits.shape[1], 0.0
        for row in range(len(logits)):
            label = labels[row]
            if label == IGNORED:
                logits[row] = 0
                continue
            peaks, sums, exponentials = full(-1e30, lanes), full(0.0, lanes), full(0.0, lanes)
            for column in range(0, size, lanes):
                value = load(logits, row, column, lanes)
                peaks, sums = maximum(peaks, value), sums + value
            peak = largest(peaks)
            for column in range(0, size, lanes):
                share = exp(load(logits, row, column, lanes) - peak)
                store(shares, 0, column, share)
                exponentials += share
            right, norm = total(load(logits, row, label, 1)), total(exponentials)
            loss += peak + np.log(norm) - (1 - smoothing) * right - smoothing * total(sums) / size
            shares[0, label] -= (1 - smoothing) * norm
            for column in range(0, size, lanes):
                store(logits, row, column, load(shares, 0, column, lanes) * (1 / norm) - smoothing / size)
        return loss

    return run


def _to_gradient_on_gpu(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The same in a few passes at the logits' own precision, where autograd would make ten in float32."""
    counted, right, logs = labels[:, None] != IGNORED, labels[:, None].clamp(min=0), logits.log_softmax(1)
    losses = (1 - smoothing) * logs.gather(1, right).float() + smoothing * logs.mean(
        1, keepdim=True, dtype=torch.float32
    )
    gradient = logs.exp_().scatter_(1, right, smoothing - 1, reduce="add").sub_(smoothing / logs.shape[1])
    return -(losses * counted).sum(), gradient.mul_(counted)


class _Fused(torch.autograd.Function):
    """The gradients are made on the way forward, while each chunk's logits are still in the cache."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float
    ) -> Tensor:
        loss: Any = 0.0
        to_x, shares = [], np.empty((1, len(weight)), np.float32)
        to_weight: Any = 0
        to_bias: Any = None if bias is None else 0
        # Wide layers need more rows to pay for each pass over the weights.
        chunk = GPU_CHUNK if x.is_cuda else max(CHUNK, 2 * x.shape[1])
        for rows, answers in zip(x.split(chunk), labels.split(chunk), strict=True):
            logits = product(rows, weight, bias)
            if x.is_cuda:
                part, logits = _to_gradient_on_gpu(logits, answers, smoothing)
            else:
                part = _to_gradient(lanes_for(len(weight), 64))(array(logits), array(answers), smoothing, shares)
            loss += part
            to_x.append(product(logits, weight.T))
            to_weight = product(logits.T, rows.T).add_(to_weight)
            if bias is not None:
                to_bias += logits.sum(0)
        context.gradients = torch.cat(to_x), to_weight, to_bias
        return torch.as_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = (
            context.gradients
            if scale.is_cpu and scale == 1
            else [None if x is None else x * scale for x in context.gradients]
        )
        return *gradients, None, None
