"""Recording a plan: a network runs once on symbols, which stand for tensors and note the kernels that make them."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka.backends.cpu.kernel import FieldTypes, Kernel, number_field
from tolka.backends.cpu.kernels import best, rows
from tolka.backends.cpu.plan import Buffer, Extent, Instruction, Listing, PlanWriter, Unrecordable

Size = int | Extent
FLOAT, HALF, BFLOAT, INDEX, BYTE, FLAG = "f", "h", "H", "i", "B", "?"  # as `simd.load` takes them
BLOCK = 1 << 22  # weights that are read at a time


class Constant(NamedTuple):
    """An array in the plan's file."""

    address: int  # its register
    shape: tuple[int, ...]
    dtype: str


class _Lease:
    """A buffer is free for other values once the last symbol that holds its lease is gone."""

    def __init__(self, index: int, address: int) -> None:
        self.index, self.address = index, address


class Recorder:
    def __init__(self, file: BinaryIO, read: Callable[[Tensor, slice], Tensor]) -> None:
        """`read` gives some rows of a tensor of the network, which itself may hold no values."""
        self.read, self._writer = read, PlanWriter(file)
        self._listing = Listing([0] * len(Extent), [], [], {}, [], {})
        self._numbers: dict[int, int] = {}
        self._free: dict[Buffer, list[int]] = defaultdict(list)
        self._matrices: dict[Hashable, Constant] = {}
        self.layers: dict[torch.nn.Module, Any] = {}  # the constants of those that have been written
        self._kept: list[object] = []  # so that no other tensor gets their address, and no other value their buffer
        self.program: list[Instruction] = []

    def begin(self, name: str) -> None:
        self.program = self._listing.programs[name] = []

    def finish(self) -> None:
        self._writer.finish(self._listing)

    def emit(self, kernel: Kernel, record: Iterable[Any], is_shared: bool = False) -> None:
        types: list[tuple[str, int]] = []
        operands: list[int] = []
        for value in record:
            if isinstance(value, Symbol | Constant):
                types.append((value.dtype, len(value.shape)))
                operands += [value.address, *map(self._register, value.shape)]
            elif isinstance(value, np.ndarray):  # an empty one
                types.append((value.dtype.char, value.ndim))
                operands += [self._register(0)] * (value.ndim + 1)
            else:
                kind, word = (("q", 0), value) if isinstance(value, Extent) else number_field(value)
                types.append(kind)
                operands.append(self._register(word))
        self.program.append(Instruction(self._kernel(kernel, tuple(types)), operands, is_shared))

    def _kernel(self, kernel: Kernel, types: FieldTypes) -> int:
        if (kernel, types) not in self._listing.kernels:
            self._listing.kernels.append((kernel, types))
        return self._listing.kernels.index((kernel, types))

    def _new_register(self, value: int = 0) -> int:
        self._listing.registers.append(value)
        return len(self._listing.registers) - 1

    def _register(self, value: Size) -> int:
        if isinstance(value, Extent):
            return value.value
        if value not in self._numbers:
            self._numbers[value] = self._new_register(value)
        return self._numbers[value]

    def new(self, shape: Sequence[Size], dtype: str = FLOAT, lasting: bool = False) -> "Symbol":
        """A `lasting` value has a buffer that no other ever had, so it survives a loop and other programs."""
        most = [Extent.ROOM if size is Extent.HYPOTHESES else size for size in (*shape, 1)]
        kind = Buffer(0, self._register(most[0]), self._register(most[1]), dtype)
        if self._free[kind] and not lasting:
            index = self._free[kind].pop()
        else:
            index = len(self._listing.buffers)
            self._listing.buffers.append(kind._replace(address=self._new_register()))
        lease = _Lease(index, self._listing.buffers[index].address)
        if not lasting:
            weakref.finalize(lease, self._free[kind].append, index)
        return Symbol(self, lease, tuple(shape), dtype)

    def input(self, name: str, shape: Sequence[Size], dtype: str = INDEX) -> "Symbol":
        return self.output(name, self.new(shape, dtype, lasting=True))

    def output(self, name: str, value: "Symbol") -> "Symbol":
        self._listing.named[name] = value.lease.index
        self._kept.append(value)
        return value

    def constant(self, parts: Iterable[np.ndarray]) -> Constant:
        """Write a matrix, some rows at a time."""
        address, count = self._new_register(self._writer.start_constant()), 0
        self._listing.constants.append(address)
        for part in parts:
            self._writer.write(np.ascontiguousarray(part).ravel().view(np.uint8))
            count += len(part)
        return Constant(address, (count, part.shape[1]), part.dtype.char)

    def blocks(self, tensor: Tensor) -> Iterable[Tensor]:
        """A matrix's values, in whole multiples of 64 rows."""
        step = max(BLOCK // tensor.shape[1] // 64, 1) * 64
        return (self.read(tensor, slice(first, first + step)) for first in range(0, len(tensor), step))

    def matrix(self, tensor: Tensor, dtype: str = FLOAT) -> Constant:
        def converted(block: Tensor) -> np.ndarray:
            return (block.bfloat16().view(torch.uint16) if dtype == BFLOAT else block).numpy()

        self._kept.append(tensor)
        key = tensor.data_ptr(), tensor.shape, tensor.stride(), dtype
        if key not in self._matrices:
            self._matrices[key] = self.constant(map(converted, self.blocks(tensor)))
        return self._matrices[key]

    def copy(
        self,
        x: "Symbol | Constant",
        out: "Symbol",
        reads: "Symbol | None" = None,
        writes: "Symbol | None" = None,
        first_column: int = 0,
        columns: Size | None = None,
        out_column: int = 0,
    ) -> "Symbol":
        source, in_order = x.as_matrix() if isinstance(x, Symbol) else x, np.empty(0, np.int32)
        job = source, reads or in_order, first_column, columns or source.shape[1], out.as_matrix(), writes or in_order
        self.emit(rows.copy, (*job, out_column))
        return out


@dataclass(frozen=True, eq=False)
class Symbol:
    """It has those of a tensor's methods that the networks use between their layers."""

    recorder: Recorder
    lease: _Lease
    shape: tuple[Any, ...]
    dtype: str

    @property
    def address(self) -> int:
        return self.lease.address

    def viewed(self, shape: Sequence[Size], dtype: str | None = None) -> "Symbol":
        return replace(self, shape=tuple(shape), dtype=dtype or self.dtype)

    def as_matrix(self) -> "Symbol":
        return self.viewed((*self.shape, 1)[:2])

    def new_empty(self, *shape: Size) -> "Symbol":
        return self.recorder.new(shape, self.dtype)

    def new_zeros(self, *shape: Size) -> "Symbol":
        out = self.new_empty(*shape)
        floats = out.viewed(out.as_matrix().shape, FLOAT)
        self.recorder.emit(rows.elementwise, (rows.ZERO, floats, floats, 0.0, floats))
        return out

    def contiguous(self) -> "Symbol":
        return self

    def to(self, dtype: torch.dtype | None) -> "Symbol":
        if dtype is not torch.float16:
            return self
        return self.recorder.copy(self, self.recorder.new(self.shape, HALF))

    def index_select(self, dimension: int, index: "Symbol") -> "Symbol":
        _require(dimension == 0, "index_select of columns")
        return self.recorder.copy(self, self.new_empty(index.shape[0], *self.shape[1:]), index)

    def split(self, sizes: int | Sequence[int], dimension: int) -> list["Symbol"]:
        _require(dimension == 1, "split of rows")
        sizes = [sizes] * (self.shape[1] // sizes) if isinstance(sizes, int) else sizes
        return [
            self.recorder.copy(self, self.new_empty(self.shape[0], size), first_column=sum(sizes[:index]), columns=size)
            for index, size in enumerate(sizes)
        ]

    def chunk(self, count: int, dimension: int) -> list["Symbol"]:
        return self.split(self.shape[1] // count, dimension)

    def log_softmax(self, dimension: int, dtype: torch.dtype | None = None) -> "Symbol":
        _require(dimension == 1, "log_softmax of columns")
        out = self.new_empty(*self.shape)
        self.recorder.emit(best.log_softmax, (self, out))
        return out

    def _elementwise(self, kind: int, other: object = None, factor: float = 1.0) -> "Symbol":
        other = self if other is None else other
        _require(isinstance(other, Symbol) and other.shape == self.shape and self.dtype == FLOAT, "broadcasting")
        out = self.new_empty(*self.shape)
        self.recorder.emit(rows.elementwise, (kind, self, other, float(factor), out))
        return out

    def __add__(self, other: "Symbol") -> "Symbol":
        return self._elementwise(rows.ADD, other)

    def __sub__(self, other: "Symbol") -> "Symbol":
        return self._elementwise(rows.ADD, other, -1)

    def __mul__(self, other: "Symbol | float") -> "Symbol":
        if isinstance(other, int | float):
            return self._elementwise(rows.SCALE, factor=other)
        return self._elementwise(rows.MULTIPLY, other)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unrecordable(name)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> "Symbol":
        if function is torch.relu:
            return arguments[0]._elementwise(rows.RELU)
        if function is torch.logaddexp:
            return arguments[0]._elementwise(rows.LOG_ADD_EXP, arguments[1])
        if function is torch.cat and arguments[1:] == (1,):
            return _side_by_side(arguments[0])
        _require(function is Tensor.index_select and arguments[1] == 0, getattr(function, "__name__", "a function"))
        table, _, index = arguments
        out = index.recorder.new((index.shape[0], table.shape[1]))
        return index.recorder.copy(index.recorder.matrix(table, BFLOAT), out, index)


def _side_by_side(parts: Sequence[Symbol]) -> Symbol:
    widths = [part.shape[1] for part in parts]
    out = parts[0].new_empty(parts[0].shape[0], sum(widths))
    for index, part in enumerate(parts):
        out.recorder.copy(part, out, out_column=sum(widths[:index]))
    return out


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise Unrecordable(what)
