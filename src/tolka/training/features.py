"""A corpus's pictures or .npy files, as one memory-mapped table of vectors whose row numbers stand in for tokens."""

import itertools
import logging
import math
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tolka.corpus.vectors import read_vectors
from tolka.errors import TolkaError, Unreadable
from tolka.progress import counting
from tolka.runtime.threads import pool
from tolka.runtime.vision import Vision
from tolka.text.vectors import VectorSpace, check_size
from tolka.training.text import Text

log = logging.getLogger(__name__)
USUAL_LENGTH, MOST_JOINED = 100, 8  # longer sequences, such as speech frames, are read several vectors at a time
MOST_UNREADABLE = 0.1  # more than this share is a mistake in the table, and no accident
NAMED = 10


class Features:
    def __init__(self, text: Text, vision: Vision | None, cores: int, scratch: Path | None) -> None:
        """Reads every source once. The few that cannot be read are named, and dropped from `text`."""
        self._vision, self._scratch = vision, scratch
        self._read: Callable[[str], np.ndarray] = partial(vision.vectors, keep=True) if vision else read_vectors
        self._lengths: dict[str, int] = {}
        self._sums = np.zeros((2, 0))  # of each number, and of its square
        sources = dict.fromkeys(source for source, _ in itertools.chain(text.training_pairs(), text.valid))
        if vision:
            log.info(f"Encoding {len(sources):,} pictures with {vision.name}, or finding them in {vision.cache}")
        problems = {}
        with counting("Reading") as progress, pool(cores) as workers:
            progress(0, len(sources))
            outcomes = workers.map(self._measure, sources)
            try:
                for source, outcome in zip(sources, outcomes, strict=True):
                    progress(1, 0)
                    if isinstance(outcome, Unreadable):
                        problems[source] = outcome
                    else:
                        self._add(source, *outcome)
                    if len(problems) > max(MOST_UNREADABLE * len(sources), 1):
                        raise TolkaError(f"Over a tenth of the files cannot be read. One: {outcome}")
            finally:
                workers.shutdown(cancel_futures=True)
        if problems:
            log.warning(f"Dropped the pairs of {len(problems):,} unreadable file{'s' * (len(problems) > 1)}:")
            log.warning("\n".join(f"  {problem}" for problem in itertools.islice(problems.values(), NAMED)))
            text.drop(problems.keys())

    def _measure(self, source: str) -> tuple[int, np.ndarray] | Unreadable:
        try:
            vectors = self._read(source).astype(np.float64)
        except Unreadable as problem:
            return problem
        return len(vectors), np.stack([vectors.sum(0), np.square(vectors).sum(0)])

    def _add(self, source: str, length: int, sums: np.ndarray) -> None:
        if self._lengths:
            check_size(sums.shape[1], self._sums.shape[1], source)
            sums += self._sums
        self._lengths[source], self._sums = length, sums

    def space(self) -> VectorSpace:
        mean, square = self._sums / sum(self._lengths.values())
        variance = (square - mean**2).clip(0)
        if self._vision:  # a feature that these pictures hardly ever show must not be blown up
            variance[:] = variance.mean()
        usual = statistics.median(self._lengths.values())
        return VectorSpace(
            mean=mean.tolist(),
            deviation=np.where(variance > 1e-12 * square, variance**0.5, 1).tolist(),
            joined=1 if self._vision else min(math.ceil(usual / USUAL_LENGTH), MOST_JOINED),
            encoder=self._vision.name if self._vision else None,
            fingerprint=self._vision.fingerprint if self._vision else None,
        )

    def table(self, space: VectorSpace) -> tuple[np.ndarray, dict[str, range]]:
        """The vectors, and each source's rows of them."""
        rows, end = {}, 0
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            for source in self._lengths:
                vectors = space.standardised(self._read(source), source)
                file.write(vectors.tobytes())
                rows[source], end = range(end, end + len(vectors)), end + len(vectors)
            file.flush()
            return np.asarray(np.memmap(file, np.float16, "r", shape=(end, space.size))), rows
