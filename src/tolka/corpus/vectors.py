"""Reading sources that are sequences of vectors."""

from os import PathLike

import numpy as np

from tolka.errors import Unreadable
from tolka.text.decoding import naming_errors

MOST_NUMBERS = 1 << 26  # in one source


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
