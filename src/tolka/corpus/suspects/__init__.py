"""Finding the pairs of a corpus that a person should look at. The corpus itself shows what is usual in it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from tolka.corpus.reading import Pair
from tolka.corpus.suspects.languages import language_doubts
from tolka.corpus.suspects.marks import copy_doubt, filler_doubt, mojibake_doubt, number_doubts
from tolka.corpus.suspects.meaning import Scorer, meaning_doubts
from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Stems

__all__ = ["Suspect", "find_suspects"]

TOGETHER = 30_000  # pairs that are judged by one another
LEAST_DOUBT = 0.07
PLAIN = 0.5  # a doubt from which on a reason is taken for a fact


class Suspect(NamedTuple):
    pair: Pair
    reason: str
    doubt: float  # from 0 to 1


def find_suspects(pairs: Iterable[Pair], scorer: Scorer | None = None) -> list[Suspect]:
    """The doubtful pairs, worst first. `scorer` gives a model's log-probability for each pair."""
    found = [suspect for group in _groups(pairs) for suspect in _judge(group, scorer)]
    return sorted(found, key=lambda suspect: -suspect.doubt)


def _groups(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """The pairs with two sides, in groups of which none is left too small to learn from."""
    whole = (pair for pair in pairs if pair.source and pair.target)
    group = list(islice(whole, TOGETHER))
    while len(following := list(islice(whole, TOGETHER))) > TOGETHER // 2:
        yield group
        group = following
    if group:
        yield group + following


def _judge(pairs: Sequence[Pair], scorer: Scorer | None) -> Iterator[Suspect]:
    texts = list(dict.fromkeys(pair[:2] for pair in pairs))  # a pair's copy must not vouch for it
    sources, targets = zip(*texts, strict=True)
    swapped, foreign = language_doubts(sources, targets)
    # One fault often looks like the later ones too, so the first that is plain gives the reason.
    doubts = {
        "copied source": np.array([copy_doubt(*pair) for pair in texts]),
        "missing text": np.array([filler_doubt(*pair) for pair in texts]),
        "mojibake": np.array([mojibake_doubt(*pair) for pair in texts]),
        "swapped sides": swapped,
        "wrong language": foreign,
    }
    sound = np.flatnonzero(np.max(list(doubts.values()), axis=0) < PLAIN)
    stems = Stems()
    words = stems.numbered(sources), stems.numbered(targets)
    table = WordTable(*words, (words[0].joined(sound, sound + 1), words[1].joined(sound, sound + 1)), len(stems))
    doubts["not a translation"] = meaning_doubts(texts, words, table, sound, scorer)
    doubts["numbers differ"] = number_doubts(texts, stems, table)

    each, reasons = np.array(list(doubts.values())), list(doubts)
    total, first = 1 - np.prod(1 - each, axis=0), np.minimum(each, PLAIN).argmax(axis=0)
    verdicts = {
        texts[index]: (reasons[first[index]], float(total[index])) for index in np.flatnonzero(total >= LEAST_DOUBT)
    }
    return (Suspect(pair, *verdicts[pair[:2]]) for pair in pairs if pair[:2] in verdicts)
