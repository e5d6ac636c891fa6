"""Sentences that share rare words, wherever they are. They show roughly where the way through two texts runs."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from tolka.corpus.aligning.texts import Text
from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Sentences, ranges

MATCHES = 50  # for each sentence of the texts
NEAR = 40  # sentences from an anchor to the next, which bears it out


class Matches(NamedTuple):
    source: np.ndarray  # a sentence's number
    target: np.ndarray
    weight: np.ndarray  # the log-likelihood ratio of the words that the two share


def find_matches(source: Text, target: Text, table: WordTable) -> Matches:
    """By the entries of the table that point to the fewest wrong sentences for each right one."""
    entries = table.entries
    pairings = table.source_counts[entries.source] * table.target_counts[entries.target]
    order = np.argsort(pairings / entries.times, kind="stable")
    chosen = order[np.cumsum(pairings[order]) <= MATCHES * (len(source) + len(target)) / 2]
    rows = _sentences_with(source.words, entries.source[chosen], table.source_counts)
    entry = np.repeat(chosen, table.source_counts[entries.source[chosen]])
    columns = _sentences_with(target.words, entries.target[entry], table.target_counts)
    rows, entry = (np.repeat(each, table.target_counts[entries.target[entry]]) for each in (rows, entry))

    weights = np.log1p(entries.times[entry] / pairings[entry] * min(len(source), len(target)))
    inside = source.documents[rows] == target.documents[columns]
    cells, group = np.unique((rows.astype(np.int64) * len(target) + columns)[inside], return_inverse=True)
    return Matches(cells // len(target), cells % len(target), np.bincount(group, weights[inside]))


def _sentences_with(sentences: Sentences, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The sentence of each occurrence of each of these words."""
    by_word = sentences.owners[np.argsort(sentences.words, kind="stable")]
    return by_word[ranges((np.cumsum(counts) - counts)[words], counts[words])]


def anchors(matches: Matches, most: int) -> np.ndarray:
    """[anchor, 2]: the longest chain of the best matches that runs forward in both texts, without its strays."""
    best = np.argsort(-matches.weight, kind="stable")[:most]
    points = np.stack([matches.source[best], matches.target[best]], axis=1)
    points = points[np.lexsort((-points[:, 1], points[:, 0]))]
    chain = points[_longest_rising(points[:, 1].tolist())]
    steps = np.diff(chain, axis=0)
    is_steady = (steps.max(1) <= NEAR) & (steps.max(1) <= 1.5 * steps.min(1) + 2)
    return chain[1:-1][is_steady[:-1] & is_steady[1:]]


def _longest_rising(values: list[int]) -> list[int]:
    """The places of a longest rising subsequence, by patience sorting."""
    tops: list[int] = []
    piles = []
    for value in values:
        piles.append(pile := bisect_left(tops, value))
        tops[pile : pile + 1] = [value]
    places: list[int] = []
    for place in reversed(range(len(values))):
        if piles[place] == len(tops) - 1 - len(places):
            places.append(place)
    return places[::-1]
