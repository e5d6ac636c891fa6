"""Tensors as the arrays that kernels read."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

NOTHING = np.empty((0, 0), np.float32)  # for an argument left out; None would have the kernel compiled again


def tunable(tensor: Tensor) -> bool:
    """Whether the tuned forms apply to this tensor."""
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.bfloat16)


def array(tensor: Tensor) -> Any:
    """The same memory as an array. NumPy has no bfloat16, so its bits go as uint16."""
    return (tensor.view(torch.uint16) if tensor.dtype is torch.bfloat16 else tensor).numpy()
