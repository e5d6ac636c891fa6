"""Sources for unpaired text, word for word, from what the pairs show of which words translate which."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
import regex

from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Sentences
from tolka.text.cutters import split_words
from tolka.text.scripts import UNSPACED
from tolka.text.vocabulary import Lexicon
from tolka.training.text import TextPair

GRAMMAR = 40  # the commonest source words, which may stand for nothing in the target
LEANING = 2  # toward a gloss and away from such a word, since the table leaves much unexplained that is not idle
SHIFT = 2.5  # places that a word may move, so that the order is not given away
LOANWORD, ALIKE = 4, 3  # its fewest letters; and how many times commoner it may be on one side
_WORD_PART = regex.compile(r"[\p{L}\p{M}\p{N}]")
_NEEDS_SPACE = regex.compile(rf"(?!{UNSPACED})[\p{{L}}\p{{N}}]")


class Glosser:
    """It goes by the target's subwords, since a language with much inflection keeps making new words."""

    def __init__(self, pairs: Sequence[TextPair], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        sources = [split_words(_uncapitalised(source)) for source, _ in pairs]
        targets = [tokens[:-1] for tokens in lexicon.encode_all([target for _, target in pairs])]
        self._source_words = Counter(word for source in sources for word in source)
        self._target_words = Counter(word for _, target in pairs for word in split_words(target))
        words, first = [word for word, _ in self._source_words.most_common()], len(lexicon.pieces)
        numbers, size = {word: number for number, word in enumerate(words, first)}, first + len(words)
        sides = _numbered([[numbers[word] for word in source] for source in sources]), _numbered(targets)
        table = WordTable(*sides, sides, size)

        entries = table.entries
        self._glosses: dict[int, tuple[list[str], list[float]]] = defaultdict(lambda: ([], []))
        for word, token, times in zip(*(column.tolist() for column in entries), strict=True):
            self._glosses[token][0].append(words[word - first])
            self._glosses[token][1].append(times**2)
        explained = np.bincount(entries.target, entries.times, size) / np.maximum(table.target_counts, 1)
        self._chances = (LEANING * explained).tolist()
        idle = (table.source_counts - np.bincount(entries.source, entries.times, size))[first : first + GRAMMAR]
        idle = idle.clip(0) * [bool(_WORD_PART.search(word)) for word in words[:GRAMMAR]]
        self._grammar, self._grammar_weights = words[:GRAMMAR], idle.cumsum().tolist()
        self._grammar_chance = idle.sum() / len(sides[1].words) / LEANING

    def sources(self, sentences: Sequence[str], seed: int) -> list[str]:
        draw = random.Random(seed)
        return [self._source(tokens[:-1], draw) for tokens in self._lexicon.encode_all(sentences)]

    def _source(self, tokens: list[int], draw: random.Random) -> str:
        texts = self._lexicon.texts(tokens)
        joins = [bool(_WORD_PART.match(text) and _WORD_PART.match(before[-1:])) for before, text in pairwise(texts)]
        bounds = [0, *(at for at, is_joined in enumerate(joins, 1) if not is_joined), len(tokens)]
        placed: list[tuple[float, str]] = []
        for place, (start, end) in enumerate(pairwise(bounds)):
            word = "".join(texts[start:end])
            if _WORD_PART.search(word):
                found = [word] if self._is_borrowed(word, place) else self._glossed(tokens[start:end], draw)
                found, shift = list(filter(_WORD_PART.search, found)), draw.random()
            else:
                found = [word] if word in self._source_words else self._glossed(tokens[start:end], draw)
                shift = 1.0 if end == len(tokens) else 0.5
            placed += [(place + SHIFT * shift, each) for each in found]
        placed.sort(key=lambda each: each[0])
        source = "".join(" " + word if _NEEDS_SPACE.match(word) else word for _, word in placed).strip()
        return source[:1].upper() + source[1:]

    def _glossed(self, tokens: list[int], draw: random.Random) -> list[str]:
        idle = sum(draw.random() < self._grammar_chance for _ in tokens)
        found = draw.choices(self._grammar, cum_weights=self._grammar_weights, k=idle) if idle else []
        for token in tokens:
            if draw.random() < self._chances[token]:
                found += draw.choices(*self._glosses[token])
        return list(dict.fromkeys(found))

    def _is_borrowed(self, word: str, place: int) -> bool:
        """A name, a number or a loanword, which both languages write alike."""
        here, there, is_long = self._target_words[word], self._source_words[word], len(word.strip()) >= LOANWORD
        if here:
            return is_long and max(here, there) <= ALIKE * min(here, there)
        return bool(there and is_long) or word[-1].isdigit() or bool(place and word.istitle())


def _uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def _numbered(sentences: Sequence[Sequence[int]]) -> Sentences:
    words = np.fromiter(chain.from_iterable(sentences), np.int32)
    return Sentences(words, np.cumsum([0, *map(len, sentences)]))
