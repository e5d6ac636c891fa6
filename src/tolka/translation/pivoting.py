"""Searching a direction that the model was never taught, by way of a language that it was.

The two legs look like one search, so the safeguards, the glossary and the memory all compare the last leg's words with
the real source. Whatever steers the wording steers the last leg.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tolka.search.beams import Demands, Hypothesis, Job
from tolka.settings import SearchSettings
from tolka.translation.context import Context
from tolka.translation.plain import plain_job
from tolka.translation.safeguards import doubts
from tolka.translation.safeguards.doubts import Leg, Relayed
from tolka.translation.scheduling import Found, Search

UNKNOWN_WORD = " \ufffd"  # read as one unknown token, where "<unk>" would be three


class _Halfway(NamedTuple):
    """A sentence in the pivot language."""

    leg: Leg
    text: str
    tokens: list[int]  # as the second leg reads them, without its prefix
    attention: np.ndarray | None  # [those tokens, the source's]


class Relay(NamedTuple):
    first: Context
    second: Context
    first_search: Search
    second_search: Search
    skipped: int  # tokens in the prefix of the direction itself

    def search(self, jobs: Sequence[Job], settings: SearchSettings, _: bool) -> Found:
        """The jobs ask for the direction itself, and attention comes back as if it had been searched."""
        halfway = self._halfway(jobs)
        found = self.second_search(list(map(self._onward, jobs, halfway)), settings, True)
        return [[self._joined(half, each) for each in beam] for half, beam in zip(halfway, found, strict=True)]

    def last_leg(self, job: Job) -> Job:
        return self._onward(job, self._halfway([job])[0])

    def _halfway(self, jobs: Sequence[Job]) -> list[_Halfway]:
        sources = [list(job.source[self.skipped :]) for job in jobs]
        asked = [plain_job(source, 0, self.first) for source in sources]
        for index, (job, own) in enumerate(zip(jobs, asked, strict=True)):
            if job.demands and job.demands.no_repeats:
                asked[index] = own._replace(demands=Demands(own.limit, no_repeats=True))
        settings = self.first.settings.model_copy(update={"n_best": 1, "sample": False})
        found = self.first_search(asked, settings, True)
        return list(map(self._soundest, sources, found))

    def _soundest(self, source: list[int], beam: list[Hypothesis]) -> _Halfway:
        vocabulary = self.first.vocabulary
        given = vocabulary.source.decode(source)
        beam = beam if " " in given else beam[:1]  # a lone word may be the same in both languages
        legs = [doubts.leg(given, source, each, self.first) for each in beam]
        leg, hypothesis = min(zip(legs, beam, strict=True), key=lambda pair: pair[0].faults)
        written = zip(hypothesis.tokens, vocabulary.target.texts(hypothesis.tokens), strict=True)
        pieces = [UNKNOWN_WORD if token == vocabulary.target.unknown else piece for token, piece in written]
        text = "".join(pieces).strip(" ")
        room = self.second.description.design.longest - len(self.second.direction.source_prefix) - 1
        tokens = [*vocabulary.source.encode(text)[:-1][:room], vocabulary.source.end]
        if hypothesis.attention is None:
            return _Halfway(leg, text, tokens, None)
        # The text may be cut otherwise when it is read: each token stands for the one that wrote its last letter.
        ends = np.array(list(accumulate(map(len, pieces)))) - "".join(pieces).index(text)
        wanted = [end for _, end in vocabulary.source.spans(text)][: len(tokens) - 1]
        writers = np.minimum(ends.searchsorted(wanted), len(pieces) - 1)
        rows = hypothesis.attention[np.pad(writers, (0, len(tokens) - len(writers)), constant_values=-1)]
        own = rows[:, len(self.first.direction.source_prefix) :]
        return _Halfway(leg, text, tokens, np.pad(own, [(0, 0), (self.skipped, 0)]))

    def _onward(self, job: Job, half: _Halfway) -> Job:
        demands = job.demands
        if demands and half.attention is not None:
            phrases = [each._replace(source=self._counterpart(each.source, half.attention)) for each in demands.phrases]
            demands = demands._replace(phrases=phrases)
        steering = {name: getattr(job, name) for name in ("limit", "seed", "prefix", "guide", "guide_rewards")}
        return plain_job(half.tokens, 0, self.second)._replace(demands=demands, **steering)

    def _counterpart(self, source: range, attention: np.ndarray) -> range:
        """The second leg's tokens that were written for some of the source's."""
        weights = attention[:, source.start : source.stop].sum(1)
        chosen = np.flatnonzero(weights >= weights.max() / 2) + len(self.second.direction.source_prefix)
        return range(int(chosen[0]), int(chosen[-1]) + 1)

    def _joined(self, half: _Halfway, last: Hypothesis) -> Relayed:
        attention = None
        if last.attention is not None and half.attention is not None:
            on_words = last.attention[:, len(self.second.direction.source_prefix) :] + 1e-9
            on_words[:, -1] = 1e-9  # the end token soaks up attention that is about no word
            attention = on_words / on_words.sum(1, keepdims=True) @ half.attention
        legs = half.leg, doubts.leg(half.text, half.tokens, last, self.second)
        score, ended = half.leg.score + last.score, half.leg.ended and last.ended
        return Relayed(last.tokens, last.log_probabilities, score, ended, attention, half.text, legs)
