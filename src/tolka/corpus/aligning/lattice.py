"""Every way through two texts, within a band: a cell (row, column) has passed that many sentences of each.

A step is a bead, which pairs a few sentences of each side, or a gap, which leaves sentences of one side unpaired.
"""

from typing import NamedTuple

import numpy as np

from tolka.corpus.words import ranges

# Log-probabilities. A gap is dear to open and cheap to go on with, so that a missing chapter is one gap.
GAP_OPENS, GAP_GOES_ON = -5.0, -0.03
Shape = tuple[int, int]  # the numbers of source and target sentences in a bead


class Beads(NamedTuple):
    """In the order of the texts. Each has the sentences from its start up to its end."""

    source_start: np.ndarray
    source_end: np.ndarray
    target_start: np.ndarray
    target_end: np.ndarray
    probability: np.ndarray

    def where(self, chosen: np.ndarray) -> "Beads":
        return Beads(*(column[chosen] for column in self))


class Band:
    """Each row's cells, from column `first` up to `end`, numbered row after row."""

    def __init__(self, first: np.ndarray, end: np.ndarray) -> None:
        self.first, self.end = first, end
        self.bounds = np.append(0, np.cumsum(end - first))
        self.size = int(self.bounds[-1])
        self.rows = np.repeat(np.arange(len(first), dtype=np.int32), end - first)
        self.columns = ranges(first, end - first).astype(np.int32)

    @classmethod
    def through(cls, points: np.ndarray, margin: int, reach: int) -> "Band":
        """The cells between each [row, column] and the next, within `reach` of the line that joins them, and a margin.

        The points run from the first cell to the last.
        """
        rows, columns = points.T
        every = np.arange(rows[-1] + 1)
        line = np.interp(every, rows, columns).astype(int)
        before = columns[np.maximum(np.searchsorted(rows, every, "left") - 1, 0)]
        after = columns[np.minimum(np.searchsorted(rows, every, "right"), len(rows) - 1)]
        first, last = np.maximum(before, line - reach), np.minimum(after, line + reach)
        first = np.pad(first, (margin, 0))[:-margin] - margin
        last = np.pad(last, (0, margin), constant_values=columns[-1])[margin:] + margin
        return cls(np.maximum(first, 0), np.minimum(last, columns[-1]) + 1)

    def reversed(self) -> "Band":
        """The same cells, for both texts read from their ends."""
        return Band(self.end[-1] - self.end[::-1], self.end[-1] - self.first[::-1])

    def cells(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The numbers of these cells; `size` for one outside the band."""
        first = self.first[rows]
        inside = (rows >= 0) & (columns >= first) & (columns < self.end[rows])
        return np.where(inside, self.bounds[rows] + columns - first, self.size).astype(np.int32)

    def origins(self, shapes: list[Shape]) -> np.ndarray:
        """[shape, cell]: where the step that ends at a cell begins."""
        return np.stack(
            [self.cells(np.maximum(self.rows - rows, -1), self.columns - columns) for rows, columns in shapes]
        )


def likely_beads(band: Band, shapes: list[Shape], scores: np.ndarray, least: float) -> Beads:
    """The beads with a probability over `least`, by the forward-backward algorithm. Those over a half never conflict.

    `scores` [shape, cell] has the log-weight of the bead that ends at each cell.
    """
    origins = band.origins(shapes)
    forward = _sweep(band, origins, scores)
    turned = band.reversed()
    turned_origins = turned.origins(shapes)
    # Cell c of the reversed band is cell size - 1 - c, and a bead there begins where it ends here.
    turned_scores = np.take_along_axis(scores[:, ::-1], np.minimum(turned_origins, band.size - 1), axis=1)
    backward = _sweep(turned, turned_origins, turned_scores)[-2::-1]

    found = []
    for (rows, columns), origin, score in zip(shapes, origins, scores, strict=True):
        weight = forward[origin] + score + backward - backward[0]
        cells = np.flatnonzero(weight > np.log(least))
        row, column = band.rows[cells], band.columns[cells]
        found.append((row - rows, row, column - columns, column, np.exp(np.minimum(weight[cells], 0))))
    beads = Beads(*map(np.concatenate, zip(*found, strict=True)))
    return beads.where(np.lexsort((beads.target_start, beads.source_start)))


def _sweep(band: Band, origins: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The log-weight of all ways from the first cell to each, and after them -inf for what is outside the band."""
    total, in_gap = np.full((2, band.size + 1), -np.inf)
    (above,) = band.origins([(1, 0)])
    going_on = GAP_GOES_ON * np.arange(band.end[-1])
    for start, end in zip(band.bounds[:-1].tolist(), band.bounds[1:].tolist(), strict=True):
        up = above[start:end]
        in_gap[start:end] = skipping = np.logaddexp(total[up] + GAP_OPENS, in_gap[up] + GAP_GOES_ON)
        here = np.logaddexp(np.logaddexp.reduce(total[origins[:, start:end]] + scores[:, start:end]), skipping)
        if not start:
            here[0] = 0
        steps = going_on[: end - start - 1]
        here[1:] = np.logaddexp(here[1:], np.logaddexp.accumulate(here[:-1] - steps) + steps + GAP_OPENS)
        total[start:end] = here
    return total
