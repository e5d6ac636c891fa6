"""Several cores for one small product.

A small batch's products last some microseconds each, less than it takes to wake a thread. So threads with no batch of
their own wait in a compiled loop, watching a board on which each product is posted in parts. The poster takes parts
too, so a helper that is not running delays nothing.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from tolka.backends.cpu.compiling import inlined
from tolka.backends.cpu.simd import HAS_BYTE_PRODUCTS, call, instruction

# The board's rows, each a cache line. A job's row holds its address and its number of parts.
CLOSED, HELPERS, JOB, UNCLAIMED, FINISHED = range(5)


def new_board() -> np.ndarray:
    return np.zeros((5, 8), np.int64)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.board = new_board()


current = _Thread()


@contextmanager
def posting(board: np.ndarray) -> Iterator[None]:
    """Post this thread's products on `board`, which helpers may join at any time until the block ends."""
    alone, current.board = current.board, board
    try:
        yield
    finally:
        board[CLOSED, 0], current.board = 1, alone


def _cell(context: Any, builder: Any, signature: Any, board: Any, row: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, board)
    return cgutils.get_item_pointer(context, builder, signature.args[0], matrix, [row, row.type(0)])


@instruction(lambda *_: types.int64)
def read(context: Any, builder: Any, signature: Any, board: Any, row: Any) -> Any:
    if HAS_BYTE_PRODUCTS:  # so this is x86
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    return builder.load_atomic(_cell(context, builder, signature, board, row), "acquire", 8)


@instruction(lambda *_: types.int64)
def _add(context: Any, builder: Any, signature: Any, board: Any, row: Any, amount: Any) -> Any:
    return builder.atomic_rmw("add", _cell(context, builder, signature, board, row), amount, "seq_cst")


@instruction(lambda *_: types.int64)
def swap(context: Any, builder: Any, signature: Any, board: Any, row: Any, value: Any) -> Any:
    return builder.atomic_rmw("xchg", _cell(context, builder, signature, board, row), value, "seq_cst")


@instruction(lambda job: types.int64)
def _address_of(_context: Any, builder: Any, _signature: Any, job: Any) -> Any:
    return builder.ptrtoint(cgutils.alloca_once_value(builder, job), ir.IntType(64))


@instruction(lambda address, like: like)
def _job_at(context: Any, builder: Any, signature: Any, address: Any, like: Any) -> Any:
    job = builder.load(builder.inttoptr(address, like.type.as_pointer()))
    context.nrt.incref(builder, signature.return_type, job)
    return job


def crew_for(do_part: Any) -> tuple[Any, Any]:
    """For a kernel `do_part(job, part, parts)`: `share(board, job)`, and `assist(board, like)` for a helper to run.

    `like` is any job of the same type.
    """

    @inlined
    def take_parts(board: Any, like: Any) -> None:
        ticket = _add(board, UNCLAIMED, -1)
        while ticket > 0:
            do_part(_job_at(board[JOB, 0], like), ticket - 1, board[JOB, 1])
            _add(board, FINISHED, 1)
            ticket = _add(board, UNCLAIMED, -1)

    @inlined
    def share(board: Any, job: Any) -> None:
        parts = 1 + board[HELPERS, 0]
        board[JOB, 0], board[JOB, 1], board[FINISHED, 0] = _address_of(job), parts, 0
        swap(board, UNCLAIMED, parts)
        take_parts(board, job)
        while read(board, FINISHED) < parts:
            pass

    @inlined
    def assist(board: Any, like: Any) -> None:
        _add(board, HELPERS, 1)
        while not read(board, CLOSED):
            if read(board, UNCLAIMED) > 0:
                take_parts(board, like)

    return share, assist
