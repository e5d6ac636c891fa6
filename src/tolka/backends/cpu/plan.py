"""A plan, the CPU's twin of a CUDA graph: flat programs of kernels, over buffers that are allocated once.

Every word of every kernel's record is a register. The first registers hold the extents, the sizes that vary from batch
to batch; others hold numbers, or the addresses of buffers and of the plan's constants.

A plan's file holds its constants, then its listing as JSON, then the listing's length and a checksum of all of that.
"""

import enum
import io
import json
import struct
import time
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from tolka.backends.cpu.kernel import Bound, Kernel
from tolka.backends.cpu.kernels import replay

ALIGNMENT, SLACK = 64, 256  # bytes; a kernel's last vector may run into the slack after a buffer
FOOTER = struct.Struct("<QI")


class Unrecordable(Exception):
    """The network does something that no kernel does."""


class Extent(enum.Enum):
    """The value is the register."""

    SENTENCES = 0
    SOURCE_TOKENS = 1
    SOURCE_LENGTH = 2
    TARGET_TOKENS = 3
    TARGET_LENGTH = 4
    ALIGNED_LENGTH = 5  # the source's, or 0 if no attention weights are wanted
    HYPOTHESES = 6
    ROOM = 7  # the most hypotheses
    STEPS = 8
    SLOTS = 9  # rows in a decoder's cache
    OFFERS = 10  # best tokens asked of each hypothesis
    WANTED = 11  # given tokens asked of each


class Buffer(NamedTuple):
    """The first three are registers."""

    address: int
    rows: int
    columns: int
    dtype: str


class Instruction(NamedTuple):
    kernel: int
    operands: list[int]
    is_shared: bool


class Listing(NamedTuple):
    registers: list[int]
    constants: list[int]  # the registers that hold offsets into the file
    buffers: list[Buffer]
    named: dict[str, int]  # the buffers that the caller fills or reads
    kernels: list[Any]  # each as a Kernel's fields and its record's types
    programs: dict[str, list[Instruction]]


class Program(NamedTuple):
    code: np.ndarray
    operands: np.ndarray  # which `code` points into
    buffers: tuple[np.ndarray, ...]  # of those that it uses: their three registers, and the bytes in an element
    named: list[str]  # the names among them


class PlanWriter:
    """Constants go straight to the file, so that no more than one is in memory at a time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size, self._checksum = file, 0, 0

    def start_constant(self) -> int:
        self.write(bytes(-self._size % ALIGNMENT))
        return self._size

    def write(self, content: bytes | np.ndarray) -> None:
        self._size += self._file.write(content)  # type: ignore[arg-type]
        self._checksum = zlib.crc32(content, self._checksum)  # type: ignore[arg-type]

    def finish(self, listing: Listing) -> None:
        text = json.dumps(listing, separators=(",", ":")).encode()
        self.write(bytes(SLACK) + text)
        self._file.write(FOOTER.pack(len(text), self._checksum))


def is_whole(file: BinaryIO, size: int) -> bool:
    """The file is read, not mapped, so that the rows of embeddings that nobody uses stay out of memory."""
    checksum, left, block = 0, size - FOOTER.size, memoryview(bytearray(1 << 18))
    while left > 0 and (count := file.readinto(block[:left])):  # type: ignore[attr-defined]
        checksum, left = zlib.crc32(block[:count], checksum), left - count
    footer = file.read()
    return len(footer) == FOOTER.size and FOOTER.unpack(footer)[1] == checksum and 0 < FOOTER.unpack(footer)[0] < size


def aligned_bytes(size: int) -> np.ndarray:
    space = np.empty(size + ALIGNMENT, np.uint8)
    return space[-space.ctypes.data % ALIGNMENT :][:size]


class Plan:
    """Never changed by a run, so any number of threads and processes share one."""

    def __init__(self, content: np.ndarray) -> None:
        """From the bytes of a whole file."""
        length, _ = FOOTER.unpack(content[-FOOTER.size :].tobytes())
        self._content = content
        self.listing = Listing(*json.loads(content[-FOOTER.size - length : -FOOTER.size].tobytes()))
        self.named = {name: Buffer(*self.listing.buffers[index]) for name, index in self.listing.named.items()}
        self.registers = np.array(self.listing.registers, np.int64)
        self.registers[self.listing.constants] += content.ctypes.data
        self._programs: dict[str, Program] = {}

    @classmethod
    def in_memory(cls, file: io.BytesIO) -> Self:
        """Takes over the file's own buffer, and moves the content up to the start of a cache line."""
        size = file.tell()
        file.write(bytes(ALIGNMENT))
        space = file.getbuffer()
        shift = -np.frombuffer(space, np.uint8).ctypes.data % ALIGNMENT
        space[shift : shift + size] = space[:size]
        return cls(np.frombuffer(space, np.uint8, size, shift))

    def program(self, name: str) -> Program:
        """Of two threads that link it at once, both get the one that is kept: running code points into it."""
        return self._programs.get(name) or self._programs.setdefault(name, self._link(name))

    def _link(self, name: str) -> Program:
        kernels, operands, shared = zip(*self.listing.programs[name], strict=True)
        entries = {index: self._entry(index) for index in set(kernels)}
        joined = np.array([register for each in operands for register in each], np.int64)
        starts = joined.ctypes.data + joined.itemsize * np.cumsum([0, *map(len, operands[:-1])])
        code = np.column_stack([[entries[index] for index in kernels], starts, shared])
        used = set(joined.tolist())
        buffers = [(*places, np.dtype(dtype).itemsize) for *places, dtype in self.listing.buffers if places[0] in used]
        inputs = [name for name, buffer in self.named.items() if buffer.address in used]
        return Program(code, joined, tuple(np.array(buffers).T.copy()), inputs)

    def _entry(self, index: int) -> int:
        (module, name, constants), types = self.listing.kernels[index]
        return Kernel(module, name, None if constants is None else tuple(constants)).address(tuple(map(tuple, types)))


class Workspace:
    """The registers and buffers of one batch at a time. Buffers only grow, so the next batch finds them ready."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.registers = plan, plan.registers.copy()
        self.board = aligned_bytes(8 * replay.BOARD_SIZE).view(np.int64)
        self.board[:] = 0
        self._memory: dict[int, np.ndarray] = {}
        self._sizes = np.full(len(self.registers), -1)
        self._replays: dict[str, Callable[[], int]] = {}

    def set(self, extent: Extent, size: int) -> None:
        self.registers[extent.value] = size

    def reserve(self, *names: str) -> None:
        """Make room for programs at the present extents. A buffer that has to grow loses its content."""
        for name in names:
            if name not in self._replays:
                job = replay.Replay(self.plan.program(name).code, self.registers.ctypes.data, self.board)
                self._replays[name] = Bound(job).to(replay.replay)
            addresses, rows, columns, element = self.plan.program(name).buffers
            sizes = self.registers[rows] * self.registers[columns] * element
            for index in (sizes > self._sizes[addresses]).nonzero()[0]:
                address, size = int(addresses[index]), int(sizes[index]) * 5 // 4
                self._memory[address] = memory = aligned_bytes(size + SLACK)
                self._sizes[address], self.registers[address] = size, memory.ctypes.data

    def matrix(self, name: str) -> np.ndarray:
        """A named buffer of a program that has been reserved."""
        address, rows, columns, dtype = self.plan.named[name]
        return np.ndarray((self.registers[rows], self.registers[columns]), dtype, self._memory[address])

    def run(self, name: str) -> None:
        while status := self._replays[name]():
            if status == replay.OUT_OF_RANGE:
                raise IndexError("A token or a position lies outside the model's tables.")
            time.sleep(1e-4)  # a helper that holds a part is not running

    def assist(self) -> int:
        """For another thread: take parts of this workspace's products for as long as they come."""
        return replay.assist(replay.Assistance(self.board))
