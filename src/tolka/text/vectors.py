"""What takes a lexicon's place where the sources are vectors."""

from functools import cached_property

import numpy as np

from tolka.errors import TolkaError
from tolka.settings import Count, Settings

FARTHEST = 100  # standard deviations; 16-bit floats must hold the result


class VectorSpace(Settings):
    """What a lexicon is to text: all that turns a source into what the model reads."""

    mean: list[float]
    deviation: list[float]
    joined: Count = 1  # neighbouring vectors that are read as one
    encoder: str | None = None  # the vision model that makes the vectors, if the sources are pictures
    fingerprint: str | None = None  # of its files

    @property
    def size(self) -> int:
        return self.joined * len(self.mean)

    @cached_property
    def _scale(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.mean), 1 / np.array(self.deviation)

    def standardised(self, vectors: np.ndarray, name: str) -> np.ndarray:
        check_size(vectors.shape[1], len(self.mean), name)
        mean, factor = self._scale
        scaled = ((vectors - mean) * factor).clip(-FARTHEST, FARTHEST).astype(np.float16)
        return np.pad(scaled, [(0, -len(scaled) % self.joined), (0, 0)]).reshape(-1, self.size)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VectorSpace) and self.model_dump() == other.model_dump()


def check_size(size: int, expected: int, name: str) -> None:
    if size != expected:
        raise TolkaError(
            f"{name} has vectors of {size} numbers, and the others have {expected}. Save it with a row for each vector."
        )
