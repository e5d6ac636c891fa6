"""The output layer and its label-smoothed cross-entropy, as one operation."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.backends.cpu.arrays import array, tunable
from tolka.backends.cpu.compiling import specialised
from tolka.backends.cpu.simd import exp, full, lanes_for, largest, load, maximum, store, total
from tolka.models.layers.linear import Linear, product

IGNORED = -1
CHUNK, GPU_CHUNK = 256, 8192  # rows whose logits exist at one time


def summed_loss(output: Linear, x: Tensor, labels: Tensor, smoothing: float, consistency: float = 0.0) -> Tensor:
    """The loss in nats over all rows whose label is not `IGNORED`.

    With `consistency`, rows come in twos: one token under two dropout masks. The divergence of the two predictions
    from each other, both ways, is added with that weight (Liang et al. 2021).
    """
    if tunable(x) or (x.is_cuda and not consistency):
        normed = output.norm(x) if output.norm else x
        return _Fused.apply(normed, output.weight, output.bias, labels, smoothing, consistency)
    logits = output(x).to(torch.promote_types(x.dtype, torch.float32))
    loss = F.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing)
    if consistency:
        one, other = logits.log_softmax(1).unflatten(0, (-1, 2)).unbind(1)
        divergence = ((one.exp() - other.exp()) * (one - other)).sum(1)
        loss = loss + consistency * (divergence * (labels[::2] != IGNORED)).sum()
    return loss


@specialised
def _to_gradient(lanes: int, twins: int) -> Any:
    def run(logits: Any, labels: Any, smoothing: float, consistency: float, shares: Any) -> float:
        """Return the loss, and leave its gradient in place of the logits."""
        size, loss, scales = logits.shape[1], 0.0, np.ones(2)  # a probability is a share times its row's scale
        for first in range(0, len(logits), twins):
            label = labels[first]
            if label == IGNORED:
                logits[first : first + twins] = 0
                continue
            for twin in range(twins):
                row = first + twin
                peaks, sums, exponentials = full(-1e30, lanes), full(0.0, lanes), full(0.0, lanes)
                for column in range(0, size, lanes):
                    value = load(logits, row, column, lanes)
                    peaks, sums = maximum(peaks, value), sums + value
                peak = largest(peaks)
                for column in range(0, size, lanes):
                    share = exp(load(logits, row, column, lanes) - peak)
                    store(shares, twin, column, share)
                    exponentials += share
                right, norm = total(load(logits, row, label, 1)), total(exponentials)
                loss += peak + np.log(norm) - (1 - smoothing) * right - smoothing * total(sums) / size
                scales[twin] = 1 / norm
            if twins == 2:
                # With d the gap between the logits, the divergence is E_p[d] - E_q[d].
                under_p, under_q = full(0.0, lanes), full(0.0, lanes)
                for column in range(0, size, lanes):
                    gap = load(logits, first, column, lanes) - load(logits, first + 1, column, lanes)
                    under_p += load(shares, 0, column, lanes) * gap
                    under_q += load(shares, 1, column, lanes) * gap
                to_p, to_q = scales[0], scales[1]
                mean_p, mean_q = total(under_p) * to_p, total(under_q) * to_q
                loss += consistency * (mean_p - mean_q)
                for column in range(0, size, lanes):
                    gap = load(logits, first, column, lanes) - load(logits, first + 1, column, lanes)
                    p, q = load(shares, 0, column, lanes) * to_p, load(shares, 1, column, lanes) * to_q
                    store(shares, 0, column, p + (p - q + p * (gap - mean_p)) * consistency)
                    store(shares, 1, column, q + (q - p - q * (gap - mean_q)) * consistency)
                scales[:] = 1
            for twin in range(twins):
                scale = scales[twin]
                shares[twin, label] -= (1 - smoothing) / scale
                for column in range(0, size, lanes):
                    store(logits, first + twin, column, load(shares, twin, column, lanes) * scale - smoothing / size)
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
        context: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        consistency: float,
    ) -> Tensor:
        loss: Any = 0.0
        to_x, shares = [], np.empty((2, len(weight)), np.float32)
        to_weight: Any = 0
        to_bias: Any = None if bias is None else 0
        # Wide layers need more rows to pay for each pass over the weights.
        chunk = GPU_CHUNK if x.is_cuda else max(CHUNK, 2 * x.shape[1])
        for rows, answers in zip(x.split(chunk), labels.split(chunk), strict=True):
            logits = product(rows, weight, bias)
            if x.is_cuda:
                part, logits = _to_gradient_on_gpu(logits, answers, smoothing)
            else:
                to_gradient = _to_gradient(lanes_for(len(weight), 64), 2 if consistency else 1)
                part = to_gradient(array(logits), array(answers), smoothing, consistency, shares)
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
        return *gradients, None, None, None
