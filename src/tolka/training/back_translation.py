"""Pairs from unpaired text, which the model translates for itself as it learns (Sennrich et al. 2016)."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka.corpus.store import TokenStore
from tolka.runtime.engine import Engine, Job
from tolka.settings import SearchSettings
from tolka.training.data import Lesson, Stores, TokenPair
from tolka.training.material import Material

log = logging.getLogger(__name__)
SEARCH = SearchSettings(beam=1)
LONGER, SPARE = 1.5, 8  # a translation's most tokens: for each of its source's, and beyond that
PARTS = ("tokens", "lengths")


class Use(NamedTuple):
    lesson: Lesson  # that gets the pairs
    translating: Lesson
    sentences: list[str]
    lengths: np.ndarray  # of the sentences, in tokens


class BackTranslation:
    def __init__(self, material: Material, stores: Stores) -> None:
        self._uses: dict[int, Use] = {}  # by the lesson's number
        numbers = {text.languages: number for number, text in enumerate(material.every_text)}
        offered = [text.languages for text in material.texts]
        longest = stores.longest_source() if material.unpaired else 0
        for language, sentences, _ in material.unpaired:
            # Text in a language that no direction writes serves as a source, which is called self-training.
            writing = [(direction, direction[::-1]) for direction in offered if direction[1] == language]
            for direction, translating in writing or [(each, each) for each in offered if each[0] == language]:
                if not writing and numbers[direction] in self._uses:
                    continue
                lessons = stores.lessons[numbers[direction]], stores.lessons[numbers[translating]]
                tokeniser = lessons[1].tokeniser
                lengths = np.array(list(map(len, tokeniser.vocabulary.source.encode_all(sentences, tokeniser.cores))))
                fitting = np.flatnonzero(lengths <= longest)
                self._uses[numbers[direction]] = Use(*lessons, [sentences[at] for at in fitting], lengths[fitting])
        self.made: list[TokenStore | None] = [None] * len(stores.lessons)

    def __bool__(self) -> bool:
        return bool(self._uses)

    def tokens(self) -> list[int]:
        """Of unpaired text, for each lesson."""
        return [int(use.lengths.sum()) if (use := self._uses.get(number)) else 0 for number in range(len(self.made))]

    def stores(self) -> list[TokenStore]:
        """The unpaired text's own tokens."""
        return [
            TokenStore.write(use.lesson.tokeniser.encode([(sentence, "") for sentence in use.sentences]))
            for use in self._uses.values()
        ]

    def translate(
        self, engine: Engine, wanted: Sequence[float], round_: int, known: np.ndarray | None
    ) -> list[TokenStore | None]:
        """About `wanted` tokens of pairs for each lesson. With `known`, only of the tokens that it marks."""
        began, made = time.monotonic(), self.made.copy()
        for number, use in self._uses.items():
            order = np.random.default_rng(round_).permutation(len(use.sentences))
            order = order[: use.lengths[order].cumsum().searchsorted(wanted[number]) + 1]
            pairs = _translated(engine, use, [use.sentences[at] for at in order])
            pairs = [pair for pair in pairs if known is None or known[pair[0] + pair[1]].all()]
            made[number] = TokenStore.write(pairs) if pairs else None
        count = sum(len(pairs) for pairs in made if pairs)
        log.info(f"Made {count:,} pairs from unpaired text in {time.monotonic() - began:.0f} s")
        return made

    def state(self) -> dict[str, Tensor]:
        return {
            f"made/{number}/{part}": torch.from_numpy(np.array(getattr(pairs, part)))
            for number, pairs in enumerate(self.made)
            for part in (PARTS if pairs else ())
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for number in self._uses:
            if f"made/{number}/tokens" in state:
                self.made[number] = TokenStore(*(state[f"made/{number}/{part}"].numpy().copy() for part in PARTS))


def _translated(engine: Engine, use: Use, sentences: list[str]) -> list[TokenPair]:
    tokeniser = use.translating.tokeniser
    jobs = [
        Job(source, int(LONGER * len(source)) + SPARE, may_loop=False, opening=tokeniser.opening)
        for source, _ in tokeniser.encode([(sentence, "") for sentence in sentences])
    ]
    found = zip(sentences, (best for best, *_ in engine.search(jobs, SEARCH)), strict=True)
    pairs = [(sentence, tokeniser.vocabulary.target.decode(best.tokens)) for sentence, best in found if best.ended]
    pairs = [(sentence, translation) for sentence, translation in pairs if translation]
    if use.translating is not use.lesson:
        pairs = [(translation, sentence) for sentence, translation in pairs]
    return use.lesson.tokeniser.encode(pairs)
