"""Sources that are sequences of vectors: reading them, and bringing them to the scale that a model expects."""

from functools import cached_property
from os import PathLike

import numpy as np

from tolka.errors import TolkaError, Unreadable
from tolka.settings import Count, Settings
from tolka.text import naming_errors

MOST_NUMBERS = 1 << 26  # in one source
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


def read_vectors(source: str | PathLike[str] | np.ndarray) -> np.ndarray:
    """[vectors, numbers in each] from an array or a .npy file, which is never unpickled."""
    name = name_of(source)
    if isinstance(source, np.ndarray):
        array = source
    else:
        with naming_errors(name):
            try:
                array = np.lib.format.open_memmap(source, "r")
            except ValueError as error:
                raise Unreadable(f"{name} is not a .npy file of numbers ({error}). Write it with numpy.save.") from None
    if array.ndim == 3 and len(array) == 1:  # feature extractors give a batch of one
        array = array[0]
    if array.ndim != 2 or array.dtype.kind not in "fiub" or not 0 < array.size <= MOST_NUMBERS:
        raise Unreadable(
            f"{name} holds {array.dtype} of shape {list(array.shape)}. "
            f"Give a row of real numbers for each vector, and {MOST_NUMBERS:,} numbers at most."
        )
    if not np.isfinite(array).all():
        raise Unreadable(f"{name} holds a NaN or an infinity. Compute it again with finite numbers.")
    return np.array(array)


def name_of(source: object) -> str:
    return str(source) if isinstance(source, str | PathLike) else f"The {type(source).__name__}"
