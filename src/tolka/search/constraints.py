"""Choosing under constraints: phrases that a translation must hold, and no repetition.

The beam is shared out among hypotheses by how many required tokens they have (Post and Vilar 2018), and a phrase may
begin only while attention is on its source words (Hasler et al. 2018), so that it lands where it belongs.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tolka.search.beams import Beams, Demands, Phrase
from tolka.search.model import Prediction

__all__ = ["Constrained", "Demands", "Phrase"]
ATTENDED = 0.5  # of the weight on the most attended source token


class Debt(NamedTuple):
    waiting: tuple[int, ...]  # phrases not begun
    rest: tuple[int, ...] = ()  # tokens of the phrase under way
    just_finished: bool = False


class Constrained:
    def __init__(self, joins_word: np.ndarray) -> None:
        """`joins_word` [V] marks the tokens that would run on into the word before them."""
        self.joins_word = joins_word
        self.debts: dict[tuple[int, tuple[int, ...]], Debt] = {}

    def __call__(self, prediction: Prediction, beams: Beams, banned: np.ndarray) -> None:
        scores, attention = prediction.log_probabilities(), prediction.attention
        scores[:, np.flatnonzero(banned)] = -np.inf
        self.end, sentences, totals, prefixes = beams.end, beams.sentence, beams.total, beams.tokens.tolist()
        chosen, debts = [], {}
        for sentence in np.unique(sentences).tolist():
            demands, places, offers = beams.jobs[sentence].demands, beams.places[sentence], []
            assert demands
            for row in np.flatnonzero(sentences == sentence).tolist():
                before = self.debts.get((sentence, tuple(prefixes[row]))) or _after_prefix(demands, prefixes[row])
                weights = attention[row] if attention.size else None
                moves = self._moves(demands, before, prefixes[row], scores[row], weights, places)
                offers += [(-(totals[row] + scores[row, token]), row, token, after) for token, after in moves.items()]
            # The best of each level of progress first, then the second best of each, and so on.
            seen, ranked = Counter[int](), []
            for _, row, token, after in sorted(offers):
                owed = _owed(demands, after)
                ranked.append((seen[owed], owed, row, token, after))
                seen[owed] += 1
            for _, _, row, token, after in sorted(ranked)[:places]:
                chosen.append((row, token))
                debts[sentence, (*prefixes[row], token)] = after
        self.debts = debts
        parent, tokens = np.array(chosen, np.int64).reshape(-1, 2).T.copy()
        beams.choose(parent, tokens, scores[parent, tokens])

    def _moves(
        self,
        demands: Demands,
        before: Debt,
        prefix: list[int],
        scores: np.ndarray,
        attention: np.ndarray | None,
        count: int,
    ) -> dict[int, Debt]:
        if before.rest:
            return {before.rest[0]: Debt(before.waiting, before.rest[1:], len(before.rest) == 1)}
        hurried = len(prefix) + _owed(demands, before) + 1 >= demands.limit
        if hurried and not before.waiting:
            return {self.end: before}
        free, wants_to_end = scores.copy(), scores.argmax() == self.end
        if before.waiting:
            free[self.end] = -np.inf
        if before.just_finished:
            free[self.joins_word] = -np.inf
        if demands.no_repeats:  # no token three times running, and no three tokens in the same order twice
            free[[prefix[i + 2] for i in range(len(prefix) - 2) if prefix[i : i + 2] == prefix[-2:]]] = -np.inf
            free[prefix[-1:] if prefix[-1:] == prefix[-2:-1] else []] = -np.inf
        likely = (
            []
            if hurried or (wants_to_end and before.waiting)
            else np.argpartition(-free, min(count, len(free) - 1))[:count].tolist()
        )
        moves = {token: Debt(before.waiting) for token in likely if free[token] > -np.inf}
        for index in reversed(before.waiting):
            (first, *rest), source = demands.phrases[index]
            attended = attention is None or attention[source].sum() >= ATTENDED * attention.max()
            if attended or hurried or wants_to_end or first in moves:
                moves[first] = Debt(tuple(other for other in before.waiting if other != index), tuple(rest), not rest)
        return moves


def _after_prefix(demands: Demands, prefix: list[int]) -> Debt:
    """A phrase that the prefix holds is not owed any more."""
    waiting, text = [], "".join(map(chr, prefix))
    for index, phrase in enumerate(demands.phrases):
        before, found, after = text.partition("".join(map(chr, phrase.tokens)))
        if found:
            text = f"{before}\U0010ffff{after}"
        else:
            waiting.append(index)
    return Debt(tuple(waiting))


def _owed(demands: Demands, debt: Debt) -> int:
    return len(debt.rest) + sum(len(demands.phrases[index].tokens) for index in debt.waiting)
