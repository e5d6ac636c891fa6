"""Pairs from unpaired text, which the model translates for itself as it learns (Sennrich et al. 2016)."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka.corpus.store import TokenStore
from tolka.corpus.words import WORD
from tolka.runtime.engine import Engine, Job
from tolka.settings import SearchSettings
from tolka.training.data import Lesson, Stores
from tolka.training.glossing import Glosser
from tolka.training.material import Material
from tolka.training.text import TextPair

log = logging.getLogger(__name__)
SEARCH = SearchSettings(beam=1)
LONGER, SPARE = 1.5, 8  # a translation's most tokens: for each of its source's, and beyond that
FAMILIAR, SAMPLED = 0.75, 5000  # a share of running words; and sentences
PARTS = ("tokens", "lengths")


class Use(NamedTuple):
    lesson: Lesson  # that gets the pairs
    translating: Lesson
    pairs: list[TextPair]  # a sample of the lesson's own
    sentences: list[str]
    lengths: np.ndarray  # of the sentences, in tokens

    @property
    def is_familiar(self) -> bool:
        """Whether the pairs have most of its words. Otherwise a new model could only make noise of it."""
        side = self.translating is not self.lesson
        known, met = _word_counts(pair[side] for pair in self.pairs), _word_counts(self.sentences[:SAMPLED])
        return sum(count for word, count in met.items() if known[word] > 1) >= FAMILIAR * met.total()

    def sample(self, tokens: float, seed: tuple[int, ...]) -> list[str]:
        order = np.random.default_rng(seed).permutation(len(self.sentences))
        return [self.sentences[at] for at in order[: self.lengths[order].cumsum().searchsorted(tokens) + 1]]


def _word_counts(sentences: Iterable[str]) -> Counter[str]:
    return Counter(word for sentence in sentences for word in WORD.findall(sentence.casefold()) if word[0].isalpha())


def possible_uses(material: Material, stores: Stores) -> dict[int, Use]:
    """By the number of the lesson that would get the pairs."""
    uses: dict[int, Use] = {}
    numbers = {text.languages: number for number, text in enumerate(material.every_text)}
    offered = [text.languages for text in material.texts]
    longest = stores.longest_source() if material.unpaired else 0
    for language, sentences, _ in material.unpaired:
        # Text in a language that no direction writes serves as a source, which is called self-training.
        writing = [(direction, direction[::-1]) for direction in offered if direction[1] == language]
        for direction, translating in writing or [(each, each) for each in offered if each[0] == language]:
            if not writing and numbers[direction] in uses:
                continue
            lessons = stores.lessons[numbers[direction]], stores.lessons[numbers[translating]]
            lexicon = lessons[1].tokeniser.vocabulary.source
            lengths = np.array(list(map(len, lexicon.encode_all(sentences, lessons[1].tokeniser.cores))))
            if len(fitting := np.flatnonzero(lengths <= longest)):
                pairs, kept = material.every_text[numbers[direction]].sample, [sentences[at] for at in fitting]
                uses[numbers[direction]] = Use(*lessons, pairs, kept, lengths[fitting])
    return uses


class BackTranslation:
    def __init__(self, uses: dict[int, Use], lessons: int, glosses: bool) -> None:
        """With `glosses`, sources are made word for word until the model has made its own."""
        self._uses = uses
        self._glossers = {
            number: Glosser(use.pairs, use.lesson.tokeniser.vocabulary.target)
            for number, use in uses.items()
            if glosses and use.translating is not use.lesson
        }
        self.made: list[TokenStore | None] = [None] * lessons

    def __bool__(self) -> bool:
        return bool(self._uses)

    def pairs(self, wanted: Sequence[float], epoch: int) -> list[TokenStore | None]:
        """For each lesson, those that the model has made, or else about `wanted` tokens with fresh glosses."""
        pairs = self.made.copy()
        for number, glosser in self._glossers.items():
            if pairs[number] is None:
                use = self._uses[number]
                sentences = use.sample(wanted[number], (epoch, 0))
                pairs[number] = _stored(use, zip(glosser.sources(sentences, epoch), sentences, strict=True), None)
        return pairs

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
            made[number] = _stored(use, _translated(engine, use, use.sample(wanted[number], (round_, 1))), known)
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


def _translated(engine: Engine, use: Use, sentences: list[str]) -> list[TextPair]:
    tokeniser = use.translating.tokeniser
    jobs = [
        Job(source, int(LONGER * len(source)) + SPARE, may_loop=False, opening=tokeniser.opening)
        for source, _ in tokeniser.encode([(sentence, "") for sentence in sentences])
    ]
    found = zip(sentences, (best for best, *_ in engine.search(jobs, SEARCH)), strict=True)
    pairs = [(sentence, tokeniser.vocabulary.target.decode(best.tokens)) for sentence, best in found if best.ended]
    return pairs if use.translating is use.lesson else [(translation, sentence) for sentence, translation in pairs]


def _stored(use: Use, pairs: Iterable[TextPair], known: np.ndarray | None) -> TokenStore | None:
    tokeniser = use.lesson.tokeniser
    encoded = tokeniser.encode([pair for pair in pairs if all(pair)])
    if tokeniser.vocabulary.target.model:  # only a vocabulary of words may write the unknown token
        encoded = [pair for pair in encoded if not tokeniser.unknowns(pair)]
    encoded = [pair for pair in encoded if known is None or known[pair[0] + pair[1]].all()]
    return TokenStore.write(encoded) if encoded else None
