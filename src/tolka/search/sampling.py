"""Choosing each token at random."""

from collections.abc import Sequence

import numpy as np

from tolka.search.beams import Beams, Job
from tolka.search.model import Prediction


class Sampler:
    """Each sentence draws from its own generator, so its samples do not depend on the batch."""

    def __init__(self, jobs: Sequence[Job], seed: int, temperature: float) -> None:
        self.generators, self.temperature = [np.random.default_rng((seed, *job.seed)) for job in jobs], temperature

    def __call__(self, prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
        log_probabilities, excluded = prediction.log_probabilities(), np.flatnonzero(banned)
        is_first = beams.length == len(beams.jobs[0].prefix)  # a sentence's samples all grow from its one hypothesis
        parents, tokens = [], []
        for row, sentence in enumerate(beams.sentence.tolist()):
            values = log_probabilities[row].astype(np.float64)
            values[excluded] = -np.inf
            with np.errstate(over="ignore"):  # a temperature near zero leaves only the likeliest token
                running = np.exp((values - values.max()) / self.temperature).cumsum()
            draws = self.generators[sentence].random(beams.places[sentence] if is_first else 1)
            parents += [row] * len(draws)
            tokens += running.searchsorted(draws * running[-1], "right").tolist()
        beams.choose(np.array(parents), np.array(tokens), log_probabilities[parents, tokens])
