"""What each epoch is made of: so much of each direction, and of the pairs that the model has made itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tolka.corpus.store import RevisedStore, TokenStore
from tolka.training.back_translation import Use
from tolka.training.copying import Copying
from tolka.training.data import Stores, TokenPair

BALANCE = 0.5  # a direction's share goes with this power of its tokens: 1 is in proportion, and 0 is even
MOST_UNPAIRED = 2.0  # tokens of unpaired text in an epoch, for each paired one


class Stage(NamedTuple):
    """A part of a run that has unpaired text. The model translates that afresh as each but the first begins."""

    begins: float  # the run's progress
    helpers: float  # the weight of a direction that serves only to back-translate


STAGES = [Stage(0.0, 1.0), Stage(0.3, 0.4), Stage(0.6, 0.0)]


class Mixture:
    """Every epoch has about the same number of tokens, and depends on the seed, its number and its stage alone."""

    def __init__(self, stores: Stores, uses: Mapping[int, Use]) -> None:
        """`uses` has the unpaired text of some lessons, by their numbers."""
        self._store, self._lessons = stores.train, stores.lessons
        self._tokens = np.array([stores.train.selected(lesson.rows).lengths.sum(0).max() for lesson in stores.lessons])
        self._is_offered = np.array([lesson.is_offered for lesson in stores.lessons])
        paired = int(self._tokens[self._is_offered].sum())
        self._shares = self._tokens**BALANCE / (self._tokens[self._is_offered] ** BALANCE).sum() * paired
        self._helps = np.array([any(use.translating is lesson for use in uses.values()) for lesson in stores.lessons])
        unpaired = [uses[number].lengths.sum() if number in uses else 0 for number in range(len(stores.lessons))]
        self._made_shares = np.minimum(unpaired, MOST_UNPAIRED * self._shares)
        self.tokens = paired + int(self._made_shares.sum())  # in an epoch, on its longer side
        self._copying: list[Copying | None] = [None] * len(stores.lessons)

    def made_tokens(self, epochs: float) -> list[float]:
        """For each lesson, the tokens of pairs from unpaired text that so many epochs would read."""
        return (epochs * self._made_shares).tolist()

    def teach_copying(self, share: float, seed: int) -> None:
        self._copying = [
            Copying(self._store.selected(lesson.rows), lesson.tokeniser, share, seed) if is_learnt else None
            for lesson, is_learnt in zip(self._lessons, self._is_offered | self._helps, strict=True)
        ]

    def epoch(self, number: int, seed: int, stage: Stage, made: Sequence[TokenStore | None]) -> TokenStore:
        """`made` has each lesson's pairs from unpaired text, if there are any yet."""
        draw = np.random.default_rng((seed, number, 1))
        real = self._shares * np.where(self._is_offered, 1.0, stage.helpers * self._helps)
        generated = self._made_shares * [pairs is not None for pairs in made]
        scale = self.tokens / (real.sum() + generated.sum())
        rows: list[np.ndarray] = []
        revisions: dict[int, TokenPair] = {}
        for index, (lesson, copying, pairs) in enumerate(zip(self._lessons, self._copying, made, strict=True)):
            first = sum(map(len, rows))
            chosen = _passes(len(lesson.rows), scale * real[index] / self._tokens[index], draw)
            rows.append(lesson.rows.start + chosen)
            if copying:
                revisions |= {first + place: pair for place, pair in copying.rewritten(chosen, number).items()}
            if pairs is not None:
                extra = _passes(len(pairs), scale * generated[index] / pairs.lengths.sum(0).max(), draw)
                revisions |= dict(enumerate(map(pairs.pair, extra), first + len(chosen)))
                rows.append(np.zeros_like(extra))
        is_plain = len(rows) == 1 and len(rows[0]) == len(self._store)  # so a large corpus's index is not copied
        store = self._store if is_plain else self._store.selected(np.concatenate(rows))
        return RevisedStore(store, revisions) if revisions else store


def _passes(count: int, passes: float, draw: np.random.Generator) -> np.ndarray:
    """Each of `count` rows so many times. A sample of them stands for the fraction."""
    whole, rest = divmod(round(passes * count), count)
    return np.concatenate([np.tile(np.arange(count), whole), draw.choice(count, rest, replace=False)])
