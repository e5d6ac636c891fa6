"""Which sentences run together."""

import math
from typing import NamedTuple

import numpy as np

from tolka.corpus.batches import by_count, by_length

# Source tokens times beam times width, in one batch: enough rows to pay for reading the weights, in bounded memory.
BATCH_UNITS = {"cpu": 3 << 20, "mps": 8 << 20, "cuda": 48 << 20}
MOST_ROWS = 512  # hypotheses on a CPU; the keys and values of more would not stay in its cache
# Hypotheses times the square of the width, for each core. Fewer do not pay for reading the weights again.
WORTH_A_CORE = 4_000_000
DISTRIBUTIONS = 1 << 24  # log-probabilities that exist at one time, when a search needs all of them


class Batching(NamedTuple):
    device: str
    width: int  # of the networks, summed
    vocabulary: int

    def batches(
        self, lengths: np.ndarray, beam: int, cores: int, most: int | None = None, needs_distributions: bool = False
    ) -> list[np.ndarray]:
        """Sources of like length go together, and each core gets about as many tokens."""
        most = most or (max(MOST_ROWS // beam, 1) if self.device == "cpu" else len(lengths))
        if needs_distributions:
            most = min(most, max(DISTRIBUTIONS // (beam * self.vocabulary), 1))
        tokens, order = BATCH_UNITS[self.device] // (self.width * (beam + 1)), np.argsort(-lengths, kind="stable")
        cores = min(len(lengths) * beam * self.width**2 // WORTH_A_CORE, cores)
        shares = [order]
        if cores > 1:
            shares = [order[share] for share in by_count(lengths[order], math.ceil(lengths.sum() / cores))]
        return [share[batch] for share in shares for batch in by_length(lengths[share], max(tokens, 1), most)]
