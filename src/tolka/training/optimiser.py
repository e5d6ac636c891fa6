"""Muon for the weight matrices and AdamW for the rest, over flat buffers.

The network computes with `weights`, which may be bfloat16; the updates go to float32 master copies.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from tolka.models.base import Network
from tolka.settings import Optimisation

MOMENTUM, BETAS = 0.95, (0.9, 0.98)
QUINTIC, ITERATIONS = (3.4445, -4.7750, 2.0315), 5  # Jordan et al. 2024
WIDEST_WHOLE, BLOCK = 384, 128  # on a CPU, a wider matrix would cost too much, and is orthogonalised in blocks of rows
CPU_CHUNK = 1 << 18  # elements in one job: few enough to stay in the cache between its passes


def orthogonalised(x: Tensor) -> Tensor:
    """Push the singular values of each matrix in a stack toward 1, by Newton-Schulz iteration."""
    a, b, c = QUINTIC
    tall = x.shape[1] > x.shape[2]
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = x.mT @ x if tall else x @ x.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        x = x @ factor if tall else factor @ x
    return x


class Optimiser:
    def __init__(self, network: Network, settings: Optimisation, device: torch.device, dtype: torch.dtype) -> None:
        """Moves the network to `device` and `dtype`, with the parameters that are not frozen as views of one buffer."""
        self.decay = settings.weight_decay
        shapes: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        for matrix in network.inner_matrices() if settings.optimiser == "muon" else ():
            if matrix.requires_grad:
                shapes[matrix.shape].append(matrix)
        matrices = [weight for group in shapes.values() for weight in group]
        tuned = [weight for weight in network.parameters() if weight.requires_grad]
        others = [weight for weight in tuned if not any(weight is matrix for matrix in matrices)]
        tables, vectors = (
            [weight for weight in others if (weight.ndim == 2 and min(weight.shape) > 1) == flag]
            for flag in (True, False)
        )
        self.parameters = tables + vectors + matrices
        self.sizes = [weight.numel() for weight in self.parameters]

        self.master = torch.cat([weight.detach().flatten().float() for weight in self.parameters]).to(device)
        self.weights = self.master.to(dtype)
        network.to(device, dtype)  # first, since on a GPU this moves an `nn.GRU`'s weights into a buffer of its own
        for weight, view in zip(self.parameters, self.weights.split(self.sizes), strict=True):
            weight.data = view.view(weight.shape)
        self.buffers = {
            f"buffer/{name}": each
            for name, each in network.stored_weights().items()
            if not isinstance(each, nn.Parameter)
        }
        decayed, start = sum(self.sizes[: len(tables)]), sum(self.sizes[: len(others)])
        self.first, self.second = torch.zeros_like(self.master), self.master.new_zeros(start)
        self.steps, self.rate = self.master.new_zeros(()), self.master.new_zeros(())

        chunk = CPU_CHUNK if device.type == "cpu" else len(self.master)
        self.jobs: list[Callable[[Sequence[Tensor]], None]] = []
        adam = [
            partial(self._adam, slice(at, min(at + chunk, end)), decay)
            for low, end, decay in [(0, decayed, self.decay), (decayed, start, 0.0)]
            for at in range(low, end, chunk)
        ]
        for shape, group in shapes.items():
            end = start + len(group) * shape.numel()
            if device.type == "cpu" and min(shape) > WIDEST_WHOLE:
                shape = torch.Size([max(rows for rows in range(1, BLOCK + 1) if shape[0] % rows == 0), shape[1]])
            size = max(chunk // shape.numel(), 1) * shape.numel()
            self.jobs += [partial(self._muon, slice(at, min(at + size, end)), shape) for at in range(start, end, size)]
            start = end
        self.jobs += adam  # the short jobs last, so that the cores finish together

    def state(self) -> dict[str, Tensor]:
        return {"master": self.master, "first": self.first, "second": self.second, "steps": self.steps} | self.buffers

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
        self.weights.copy_(self.master)

    def named(self, network: Network, flat: Tensor) -> dict[str, Tensor]:
        """A buffer laid out like `master`, as the network's named weights. What is not tuned comes as it is."""
        views = {
            id(weight): view.view(weight.shape)
            for weight, view in zip(self.parameters, flat.split(self.sizes), strict=True)
        }
        return {name: views.get(id(weight), weight) for name, weight in network.stored_weights().items()}

    def _sum(self, gradients: Sequence[Tensor], part: slice) -> Tensor:
        """Neither rule depends on the gradient's scale, so it is not divided by the count of tokens."""
        return sum((other[part] for other in gradients[1:]), gradients[0][part]).float()

    def _adam(self, part: slice, decay: float, gradients: Sequence[Tensor]) -> None:
        adamw(
            [self.master[part]],
            [self._sum(gradients, part)],
            [self.first[part]],
            [self.second[part]],
            [],
            [self.steps - 1],  # it counts the step itself
            fused=True,
            lr=self.rate if self.rate.is_cuda else self.rate.item(),
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=decay,
            eps=1e-5,
            amsgrad=False,
            maximize=False,
        )
        self.weights[part].copy_(self.master[part])

    def _muon(self, part: slice, shape: torch.Size, gradients: Sequence[Tensor]) -> None:
        gradient, momentum, master = self._sum(gradients, part), self.first[part], self.master[part]
        torch.add(gradient, momentum, alpha=MOMENTUM, out=momentum)
        ahead = gradient.add_(momentum, alpha=MOMENTUM).to(self.weights.dtype).view(-1, *shape)  # Nesterov's
        size = 0.2 * max(shape) ** 0.5  # gives the update the size of AdamW's, so that one rate serves both
        master.mul_(1 - self.rate * self.decay).addcmul_(orthogonalised(ahead).flatten(), self.rate, value=-size)
        self.weights[part].copy_(master)
