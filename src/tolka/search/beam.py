"""Batched beam search over any model.

As in Sutskever et al. (2014), a finished hypothesis leaves the beam and takes its place with it, so a beam of k ends
with k translations. Greedy decoding is a beam of one. Sampling and constraints only change who is chosen at each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from tolka.backends.cpu.compiling import kernel
from tolka.models.base import Model, Prediction, Room
from tolka.models.layers.sequences import Sequences
from tolka.search.loops import looping_tokens
from tolka.settings import SearchSettings


class Alphabet(NamedTuple):
    """What the search needs to know of the target vocabulary."""

    start: int
    end: int
    banned: Tensor  # [V]


@dataclass
class Hypothesis:
    tokens: list[int]  # with the end token, unless it ran into its limit
    log_probabilities: list[float]
    score: float
    ended: bool
    attention: np.ndarray | None  # [tokens, source tokens]


class Candidate(NamedTuple):
    """One way to go on that the search weighed."""

    prefix: list[int]
    token: int
    log_probability: float
    total: float
    kept: bool


class Beams(NamedTuple):
    """The live hypotheses, grouped by sentence."""

    sentence: np.ndarray  # [R]
    total: np.ndarray  # [R] log-probability
    tokens: np.ndarray  # [R, steps so far]
    places: np.ndarray  # [B] how many hypotheses each sentence may still have


class Choice(NamedTuple):
    """The hypotheses of the next step, grouped by sentence."""

    parent: np.ndarray
    token: np.ndarray
    log_probability: np.ndarray


class Chooser(Protocol):
    def __call__(self, prediction: Prediction, beams: Beams, banned: Tensor) -> Choice: ...


def likeliest(
    prediction: Prediction, beams: Beams, banned: Tensor, may_loop: np.ndarray, margin: float = np.inf
) -> Choice:
    """Each sentence's best continuations, less any that trail by over `margin` or complete a forbidden loop."""
    looping = looping_tokens(beams.tokens, may_loop[beams.sentence])
    count = int(beams.places.max()) + int(looping.max() >= 0)  # no row needs to offer more than the beam can hold
    log_probability, token = (part.cpu().numpy() for part in prediction.best(count, banned))
    return Choice(*_merge(log_probability, token, looping, beams.sentence, beams.total, beams.places, margin))


@kernel
def _merge(
    log_probability: Any, token: Any, looping: Any, sentence: Any, total: Any, places: Any, margin: float
) -> Any:
    """Each row's offers come best first, so a sentence's next best is always at the head of one of its rows."""
    parents = np.empty(places.sum(), np.int64)
    offers = np.empty(places.sum(), np.int64)
    heads = np.zeros(len(total), np.int64)
    first = taken = 0
    while first < len(total):
        last, floor = first, -np.inf
        while last < len(total) and sentence[last] == sentence[first]:
            last += 1
        for _ in range(places[sentence[first]]):
            best, winner = floor, -1
            for row in range(first, last):
                if heads[row] < token.shape[1] and token[row, heads[row]] == looping[row]:
                    heads[row] += 1
                if heads[row] < token.shape[1] and total[row] + log_probability[row, heads[row]] > best:
                    best, winner = total[row] + log_probability[row, heads[row]], row
            if winner >= 0:
                parents[taken], offers[taken] = winner, winner * token.shape[1] + heads[winner]
                heads[winner] += 1
                taken, floor = taken + 1, max(floor, best - margin)
        first = last
    return parents[:taken], token.ravel()[offers[:taken]], log_probability.ravel()[offers[:taken]]


def length_penalty(length: int | np.ndarray, settings: SearchSettings) -> float | np.ndarray:
    base = {"length": length, "gnmt": (5 + length) / 6, "none": 1}[settings.length_penalty]
    return base**settings.alpha


def search(
    model: Model,
    source: Sequences,
    limits: Sequence[int],
    alphabet: Alphabet,
    settings: SearchSettings,
    choose: Chooser,
    align: bool = False,
    shortest: int = 1,
    trace: list[list[Candidate]] | None = None,
) -> list[list[Hypothesis]]:
    """The n best translations of each sentence, each with `shortest` tokens or more and at most its `limits`."""
    count, limit = len(limits), np.array(limits)
    width = settings.n_best if settings.sample else max(settings.beam, settings.n_best)
    align = model.aligns and (align or settings.coverage > 0)
    state = model.start(source, Room(count * width, max(limits), align))
    beams = Beams(np.arange(count), np.zeros(count), np.zeros((count, 0), np.int64), np.full(count, width))
    history, parent = _History(source.lengths.cpu().numpy(), align), beams.sentence
    tokens, best = np.full(count, alphabet.start), np.full(count, -np.inf)
    too_early = alphabet.banned.clone()
    too_early[alphabet.end] = True

    for length in range(1, max(limits) + 1):
        if length > 1 or count != len(source.lengths):
            state = state.select(torch.from_numpy(parent).to(model.device))
        prediction = model.step(torch.from_numpy(tokens).to(model.device), state)
        banned = too_early if length <= shortest else alphabet.banned
        choice = choose(prediction, beams, banned)
        if trace is not None:
            trace.append(_candidates(prediction, beams, banned, choice, width + 1))
        parent, tokens = choice.parent, choice.token
        sentence, total = beams.sentence[parent], beams.total[parent] + choice.log_probability
        history.extend(choice, prediction.attention)

        ended = tokens == alphabet.end
        done = ended | (limit[sentence] == length)
        if done.any():
            score = total[done] / length_penalty(length, settings)
            if settings.coverage:
                score += settings.coverage * history.coverage(done, sentence[done])
            history.finish(done, sentence[done], score, ended[done])
            np.maximum.at(best, sentence[done & ended], score[ended[done]])
        if settings.n_best == 1:
            # Totals only fall, so the most that a hypothesis can hope for is its total spread over a longer length.
            hoped = (
                np.minimum(limit[sentence], length + length // 8 + width // 2) if settings.prunes else limit[sentence]
            )
            done |= total / length_penalty(hoped, settings) < best[sentence]
        live, places = np.flatnonzero(~done), beams.places - np.bincount(sentence[done], minlength=count)
        if not len(live):
            break
        parent, tokens = parent[live], tokens[live]
        beams = Beams(sentence[live], total[live], np.column_stack([beams.tokens[parent], tokens]), places)
        history.keep(live)
    return history.hypotheses(count, settings.n_best)


class _History:
    """Every choice made, and for each live hypothesis the path through them."""

    def __init__(self, source_lengths: np.ndarray, align: bool) -> None:
        self.source_lengths, self.align = source_lengths, align
        self.choices: list[Choice] = []
        self.attention: list[np.ndarray] = []
        self.finished: list[tuple[int, bool, float, np.ndarray]] = []
        self.paths, self.size = np.zeros((len(source_lengths), 0), np.int64), 0
        self.covered = np.zeros((len(source_lengths), 1), np.float32)

    def extend(self, choice: Choice, attention: Tensor | None) -> None:
        self.paths = np.column_stack([self.paths[choice.parent], self.size + np.arange(len(choice.parent))])
        self.size += len(choice.parent)
        self.choices.append(choice)
        if self.align and attention is not None:
            self.attention.append(attention.float().cpu().numpy()[choice.parent])
            self.covered = self.covered[choice.parent] + self.attention[-1]

    def keep(self, rows: np.ndarray) -> None:
        self.paths = self.paths[rows]
        if self.align:
            self.covered = self.covered[rows]

    def coverage(self, rows: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        """GNMT's equation 14, over real source tokens only."""
        logs = np.log(self.covered[rows].clip(1e-10, 1).astype(np.float64)).cumsum(1)
        return logs[np.arange(len(logs)), self.source_lengths[sentences] - 1]

    def finish(self, rows: np.ndarray, sentences: np.ndarray, scores: np.ndarray, ended: np.ndarray) -> None:
        self.finished += zip(sentences.tolist(), ended.tolist(), scores.tolist(), self.paths[rows], strict=True)

    def hypotheses(self, sentences: int, most: int) -> list[list[Hypothesis]]:
        """Best first. Those that ran into their limit count only where none has ended."""
        _, tokens, log_probabilities = map(np.concatenate, zip(*self.choices, strict=True))
        attention = np.concatenate(self.attention) if self.align else None
        found: list[list[Hypothesis]] = [[] for _ in range(sentences)]
        for sentence, ended, score, path in sorted(self.finished, key=lambda entry: entry[1:3], reverse=True):
            better = found[sentence]
            if not better or (len(better) < most and ended == better[0].ended):
                weights = None if attention is None else attention[path, : self.source_lengths[sentence]]
                better.append(
                    Hypothesis(tokens[path].tolist(), log_probabilities[path].tolist(), score, ended, weights)
                )
        return found


def _candidates(prediction: Prediction, beams: Beams, banned: Tensor, choice: Choice, count: int) -> list[Candidate]:
    log_probabilities, tokens = (part.tolist() for part in prediction.best(count, banned))
    offers = {
        (row, token): value
        for row in range(len(tokens))
        for token, value in zip(tokens[row], log_probabilities[row], strict=True)
    }
    kept = {(row, token): value for row, token, value in zip(*(part.tolist() for part in choice), strict=True)}
    found = [
        Candidate(beams.tokens[row].tolist(), token, value, float(beams.total[row]) + value, (row, token) in kept)
        for (row, token), value in (offers | kept).items()
        if value > -np.inf
    ]
    return sorted(found, key=lambda candidate: -candidate.total)
