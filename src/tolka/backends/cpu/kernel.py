"""Declaring and calling kernels.

A kernel is a function of one record: a NamedTuple of contiguous arrays and numbers. Its machine code reads that record
from a row of 64-bit registers, so Python and a recorded plan call it alike. It cannot allocate, raise, or take the GIL.
"""

import ctypes
import functools
import importlib
import struct
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tolka.backends.cpu import machine_code

Function = TypeVar("Function", bound=Callable[..., Any])
FieldTypes = tuple[tuple[str, int], ...]  # the dtype and the dimensions of each field; a number has none
NOTHING = np.empty((0, 0), np.float32)  # for a matrix that is left out
INLINED: list[Callable[..., Any]] = []

# entry(registers, operands, part, parts): the record's words are registers[operands[0]], registers[operands[1]], ...
_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_IN_ORDER = (ctypes.c_int64 * 128)(*range(128))


class Kernel(NamedTuple):
    module: str
    name: str
    constants: tuple[int, ...] | None = None

    def __call__(self, record: Any) -> int:
        return Bound(record).to(self)()

    def function(self) -> Callable[..., Any]:
        source = getattr(importlib.import_module(self.module), self.name).source
        return source if self.constants is None else source(*self.constants)

    def address(self, types: FieldTypes) -> int:
        return machine_code.address(self, types)


class Bound:
    """A record as kernels read it, for any number of calls. The caller keeps its arrays alive."""

    def __init__(self, record: Any) -> None:
        types: list[tuple[str, int]] = []
        words: list[int] = []
        for value in record:
            if isinstance(value, np.ndarray):
                if not value.flags.c_contiguous:
                    raise ValueError(f"The arrays of {type(record).__name__} must be contiguous.")
                types.append((value.dtype.char, value.ndim))
                words += (value.ctypes.data, *value.shape)
            else:
                kind, word = number_field(value)
                types.append(kind)
                words.append(word)
        self._types, self._registers = tuple(types), struct.pack(f"{len(words)}q", *words)

    def to(self, kernel: Kernel) -> Callable[[], int]:
        return functools.partial(_entry(kernel, self._types), self._registers, _IN_ORDER, 0, 1)


@functools.cache
def _entry(kernel: Kernel, types: FieldTypes) -> Any:
    return _Entry(kernel.address(types))


def number_field(value: float) -> tuple[tuple[str, int], int]:
    """A number's type, and its bits as a register holds them."""
    if isinstance(value, float):
        return ("d", 0), struct.unpack("q", struct.pack("d", value))[0]
    return ("q", 0), int(value)


class _Declared(Kernel):
    source: Callable[..., Any]


def kernel(function: Callable[[Any], int | None]) -> Kernel:
    declared = _Declared(function.__module__, function.__name__)
    declared.source = function
    return declared


def specialised(factory: Callable[..., Callable[[Any], int | None]]) -> Callable[..., Kernel]:
    """One kernel for each set of constants, such as vector widths, that `factory` closes over."""

    def with_constants(*constants: int) -> Kernel:
        return Kernel(factory.__module__, factory.__name__, constants)

    with_constants.source = factory  # type: ignore[attr-defined]
    return with_constants


def inlined(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it."""
    INLINED.append(function)
    return function
