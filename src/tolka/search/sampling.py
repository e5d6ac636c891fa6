"""Choosing each token at random."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from tolka.models.base import Prediction
from tolka.search.beam import Beams, Choice


class Sampler:
    """Each sentence draws from its own generator, so its samples do not depend on the batch."""

    def __init__(self, seeds: Sequence[Sequence[int]], temperature: float) -> None:
        self.generators, self.temperature = [np.random.default_rng(seed) for seed in seeds], temperature

    def __call__(self, prediction: Prediction, beams: Beams, banned: Tensor) -> Choice:
        log_probabilities = prediction.log_probabilities().masked_fill(banned, -np.inf).cpu().numpy()
        parent = np.arange(len(beams.sentence))
        if not beams.tokens.size:  # a sentence's samples all grow from its one empty hypothesis
            parent = np.repeat(parent, beams.places)
        weights = np.exp((log_probabilities - log_probabilities.max(1, keepdims=True)) / self.temperature)
        running = weights.cumsum(1, dtype=np.float64)
        draws = [self.generators[beams.sentence[row]].random() * running[row, -1] for row in parent]
        token = np.array([running[row].searchsorted(draw, "right") for row, draw in zip(parent, draws, strict=True)])
        return Choice(parent, token, log_probabilities[parent, token])
