"""Weights that stay in their files until they are asked for, and are then read a block of rows at a time."""

from __future__ import annotations

import contextlib
import math
import pickle
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import safetensors

from tolka.errors import TolkaError
from tolka.storage.remembering import remembered

if TYPE_CHECKING:
    from torch import Tensor

ALL = slice(None)
BLOCK = 1 << 24  # numbers that are read through one mapping of a file; its pages count as ours until it is closed


class Stored(NamedTuple):
    """One tensor in a file. Two names of one tied tensor give equal records."""

    path: Path
    name: str
    shape: tuple[int, ...]
    version: tuple[int, int]  # of the file

    def flattened(self) -> Stored:
        return self._replace(shape=(math.prod(self.shape),))


def damaged(place: Path | str, reason: str) -> TolkaError:
    return TolkaError(f"{place} is damaged ({reason}). Copy the whole model folder again.")


def tensors_in(path: Path) -> dict[str, Stored]:
    """The contents of a safetensors file or of a PyTorch pickle. Only a pickle needs PyTorch, and only once."""
    version = _version(path)
    if path.suffix == ".bin":
        index = _pickle_index(path)
    else:
        with _opened(path, "numpy") as file:
            index = {name: (name, file.get_slice(name).get_shape()) for name in file.offset_keys()}
    return {name: Stored(path, first, tuple(shape), version) for name, (first, shape) in index.items()}


def _version(path: Path) -> tuple[int, int]:
    if not path.is_file():
        raise TolkaError(f"{path} is missing. Copy the whole model folder again.")
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _require_unchanged(path: Path, version: tuple[int, int]) -> None:
    if _version(path) != version:  # its weights would be read with the old model's vocabulary
        raise TolkaError(f"{path} has been replaced since the model was opened. Open it again.")


@contextlib.contextmanager
def _opened(path: Path, framework: str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, framework) as file:
            yield file
    except safetensors.SafetensorError as error:
        raise damaged(path, str(error).partition("\n")[0]) from None


def _pickle_index(path: Path) -> dict[str, tuple[str, list[int]]]:
    """Each tensor's first name and its shape."""

    def index() -> dict[str, tuple[str, list[int]]]:
        firsts: dict[tuple[object, ...], str] = {}
        return {
            name: (firsts.setdefault((tensor.data_ptr(), tensor.shape, tensor.stride()), name), list(tensor.shape))
            for name, tensor in _unpickled(path).items()
        }

    return remembered("pickles", [path], index)


def _unpickled(path: Path) -> dict[str, Tensor]:
    import torch

    try:  # PyTorch's older format cannot be mapped
        found = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (pickle.UnpicklingError, EOFError, RuntimeError):  # the last is how it reports a file that was cut short
        found = None
    if not isinstance(found, dict) or not all(isinstance(value, torch.Tensor) for value in found.values()):
        raise TolkaError(f"{path} is damaged or holds more than weights, and tolka never runs a model's code.")
    return found


class StoredWeights(Mapping[str, "Tensor"]):
    """Each weight is a stack of stored tensors, and is given in float32. It shares no memory with a file."""

    def __init__(self, stacks: Mapping[str, Sequence[Stored]]) -> None:
        for path, version in {(stored.path, stored.version) for stack in stacks.values() for stored in stack}:
            _require_unchanged(path, version)
        self.stacks = stacks
        self._pickles: dict[Path, dict[str, Tensor]] = {}
        self._touched = 0  # numbers read from those since they were mapped

    def __len__(self) -> int:
        return len(self.stacks)

    def __iter__(self) -> Iterator[str]:
        return iter(self.stacks)

    def __contains__(self, name: object) -> bool:
        return name in self.stacks

    def __getitem__(self, name: str) -> Tensor:
        return self.rows(name, ALL)

    def shape(self, name: str) -> tuple[int, ...]:
        first, *others = stack = self.stacks[name]
        if not first.shape or any(other.shape != first.shape for other in others):
            raise damaged(first.path, f"the weight '{first.name}' or its neighbour has the wrong shape")
        return len(stack) * first.shape[0], *first.shape[1:]

    def rows(self, name: str, rows: slice) -> Tensor:
        import torch

        height, *row_shape = self.shape(name)
        start, stop, _ = rows.indices(height)
        weight, each = torch.empty(stop - start, *row_shape), height // len(self.stacks[name])
        step, row = max(BLOCK // math.prod(row_shape), 1), start
        while row < stop:
            part, first = divmod(row, each)
            count = min(step, each - first, stop - row)
            self._copy(self.stacks[name][part], slice(first, first + count), weight[row - start :][:count])
            row += count
        return weight

    def _copy(self, stored: Stored, rows: slice, out: Tensor) -> None:
        _require_unchanged(stored.path, stored.version)
        if stored.path.suffix != ".bin":
            with _opened(stored.path, "pt") as file:
                is_flattened = len(stored.shape) == 1
                out.copy_(
                    file.get_tensor(stored.name).flatten()[rows] if is_flattened else file.get_slice(stored.name)[rows]
                )
            return
        if stored.path not in self._pickles or (self._touched > BLOCK and zipfile.is_zipfile(stored.path)):
            self._pickles.clear()
            self._pickles[stored.path], self._touched = _unpickled(stored.path), 0
        out.copy_(self._pickles[stored.path][stored.name].reshape(stored.shape)[rows])
        self._touched += out.numel()
