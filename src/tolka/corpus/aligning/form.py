"""What a bead's form says, apart from its words: its shape, its lengths, and the breaks around and inside it."""

import math
from dataclasses import dataclass

import numpy as np

from tolka.corpus.aligning.lattice import Band, Beads, Shape
from tolka.corpus.aligning.texts import Text

SHAPES = [(rows, columns) for rows in range(1, 6) for columns in range(1, 6) if rows + columns <= 7]
EXTRA_SENTENCE = 0.12  # at first, how much rarer each further sentence makes a shape
PRIOR = 10.0  # beads that the first guesses are worth
TAILS = 6.0  # the degrees of freedom of Student's t, for the difference in length
KEPT_BREAK = 1.0  # at first, how much commoner than by chance it is for both sides to begin at one kind of break


@dataclass(frozen=True)
class Form:
    """The habits of one translation."""

    source: Text
    target: Text
    ratio: float  # of the target's length to the source's
    spread: float  # of the difference between the lengths' square roots, which is alike at every length
    shapes: np.ndarray  # log-probabilities, in the order of SHAPES
    joins: np.ndarray  # [side, kind of break]: the log-odds that it lies inside a bead, over those of any break
    starts: np.ndarray  # [kind of source break, kind of target break]: their mutual information at a bead's start

    @classmethod
    def guessed(cls, source: Text, target: Text, kinds: int) -> "Form":
        # The mean sentence, unlike the whole, is as long without a chapter as with it.
        ratio = (target.offsets[-1] / len(target)) / (source.offsets[-1] / len(source))
        spread = 0.1 * math.sqrt(target.offsets[-1] / len(target))
        unfitted = cls(source, target, ratio, spread, np.zeros(0), np.zeros((2, kinds)), np.zeros((kinds, kinds)))
        return unfitted.fitted(Beads(*np.zeros((5, 0), int)))

    def fitted(self, beads: Beads) -> "Form":
        source, target, weights, kinds = self.source, self.target, beads.probability, len(self.starts)
        source_lengths = source.offsets[beads.source_end] - source.offsets[beads.source_start]
        target_lengths = target.offsets[beads.target_end] - target.offsets[beads.target_start]
        usual = source.offsets[-1] / len(source)
        ratio = (weights @ target_lengths + self.ratio * usual) / (weights @ source_lengths + usual)
        gaps = np.abs(np.sqrt(target_lengths) - np.sqrt(ratio * source_lengths))
        spread = (1.1 * (weights @ gaps) + PRIOR * self.spread) / (weights.sum() + PRIOR)

        rows, columns = beads.source_end - beads.source_start, beads.target_end - beads.target_start
        expected = np.array([EXTRA_SENTENCE ** (sum(shape) - 2) for shape in SHAPES])
        shapes = PRIOR * expected + [weights[(rows == a) & (columns == b)].sum() for a, b in SHAPES]

        joins = [
            _join_odds(source, beads.source_start, beads.source_end, weights, kinds),
            _join_odds(target, beads.target_start, beads.target_end, weights, kinds),
        ]
        together = np.zeros((kinds, kinds))
        np.add.at(together, (source.boundaries[beads.source_start], target.boundaries[beads.target_start]), weights)
        by_chance = np.outer(together.sum(1), together.sum(0)) / max(together.sum(), 1)
        starts = np.log((together + 2 * (1 + KEPT_BREAK * np.eye(kinds))) / (by_chance + 2))
        return Form(source, target, ratio, spread, np.log(shapes / shapes.sum()), np.array(joins), starts)

    def scores(self, band: Band, shapes: list[Shape]) -> np.ndarray:
        """[shape, cell]: the log-weight of the bead that ends at each cell."""
        scores = np.empty((len(shapes), band.size), np.float32)
        peak = (
            math.lgamma((TAILS + 1) / 2) - math.lgamma(TAILS / 2) - math.log(math.sqrt(TAILS * math.pi) * self.spread)
        )
        for score, shape in zip(scores, shapes, strict=True):
            source = _Runs(self.source, shape[0], self.ratio, self.joins[0])
            target = _Runs(self.target, shape[1], 1, self.joins[1])
            gap = (source.roots[band.rows] - target.roots[band.columns]) / np.float32(self.spread)
            score[:] = self.shapes[SHAPES.index(shape)] + peak - (TAILS + 1) / 2 * np.log1p(gap**2 / TAILS)
            score += source.weights[band.rows] + target.weights[band.columns]
            score += self.starts[source.breaks[band.rows], target.breaks[band.columns]]
            score[source.documents[band.rows] != target.documents[band.columns]] = -np.inf
        return scores


class _Runs:
    """One side's runs of `size` sentences, by where they end."""

    def __init__(self, text: Text, size: int, scale: float, joins: np.ndarray) -> None:
        ends = np.arange(len(text) + 1)
        starts, lasts = np.maximum(ends - size, 0), np.maximum(ends - 1, 0)
        lengths = scale * np.maximum(text.offsets[ends] - text.offsets[starts], 1)
        self.roots = np.sqrt(lengths).astype(np.float32)
        self.breaks, self.documents = text.boundaries[starts], text.documents[starts]
        joined = np.cumsum(joins[text.boundaries])
        # Lengths that agree say the more, the rarer they are. Each side answers for half of that.
        weights = joined[lasts] - joined[starts] - _log_density(lengths, scale * np.diff(text.offsets), size) / 2
        self.weights = np.where(self.documents == text.documents[lasts], weights, -np.inf).astype(np.float32)


def _log_density(lengths: np.ndarray, sentences: np.ndarray, size: int) -> np.ndarray:
    """Of the square root of the length of any `size` sentences, taking their lengths to follow a gamma distribution."""
    mean = sentences.mean()
    shape = float(np.clip(mean**2 / max(sentences.var(), 1e-9), 1, 10))
    units = lengths * shape / mean
    density = size * shape * np.log(units) - units - math.lgamma(size * shape) + np.log(2 / np.sqrt(lengths))
    return np.maximum(density, -math.log(mean) / 2 - 5)  # the tails are heavier than that


def _join_odds(text: Text, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, kinds: int) -> np.ndarray:
    size = len(text) + 1
    inside = np.cumsum(np.bincount(starts + 1, weights, size) - np.bincount(ends, weights, size))[:-1]
    joined = np.bincount(text.boundaries, np.maximum(inside, 0), kinds)
    kept = np.bincount(text.boundaries[starts], weights, kinds)
    usual = (joined.sum() + 1) / (joined.sum() + kept.sum() + 10)
    return np.log((joined / usual + PRIOR) / (kept / (1 - usual) + PRIOR))
