"""The output layer together with what follows it, since neither the loss nor the search needs all logits at once."""

import inspect

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.dispatch import operation
from tolka.models.layers.linear import Linear

IGNORED = -1


def summed_loss(output: Linear, x: Tensor, labels: Tensor, smoothing: float, consistency: float = 0.0) -> Tensor:
    """The label-smoothed cross-entropy in nats, over all rows whose label is not `IGNORED`.

    With `consistency`, rows come in twos: one token under two dropout masks. The divergence of the two predictions
    from each other, both ways, is added with that weight (Liang et al. 2021).
    """
    form = cross_entropy if isinstance(output, Linear) else inspect.unwrap(cross_entropy)  # a user's may be PyTorch's
    return form(x, output, labels, smoothing, consistency)


@operation
def cross_entropy(x: Tensor, output: Linear, labels: Tensor, smoothing: float, consistency: float) -> Tensor:
    logits = output(x).to(torch.promote_types(x.dtype, torch.float32))
    loss = F.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing)
    if consistency:
        one, other = logits.log_softmax(1).unflatten(0, (-1, 2)).unbind(1)
        divergence = ((one.exp() - other.exp()) * (one - other)).sum(1)
        loss = loss + consistency * (divergence * (labels[::2] != IGNORED)).sum()
    return loss


def log_probabilities(x: Tensor, output: nn.Module) -> Tensor:
    """[R, V]"""
    return output(x).log_softmax(1, dtype=torch.float32 if x.dtype is torch.bfloat16 else None)


@operation
def best_tokens(x: Tensor, output: nn.Module, count: int, banned: Tensor, wanted: Tensor) -> tuple[Tensor, ...]:
    """The fields of `Best`. A `banned` token [V] keeps its probability, but is never among the best."""
    values = log_probabilities(x, output)
    return *values.masked_fill(banned, -torch.inf).topk(count), values.gather(1, wanted)
