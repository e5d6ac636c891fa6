"""Choosing with a guide: a translation of a similar sentence, whose wording is favoured.

A token earns a reward for continuing an n-gram of the guide (Zhang et al. 2018). The reward only lowers its cost,
so a total still never rises, and a token that the model finds absurd stays out.
"""

from collections.abc import Sequence

import numpy as np

from tolka.search.beams import Beams
from tolka.search.model import Prediction

REWARDS = (0.5, 1.5, 2.5, 3.0)  # nats, by how many tokens before it agree with the guide too
CONTINUATIONS = 4  # of the guide, that are weighed for each hypothesis beside the model's own best tokens
MORE_OFFERS = 8  # of those, since any may be a word of the guide


def _rewards(guide: Sequence[int], written: list[int]) -> dict[int, float]:
    """For each token of the guide that has not been used up. The start of a sentence counts as a full context."""
    rewards: dict[int, float] = {}
    for place, token in enumerate(guide):
        agreeing = 0
        while agreeing < min(place, len(written), len(REWARDS) - 1):
            if guide[place - 1 - agreeing] != written[-1 - agreeing]:
                break
            agreeing += 1
        if agreeing == place == len(written):
            agreeing = len(REWARDS) - 1
        if written.count(token) < guide.count(token):
            rewards[token] = max(rewards.get(token, 0.0), REWARDS[agreeing])
    return rewards


def guided(prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
    rows = zip(beams.sentence.tolist(), beams.tokens.tolist(), strict=True)
    rewards = [_rewards(beams.jobs[sentence].guide, written) for sentence, written in rows]
    ranked = [sorted(each, key=each.__getitem__, reverse=True) + [beams.end] * CONTINUATIONS for each in rewards]
    wanted = np.array([tokens[:CONTINUATIONS] for tokens in ranked])
    offers = prediction.best(min(beams.offers + MORE_OFFERS, len(banned)), banned, wanted)
    values, tokens = np.hstack([offers.log_probabilities, offers.of_wanted]), np.hstack([offers.tokens, wanted])

    gains, best = np.full((len(rewards), beams.offers), -np.inf), np.zeros((len(rewards), beams.offers), np.int64)
    costs: list[dict[int, float]] = []
    for row, reward in enumerate(rewards):
        pairs = zip(tokens[row].tolist(), values[row].tolist(), strict=True)
        costs.append({token: value for token, value in pairs if value > -np.inf and not banned[token]})
        gain = {token: min(value + reward.get(token, 0.0), value / 10) for token, value in costs[row].items()}
        for place, token in enumerate(sorted(gain, key=gain.__getitem__, reverse=True)[: beams.offers]):
            gains[row, place], best[row, place] = gain[token], token
    beams.choose_best(gains, best)
    parents, chosen, log_probabilities = beams.choice
    log_probabilities[:] = [costs[row][token] for row, token in zip(parents.tolist(), chosen.tolist(), strict=True)]
