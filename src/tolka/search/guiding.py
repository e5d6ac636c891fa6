"""Choosing with a guide: a person's translation of a similar sentence, whose wording is favoured.

A token earns a reward for continuing an n-gram of the guide (Zhang et al. 2018). How much is learnt from the model's
own view of the guide. What it finds unlikely even for the guide's own source is the translator's wording, so that
cost is refunded. What it finds less likely for the new source than for the old translates a word that has changed,
and earns little. The rewarded probabilities are normalised again, and are the ones that a hypothesis reports.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tolka.search.beams import Beams, Job
from tolka.search.model import Prediction

# Both by how many tokens before it agree with the guide too.
BONUSES = np.array([1.0, 2.0, 2.5, 3.0])  # nats
REFUNDS = np.array([0.5, 0.8, 1.0, 1.0])  # shares of the cost
DISTRUST = 5.0  # nats that the new source takes from a token, at which its reward has fallen to 1/e
SIMILARITIES, STRENGTHS = (0.5, 0.7), (0.5, 1.0)  # of the rewards; linear in between
CONTINUATIONS = 6  # of the guide, that are weighed for each hypothesis beside the model's own best tokens
MORE_OFFERS = 8  # of those, since any may be a word of the guide


def guide_rewards(similarity: float, for_old: Sequence[float], for_new: Sequence[float]) -> list[list[float]]:
    """[tokens, agreeing tokens before each], from the guide's log-probabilities for its own source and the new."""
    old, new = np.array(for_old)[:, None], np.array(for_new)[:, None]
    trust = np.exp(-((np.maximum(old - new, 0) / DISTRUST) ** 2))
    return (np.interp(similarity, SIMILARITIES, STRENGTHS) * trust * (BONUSES - REFUNDS * old)).tolist()


class _Guide:
    def __init__(self, job: Job) -> None:
        self._tokens, self._rewards = job.guide, job.guide_rewards
        self._places: dict[int, list[int]] = defaultdict(list)
        for place, token in enumerate(job.guide):
            self._places[token].append(place)

    def rewards(self, written: list[int]) -> dict[int, float]:
        """For each token of the guide that has not been used up."""
        used = Counter(written)
        return {
            token: max(self._rewards[place][self._agreeing(place, written)] for place in places)
            for token, places in self._places.items()
            if used[token] < len(places)
        }

    def _agreeing(self, place: int, written: list[int]) -> int:
        """The start of a sentence counts as a full context."""
        count, most = 0, len(BONUSES) - 1
        while count < min(place, len(written), most) and self._tokens[place - 1 - count] == written[-1 - count]:
            count += 1
        return most if count == place == len(written) else count


class Guided:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._guides = list(map(_Guide, jobs))

    def __call__(self, prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
        rows = zip(beams.sentence.tolist(), beams.tokens.tolist(), strict=True)
        rewards = [self._guides[sentence].rewards(written) for sentence, written in rows]
        ranked = [sorted(each, key=each.__getitem__, reverse=True) + [beams.end] * CONTINUATIONS for each in rewards]
        wanted = np.array([tokens[:CONTINUATIONS] for tokens in ranked])
        offers = prediction.best(min(beams.offers + MORE_OFFERS, len(banned)), banned, wanted)
        values, tokens = np.hstack([offers.log_probabilities, offers.of_wanted]), np.hstack([offers.tokens, wanted])
        values[banned[tokens]] = -np.inf

        gains, best = np.full((len(rewards), beams.offers), -np.inf), np.zeros((len(rewards), beams.offers), np.int64)
        for row, reward in enumerate(rewards):
            pairs = zip(tokens[row].tolist(), values[row].tolist(), strict=True)
            gain = _rewarded({token: value for token, value in pairs if value > -np.inf}, reward)
            chosen = sorted(gain, key=gain.__getitem__, reverse=True)[: beams.offers]
            gains[row, : len(chosen)], best[row, : len(chosen)] = [gain[token] for token in chosen], chosen
        beams.choose_best(gains, best)


def _rewarded(log_probabilities: dict[int, float], rewards: dict[int, float]) -> dict[int, float]:
    """The tokens that were not offered keep their share of the total."""
    raised = {token: value + rewards.get(token, 0.0) for token, value in log_probabilities.items()}
    rest = max(1 - sum(map(math.exp, log_probabilities.values())), 1e-12)
    total = math.log(rest + sum(map(math.exp, raised.values())))
    return {token: value - total for token, value in raised.items()}
