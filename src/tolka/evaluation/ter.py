"""sacreBLEU's TER, with the same scores, in time that grows in step with a line's length."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import TER, lib_ter

# The limits of sacreBLEU's search, which are part of the metric.
BEAM = 25  # cells on each side of the diagonal
LONGEST_SHIFT, FARTHEST_SHIFT = 10, 50  # words
MOST_SHIFTS_TRIED = 1000
UNREACHED = 1 << 30

Words = list[Any]  # numbered, so that they compare quickly


class QuickTER(TER):
    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[float]:
        references = ref_kwargs["ref_words"]
        edits = min(_edits(hypothesis.split(), reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]


class Shift(NamedTuple):
    start: int
    length: int
    destination: int

    def applied(self, words: Words) -> Words:
        return lib_ter._perform_shift(words, *self)


class Distances:
    """The edit distances between prefixes of `words` and of `wanted`, within the beam."""

    def __init__(self, words: Words, wanted: Words) -> None:
        self.words, self.wanted = words, wanted
        self._rows = [(0, list(range(len(wanted) + 1)))]  # each row's first column, and its costs from there
        slope = len(wanted) / len(words) if words else 1.0
        beam = math.ceil(slope / 2 + BEAM) if slope / 2 > BEAM else BEAM
        unmatched_first = [None, *wanted]
        for row, word in enumerate(words, 1):
            diagonal = math.floor(row * slope)
            start = max(0, diagonal - beam)
            end = len(wanted) + 1 if row == len(words) else min(len(wanted) + 1, diagonal + beam)
            first, costs = self._rows[-1]
            above = [UNREACHED, *costs][start - first :] + [UNREACHED] * (end - start + 1)
            cost, costs = UNREACHED, []
            for corner, up, other in zip(above, above[1:], unmatched_first[start:end], strict=False):
                cost = (up if up < cost else cost) + 1
                if (substituted := corner + (word != other)) < cost:
                    cost = substituted
                costs.append(cost)
            self._rows.append((start, costs))
        self.total = self._at(len(words), len(wanted))

    def _at(self, row: int, column: int) -> int:
        first, costs = self._rows[row]
        return costs[column - first] if 0 <= column - first < len(costs) else UNREACHED

    def trace(self) -> str:
        """What turns `wanted` into `words`, in sacreBLEU's letters. Ties are settled as in Tercom."""
        row, column, operations = len(self.words), len(self.wanted), []
        while row or column:
            cost = self._at(row, column)
            differ = row and column and self.words[row - 1] != self.wanted[column - 1]
            if row and column and cost == self._at(row - 1, column - 1) + differ:
                row, column, operation = row - 1, column - 1, "s" if differ else " "
            elif row and cost == self._at(row - 1, column) + 1:
                row, operation = row - 1, "i"
            else:
                column, operation = column - 1, "d"
            operations.append(operation)
        return "".join(reversed(operations))


def _edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    """Shift phrases for as long as that shortens the edit distance; the shifts and that distance are the edits."""
    ids = {word: number for number, word in enumerate(reference)}
    current = Distances([ids.get(word, -2) for word in hypothesis], [ids[word] for word in reference])
    made, allowed = 0, MOST_SHIFTS_TRIED
    while True:
        shifts = list(islice(_shifts(current), allowed))
        allowed -= len(shifts)
        if not allowed or not (better := _best_shifted(current, shifts)):
            return made + current.total
        made, current = made + 1, better


def _shifts(current: Distances) -> Iterator[Shift]:
    """Each move of a misplaced phrase to where the reference has it."""
    words, wanted = current.words, current.wanted
    aligned, wanted_errors, errors = lib_ter.trace_to_alignment(current.trace())
    aligned[-1] = -1
    places: dict[int, list[int]] = {}
    for place, word in enumerate(wanted):
        places.setdefault(word, []).append(place)
    for start, word in enumerate(words):
        found = places.get(word, [])
        for place in found[bisect_left(found, start - FARTHEST_SHIFT) : bisect_right(found, start + FARTHEST_SHIFT)]:
            for length in range(1, min(LONGEST_SHIFT, len(words) - start, len(wanted) - place) + 1):
                if words[start + length - 1] != wanted[place + length - 1]:
                    break
                is_wrong = any(errors[start : start + length]) and any(wanted_errors[place : place + length])
                if is_wrong and not start <= aligned[place] < start + length:
                    destinations = dict.fromkeys(aligned[each] + 1 for each in range(place - 1, place + length))
                    yield from (Shift(start, length, destination) for destination in destinations)


def _best_shifted(current: Distances, shifts: list[Shift]) -> Distances | None:
    """The result of the shift that gains most: then the longest, the earliest, and the one to the earliest place.

    The distance without a beam is quick to find and never larger, so few shifts need the slow one.
    """

    def rank(distance: int, shift: Shift) -> tuple[int, ...]:
        return distance, -shift.length, shift.start, shift.destination

    bounds = {
        shift: Levenshtein.distance(shift.applied(current.words), current.wanted, score_cutoff=current.total)
        for shift in set(shifts)
    }
    best: Distances | None = None
    to_beat: tuple[int, ...] = (current.total,)
    for bound, shift in sorted((rank(distance, shift), shift) for shift, distance in bounds.items()):
        if bound >= to_beat:
            break
        shifted = Distances(shift.applied(current.words), current.wanted)
        if rank(shifted.total, shift) < to_beat:
            best, to_beat = shifted, rank(shifted.total, shift)
    return best
