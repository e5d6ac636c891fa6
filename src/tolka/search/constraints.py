"""Choosing under constraints: phrases that a translation must hold, and no repetition.

The beam is shared out among hypotheses by how many required tokens they have (Post and Vilar 2018), and a phrase may
begin only while attention is on its source words (Hasler et al. 2018), so that it lands where it belongs.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from tolka.models.base import Prediction
from tolka.search.beam import Beams, Choice

ATTENDED = 0.5  # of the weight on the most attended source token


class Phrase(NamedTuple):
    tokens: tuple[int, ...]
    source: range  # of source tokens


class Demands(NamedTuple):
    """For one sentence."""

    limit: int  # the tokens, the end included, by which everything must be there
    phrases: Sequence[Phrase] = ()
    no_repeats: bool = False


class Progress(NamedTuple):
    waiting: tuple[int, ...]  # phrases not begun
    rest: tuple[int, ...] = ()  # tokens of the phrase under way
    just_finished: bool = False


class Constrained:
    def __init__(self, demands: Sequence[Demands], end: int, joins_word: np.ndarray) -> None:
        """`joins_word` [V] marks the tokens that would run on into the word before them."""
        self.demands, self.end, self.joins_word = demands, end, joins_word
        self.progress = {(index, b""): Progress(tuple(range(len(each.phrases)))) for index, each in enumerate(demands)}

    def __call__(self, prediction: Prediction, beams: Beams, banned: Tensor) -> Choice:
        scores = prediction.log_probabilities().masked_fill(banned, -np.inf).cpu().numpy()
        attention = None if prediction.attention is None else prediction.attention.float().cpu().numpy()
        chosen, progress = [], {}
        for sentence in np.unique(beams.sentence).tolist():
            demands, places, offers = self.demands[sentence], beams.places[sentence], []
            for row in np.flatnonzero(beams.sentence == sentence).tolist():
                before = self.progress[sentence, beams.tokens[row].tobytes()]
                moves = self._moves(
                    demands,
                    before,
                    beams.tokens[row].tolist(),
                    scores[row],
                    None if attention is None else attention[row],
                    places,
                )
                offers += [
                    (-(beams.total[row] + scores[row, token]), row, token, after) for token, after in moves.items()
                ]
            # The best of each level of progress first, then the second best of each, and so on.
            seen, ranked = Counter[int](), []
            for _, row, token, after in sorted(offers):
                owed = _owed(demands, after)
                ranked.append((seen[owed], owed, row, token, after))
                seen[owed] += 1
            for _, _, row, token, after in sorted(ranked)[:places]:
                chosen.append((row, token))
                progress[sentence, np.append(beams.tokens[row], token).tobytes()] = after
        self.progress = progress
        parent, tokens = np.array(chosen, np.int64).reshape(-1, 2).T.copy()
        return Choice(parent, tokens, scores[parent, tokens])

    def _moves(
        self,
        demands: Demands,
        before: Progress,
        prefix: list[int],
        scores: np.ndarray,
        attention: np.ndarray | None,
        count: int,
    ) -> dict[int, Progress]:
        if before.rest:
            return {before.rest[0]: Progress(before.waiting, before.rest[1:], len(before.rest) == 1)}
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
        moves = {token: Progress(before.waiting) for token in likely if free[token] > -np.inf}
        for index in reversed(before.waiting):
            (first, *rest), source = demands.phrases[index]
            attended = attention is None or attention[source].sum() >= ATTENDED * attention.max()
            if attended or hurried or wants_to_end or first in moves:
                moves[first] = Progress(
                    tuple(other for other in before.waiting if other != index), tuple(rest), not rest
                )
        return moves


def _owed(demands: Demands, progress: Progress) -> int:
    return len(progress.rest) + sum(len(demands.phrases[index].tokens) for index in progress.waiting)
