"""sacreBLEU's TER with its inner loop, the edit distance, compiled. The scores are the same."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import TER, lib_ter

from tolka.backends.cpu.compiling import kernel

BEAM = 25  # sacreBLEU fills only this many cells on each side of the diagonal
UNREACHED = 1 << 30
MATCH, SUBSTITUTE, DELETE, INSERT = b" sdi"  # sacreBLEU's letters for the operations


class CompiledTER(TER):
    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[float]:
        references = ref_kwargs["ref_words"]
        edits = min(_edits(hypothesis.split(), reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]


def _edits(hypothesis: Sequence[str], reference: Sequence[str]) -> int:
    """Shift phrases for as long as that shortens the edit distance; the shifts and that distance are the edits."""
    ids = {word: number for number, word in enumerate(reference)}
    words: list[Any] = [ids.get(word, -1) for word in hypothesis]
    wanted: list[Any] = [ids[word] for word in reference]
    wanted_array = np.array(wanted, np.int32)

    def distance(candidate: list[int]) -> tuple[int, str]:
        cost, operations = _edit_distance(np.array(candidate, np.int32), wanted_array)
        return cost, operations.tobytes().decode()

    shifts = tried = 0
    while True:
        gain, shifted, tried = lib_ter._shift(words, wanted, distance, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            return shifts + distance(words)[0]
        shifts, words = shifts + 1, shifted


@kernel
def _edit_distance(words: np.ndarray, wanted: np.ndarray) -> tuple[int, np.ndarray]:
    """The distance and its operations. Ties go to substitution, then deletion, as in Tercom."""
    rows, columns = len(words), len(wanted)
    slope = columns / rows if rows else 1.0
    beam = math.ceil(slope / 2 + BEAM) if slope / 2 > BEAM else BEAM
    cost = np.full((rows + 1, columns + 1), UNREACHED, np.int32)
    cost[0] = np.arange(columns + 1)
    for i in range(1, rows + 1):
        diagonal = math.floor(i * slope)
        end = columns + 1 if i == rows else min(columns + 1, diagonal + beam)
        for j in range(max(0, diagonal - beam), end):
            best = cost[i - 1, j] + 1
            if j:
                best = min(best, cost[i - 1, j - 1] + (words[i - 1] != wanted[j - 1]), cost[i, j - 1] + 1)
            cost[i, j] = best

    operations = np.empty(rows + columns, np.uint8)
    i, j, start = rows, columns, rows + columns
    while i or j:
        start -= 1
        if i and j and cost[i, j] == cost[i - 1, j - 1] + (words[i - 1] != wanted[j - 1]):
            i, j = i - 1, j - 1
            operations[start] = MATCH if words[i] == wanted[j] else SUBSTITUTE
        elif i and cost[i, j] == cost[i - 1, j] + 1:
            i, operations[start] = i - 1, DELETE
        else:
            j, operations[start] = j - 1, INSERT
    return cost[rows, columns], operations[start:]
