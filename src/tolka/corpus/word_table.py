"""Which words translate which, learnt from the very text that is being judged.

A pair must not vouch for itself, so each entry leaves out the pair that speaks for it most.
"""

from typing import NamedTuple

import numpy as np

from tolka.corpus.words import Sentences, ranges

MOST_LINKS = 4_000_000  # pairings of a source word with a target word that one table is learnt from
LONGEST = 150  # words in a sentence that teaches anything
ITERATIONS = 3
UNEXPLAINED = 0.02  # the weight of "no word" as a word's counterpart
DIAGONAL = 3.0  # how strongly a word is expected at the same relative place as its counterpart
SMOOTHING = 0.5  # occurrences
WEAKEST = 0.04  # the least share of one of its words' occurrences that an entry explains
SURPRISE = 3.0  # nats; words that meet less remarkably often than that may meet by chance
SPELLING = 0.8  # the share of its occurrences in which a word that both sides spell alike is taken to be translated so
SUREST = 0.9  # no word is always translated


class Entries(NamedTuple):
    """Pairs of words, with the number of times that one translates the other in the whole text."""

    source: np.ndarray
    target: np.ndarray
    times: np.ndarray


class Lookup:
    """The table in one direction: how much likelier a word of the given side makes each word of the other."""

    def __init__(self, entries: Entries, given_counts: np.ndarray, other_counts: np.ndarray) -> None:
        order = np.argsort(entries.source, kind="stable")
        given, self._others, count = (column[order] for column in entries)
        self._bounds = np.searchsorted(given, np.arange(len(given_counts) + 1))
        explained = np.bincount(self._others, count, len(other_counts)) / np.maximum(other_counts, 1)
        share = count / other_counts[self._others] / np.maximum(explained / SUREST, 1)[self._others]
        self._lifts = share * given_counts.sum() / given_counts[given]
        self._unexplained = (1 - np.minimum(explained, SUREST)).astype(np.float32)

    def evidence(self, given: Sentences, other: Sentences, longest_run: int = 1) -> np.ndarray:
        """[run length - 1, end of the run of given sentences, other sentence]: a log-likelihood ratio.

        It compares the other sentence's words as a translation of the run (IBM model 1) with chance.
        """
        if not len(other.words):
            return np.zeros((longest_run, len(given) + 1, len(other)), np.float32)
        distinct, places = np.unique(other.words, return_inverse=True)
        sizes = self._bounds[given.words + 1] - self._bounds[given.words]
        entries = ranges(self._bounds[given.words], sizes)
        columns = np.searchsorted(distinct, self._others[entries]) % len(distinct)
        lifts = self._lifts[entries] * (distinct[columns] == self._others[entries])
        cells = (np.repeat(given.owners, sizes) + 1) * len(distinct) + columns
        totals = np.bincount(cells, lifts, (len(given) + 1) * len(distinct)).reshape(-1, len(distinct)).cumsum(0)

        starts = np.maximum(np.arange(len(given) + 1) - np.arange(1, longest_run + 1)[:, None], 0)  # [run, end]
        words = np.maximum(given.bounds - given.bounds[starts], 1)
        lift = ((totals - totals[starts]) / words[..., None]).astype(np.float32)  # [run, end, distinct word]
        each = np.log(self._unexplained[distinct] + lift)
        found = np.zeros((*starts.shape, len(other)), np.float32)
        has_words = other.sizes > 0
        found[..., has_words] = np.add.reduceat(each[..., places], other.bounds[:-1][has_words], axis=-1)
        return found


class WordTable:
    def __init__(self, source: Sentences, target: Sentences, examples: tuple[Sentences, Sentences], size: int) -> None:
        """A table for two texts of `size` distinct words, from shared spellings and from pairs of sentences."""
        self.source_counts, self.target_counts = (np.bincount(side.words, minlength=size) for side in (source, target))
        self.entries = self._with_spellings(self._learnt(*_sample(*examples), size), size)
        self.forward = Lookup(self.entries, self.source_counts, self.target_counts)
        turned = Entries(self.entries.target, self.entries.source, self.entries.times)
        self.backward = Lookup(turned, self.target_counts, self.source_counts)

    def _learnt(self, source: Sentences, target: Sentences, size: int) -> Entries:
        """Expectation maximisation, with a link counted as far as both directions agree on it (Liang et al. 2006)."""
        # A link joins a word of a source with a word of its target, each by its place among all the words.
        fan = target.sizes[source.owners]
        at_source = np.repeat(np.arange(len(source.words), dtype=np.int32), fan)
        at_target = ranges(target.bounds[source.owners], fan).astype(np.int32)
        keys, entry = np.unique(source.words[at_source] * np.int64(size) + target.words[at_target], return_inverse=True)
        sources, targets = np.divmod(keys, size)
        seen_source, seen_target = (np.bincount(side.words, minlength=size) + SMOOTHING for side in (source, target))
        nearness = np.exp(-DIAGONAL * np.abs(_places(source)[at_source] - _places(target)[at_target]))

        def normalised(by_entry: np.ndarray, at: np.ndarray) -> np.ndarray:
            weights = by_entry.astype(np.float32)[entry] * nearness
            return weights / (np.bincount(at, weights) + UNEXPLAINED).astype(np.float32)[at]

        links = nearness / np.repeat(fan, fan).astype(np.float32)
        for _ in range(ITERATIONS):
            count = np.bincount(entry, links, len(keys)) + (sources == targets)
            links = np.sqrt(
                normalised(count / seen_source[sources], at_target)
                * normalised(count / seen_target[targets], at_source)
            )
        count = np.bincount(entry, links, len(keys)) - _largest_share(entry, source.owners[at_source], links, len(keys))
        is_strong = count > WEAKEST * np.minimum(seen_source[sources], seen_target[targets])
        in_text = np.sqrt((self.source_counts / seen_source)[sources] * (self.target_counts / seen_target)[targets])
        met = np.bincount(entry, minlength=len(keys))
        by_chance = (
            seen_source[sources] * seen_target[targets] * len(entry) / max(len(source.words) * len(target.words), 1)
        )
        surprise = met * np.log(met / by_chance) - (met - by_chance)  # the log-likelihood ratio of two Poisson rates
        kept = is_strong & (met > by_chance) & (surprise > SURPRISE) & (in_text > 0)
        return Entries(sources[kept], targets[kept], (count * in_text)[kept])

    def _with_spellings(self, learnt: Entries, size: int) -> Entries:
        """A spelling that is far commoner on one side is likely to be two different words."""
        rarer, commoner = np.sort([self.source_counts, self.target_counts], axis=0)
        same = SPELLING * rarer**2 / np.maximum(commoner, 1)
        is_same = learnt.source == learnt.target
        np.maximum.at(same, learnt.source[is_same], learnt.times[is_same])
        shared = np.flatnonzero(same)
        added = shared, shared, same[shared]
        return Entries(*(np.append(column[~is_same], more) for column, more in zip(learnt, added, strict=True)))


def _sample(source: Sentences, target: Sentences) -> tuple[Sentences, Sentences]:
    """As many of the pairs as the limits allow, from all over the text."""
    usable = np.random.default_rng(0).permutation(np.flatnonzero(np.maximum(source.sizes, target.sizes) <= LONGEST))
    chosen = usable[np.cumsum((source.sizes * target.sizes)[usable]) <= MOST_LINKS]
    return source.joined(chosen, chosen + 1), target.joined(chosen, chosen + 1)


def _places(sentences: Sentences) -> np.ndarray:
    """Each word's place in its sentence, from 0 to 1."""
    before = np.arange(len(sentences.words)) - sentences.bounds[sentences.owners]
    return ((before + 0.5) / sentences.sizes[sentences.owners]).astype(np.float32)


def _largest_share(entry: np.ndarray, pair: np.ndarray, links: np.ndarray, entries: int) -> np.ndarray:
    """For each entry, the most that one pair of sentences adds to its count."""
    strong = links > 0.002  # the others, which are most, add next to nothing
    keys, group = np.unique(pair[strong].astype(np.int64) * entries + entry[strong], return_inverse=True)
    largest = np.zeros(entries)
    np.maximum.at(largest, keys % max(entries, 1), np.bincount(group, links[strong]))
    return largest
