"""The operations for which PyTorch has, or allows, something quicker on a CUDA GPU than their plain forms."""

import functools
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from tolka.backends.gradients import FusedLoss

if TYPE_CHECKING:
    from tolka.models.layers.linear import Linear

LOSS_ROWS = 8192  # whose logits exist at one time


def gru(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    return torch.ops.aten._thnn_fused_gru_cell(from_input, from_state, state)[0]


def lstm(from_input: Tensor, from_state: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    return torch.ops.aten._thnn_fused_lstm_cell(from_input, from_state, cell)[:2]


def cross_entropy(x: Tensor, output: "Linear", labels: Tensor, smoothing: float, consistency: float) -> Tensor:
    if consistency:
        return NotImplemented
    normed, to_gradient = output.norm(x) if output.norm else x, functools.partial(_to_gradient, smoothing=smoothing)
    return FusedLoss.apply(F.linear, to_gradient, LOSS_ROWS, labels, normed, output.weight, output.bias)


def _to_gradient(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """A few passes at the logits' own precision, where autograd would make ten in float32."""
    counted, right, logs = labels[:, None] >= 0, labels[:, None].clamp(min=0), logits.log_softmax(1)
    spread = logs.mean(1, keepdim=True, dtype=torch.float32)
    losses = (1 - smoothing) * logs.gather(1, right).float() + smoothing * spread
    gradient = logs.exp_().scatter_(1, right, smoothing - 1, reduce="add").sub_(smoothing / logs.shape[1])
    return -(losses * counted).sum(), gradient.mul_(counted)
