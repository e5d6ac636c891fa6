"""Batched beam search over any model.

As in Sutskever et al. (2014), a finished hypothesis leaves the beam and takes its place with it, so a beam of k ends
with k translations. Greedy decoding is a beam of one. Sampling, constraints and guides only change who is chosen.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tolka.models.layout import Room
from tolka.search.beams import Beams, Hypothesis, Job
from tolka.search.model import Decoding, Prediction
from tolka.settings import SearchSettings

__all__ = ["Alphabet", "Candidate", "Chooser", "Hypothesis", "Job", "likeliest", "room_for", "search"]
Chooser = Callable[[Prediction, Beams, np.ndarray], None]  # given the banned tokens, it makes the beams' choice


class Alphabet:
    """What the search needs to know of the target vocabulary."""

    def __init__(self, start: int, end: int, banned: np.ndarray) -> None:
        self.start, self.end, self.banned = start, end, banned

    @cached_property
    def banned_too_early(self) -> np.ndarray:
        return self.banned | (np.arange(len(self.banned)) == self.end)


class Candidate(NamedTuple):
    """One way to go on that the search weighed."""

    prefix: list[int]
    token: int
    log_probability: float
    total: float
    kept: bool


def likeliest(prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
    log_probabilities, tokens, _ = prediction.best(beams.offers, banned)
    beams.choose_best(log_probabilities, tokens)


def _prefixed(prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
    tokens = np.array([beams.jobs[sentence].prefix[beams.length] for sentence in beams.sentence])
    beams.choose(np.arange(len(tokens)), tokens, prediction.best(1, banned, tokens[:, None]).of_wanted[:, 0])


def forced_steps(job: Job, end: int) -> int:
    """Whole translations are forced to their ends, so that those of all lengths can share a batch."""
    return sys.maxsize if job.prefix and job.prefix[-1] == end else len(job.prefix)


def room_for(jobs: Sequence[Job], settings: SearchSettings, align: bool) -> Room:
    return Room(len(jobs) * settings.width, max(job.limit for job in jobs) + len(jobs[0].opening), align)


def search(
    decoding: Decoding,
    jobs: Sequence[Job],
    room: Room,
    alphabet: Alphabet,
    settings: SearchSettings,
    choose: Chooser = likeliest,
    shortest: int = 1,
    trace: list[list[Candidate]] | None = None,
) -> list[list[Hypothesis]]:
    """Each job's finished hypotheses, with `shortest` tokens or more. All have as many opening and forced steps."""
    beams = Beams(jobs, room, alphabet.end, len(alphabet.banned), settings)
    parents, tokens = np.arange(len(jobs)), np.array([alphabet.start] * len(jobs))
    for following in zip(*(job.opening for job in jobs), strict=True):
        decoding.step(parents, tokens)
        tokens = np.array(following)
    length, forced = 0, forced_steps(jobs[0], alphabet.end)
    while len(parents):
        prediction, length = decoding.step(parents, tokens), length + 1
        banned = alphabet.banned_too_early if length <= shortest else alphabet.banned
        (_prefixed if length <= forced else choose)(prediction, beams, banned)
        if trace is not None:
            trace.append(_candidates(prediction, beams, banned))
        parents, tokens = beams.advance(prediction.attention)
    return beams.hypotheses()


def _candidates(prediction: Prediction, beams: Beams, banned: np.ndarray) -> list[Candidate]:
    log_probabilities, tokens, _ = (part.tolist() for part in prediction.best(beams.offers, banned))
    offers = {
        (row, token): value
        for row in range(len(tokens))
        for token, value in zip(tokens[row], log_probabilities[row], strict=True)
    }
    kept = {(row, token): value for row, token, value in zip(*(part.tolist() for part in beams.choice), strict=True)}
    prefixes, totals = beams.tokens.tolist(), beams.total.tolist()
    found = [
        Candidate(prefixes[row], token, value, totals[row] + value, (row, token) in kept)
        for (row, token), value in (offers | kept).items()
        if value > -np.inf
    ]
    return sorted(found, key=lambda candidate: -candidate.total)
