"""Dropping the pairs that would harm training. A pair is kept whole or dropped whole, and never edited."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from tolka.corpus.reading import FilePair, Pair, RaggedRow, normalise
from tolka.errors import TolkaError

SAMPLE = 2000  # the pairs at the start of each file that show what is usual in it
LONG = 2500  # characters; a side may be this long, or eight times the usual length if that is more
LONGEST = 20_000  # characters, whatever is usual
UNEQUAL = 4.0  # how many times the usual ratio of lengths a pair may reach, at the least
SLACK = 10  # added to both lengths, because the ratio of two short phrases says nothing
EXAMPLES = 5
BUCKETS = 1 << 20


class Limits(NamedTuple):
    longest: float
    lowest_ratio: float
    highest_ratio: float

    @classmethod
    def usual_in(cls, pairs: Sequence[Pair]) -> "Limits":
        """Limits around the sample's own lengths, so that no script or task is held to those of another."""
        lengths = [(len(pair.source), len(pair.target)) for pair in pairs if pair.source and pair.target] or [(1, 1)]
        ratios = [math.log((source + SLACK) / (target + SLACK)) for source, target in lengths]
        centre = median(ratios)
        reach = max(math.log(UNEQUAL), 9 * median(abs(ratio - centre) for ratio in ratios))  # six standard deviations
        longest = min(max(LONG, 8 * median(map(max, lengths))), LONGEST)
        return cls(longest, math.exp(centre - reach), math.exp(centre + reach))


class Cleaner:
    def __init__(self, held_out: Iterable[str] = ()) -> None:
        """`held_out` holds the source sentences of the validation set."""
        self.held_out = frozenset(each for source in held_out for each in (source, normalise(source)))
        self.kept = 0
        self.dropped: Counter[str] = Counter()  # by reason
        self._examples: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)

    def clean(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """The usable pairs, in order. Each call starts its counts afresh."""
        self.kept = 0
        self.dropped.clear()
        self._examples.clear()
        # A set of 64-bit hashes packed into byte strings: a seventh of the memory that a `set` takes.
        seen = [b""] * BUCKETS
        held_out = self.held_out
        for _, pairs_of_file in groupby(pairs, attrgetter("file")):
            sample = list(islice(pairs_of_file, SAMPLE))
            longest, lowest_ratio, highest_ratio = Limits.usual_in(sample)
            for pair in chain(sample, pairs_of_file):
                source, target, file, line = pair
                source_length, target_length = len(source), len(target)
                ratio = (source_length + SLACK) / (target_length + SLACK)
                if not source or not target:
                    reason = "with more cells than the other rows" if type(pair) is RaggedRow else "with a blank side"
                elif source_length > longest or target_length > longest:
                    reason = "over-long"
                elif not lowest_ratio <= ratio <= highest_ratio and _unequal_in_bytes(pair):
                    reason = "wildly unequal in length"
                elif source in held_out:
                    reason = "also in the validation set"
                else:
                    digest = hash((source, target))
                    key, bucket = digest.to_bytes(8, signed=True), digest % BUCKETS
                    if key not in seen[bucket]:
                        seen[bucket] += key
                        self.kept += 1
                        yield pair
                        continue
                    reason = "duplicate"
                self.dropped[reason] += 1
                if self.dropped[reason] <= EXAMPLES:
                    self._examples[reason].append((file, line))
        if not self.kept:
            reasons = "; ".join(self._reasons()) or "there are no rows"
            raise TolkaError(f"The corpus has no usable pair: {reasons}. Check that both sides hold text.")

    def report(self) -> list[str]:
        """What the last pass kept and dropped, with the first lines dropped for each reason."""
        total = self.kept + self.dropped.total()
        return [f"Kept {self.kept:,} of {total:,} pairs", *(f"Dropped {reason}" for reason in self._reasons())]

    def _reasons(self) -> Iterator[str]:
        for reason, count in self.dropped.most_common():
            places = []
            for file, examples in groupby(self._examples[reason], lambda example: example[0]):
                lines = list(dict.fromkeys(str(line) for _, line in examples))
                places.append(f"{file}, line{'s' * (len(lines) > 1)} {', '.join(lines)}")
            yield f"{count:,} {reason} ({'; '.join(places)}{', ...' * (count > EXAMPLES)})"


def _unequal_in_bytes(pair: Pair) -> bool:
    """A second opinion. A Chinese or Japanese character says as much as three letters, and takes three bytes."""
    shorter, longer = sorted(len(side.encode(errors="replace")) + SLACK for side in pair[:2])
    return longer > UNEQUAL * shorter and type(pair) is not FilePair
