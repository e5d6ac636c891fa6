"""Scheduled sampling (Bengio et al. 2015): the decoder sometimes reads its own guess in place of the true token."""

import math
from dataclasses import replace

import torch

from tolka.models.base import Network, Room
from tolka.models.layers.sequences import Sequences


def chance_of_truth(schedule: str, progress: float, floor: float) -> float:
    """The paper's three curves, with their constants set so that each falls from about 1 to `floor` over the run."""
    if schedule == "sigmoid":  # k / (k + exp(i / k))
        k = 100
        return k / (k + math.exp(progress * math.log(k * (1 - floor) / floor)))
    return {"none": 1.0, "linear": 1 - (1 - floor) * progress, "exponential": floor**progress}[schedule]


@torch.no_grad()
def with_own_tokens(
    network: Network, source: Sequences, inputs: Sequences, chance: float, seed: int, opening: int = 0
) -> Sequences:
    """`inputs` with each token after the opening swapped, at 1 - `chance`, for the model's own guess at that place.

    The guesses come from a separate pass through `step`, so this serves every architecture.
    """
    columns = inputs.pad(inputs.tokens).T.clone(memory_format=torch.contiguous_format)
    swapped = (torch.rand(columns.shape, generator=torch.Generator().manual_seed(seed)) >= chance).to(columns.device)
    swapped[: 1 + opening] = False
    state = network.start(source, Room(columns.shape[1], len(columns)))
    nothing = columns.new_zeros(network.sizes.target, dtype=torch.bool)
    for step in range(1, len(columns)):
        guess = network.step(columns[step - 1], state).best(1, nothing).tokens[:, 0]
        columns[step] = torch.where(swapped[step], guess, columns[step])
    return replace(inputs, tokens=inputs.unpad(columns.T))
