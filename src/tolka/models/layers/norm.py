"""Normalising each row: by its root mean square, or as a layer norm, which also takes out the mean."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.backends.dispatch import operation


class Norm(nn.Module):
    def __init__(self, width: int, centred: bool, learnt: bool, epsilon: float, scale: float = 1.0) -> None:
        super().__init__()
        self.centred, self.epsilon, self.scale = centred, epsilon, scale
        self.weight = nn.Parameter(torch.ones(width)) if learnt else None
        self.bias = nn.Parameter(torch.zeros(width)) if learnt and centred else None

    def forward(self, x: Tensor) -> Tensor:
        return normalise(x, self)


@operation
def normalise(x: Tensor, layer: Norm) -> Tensor:
    if layer.centred:
        x = F.layer_norm(x, x.shape[1:], layer.weight, layer.bias, layer.epsilon)
    else:
        x = F.rms_norm(x, x.shape[1:], layer.weight, layer.epsilon)
    return x if layer.scale == 1 else x * layer.scale
