"""Running a program of kernels, alone or with the help of idle threads.

A small batch's products last some microseconds each, less than it takes to wake a thread. So helpers watch a board, on
which each large product is posted in parts. The poster takes parts too, so a helper that is not running delays nothing.
Every wait is bounded: a kernel that runs out of patience returns, and its thread sleeps.
"""

from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import inlined, kernel
from tolka.backends.cpu.simd import add_atomically, call_kernel, read_atomically, swap_atomically

# A kernel's status. Zero goes on to the next instruction, and a negative one goes that far back.
OUT_OF_RANGE, STALLED = 1, 2
# Places on the board. Those that different threads write lie on different cache lines.
IS_OPEN, HELPERS, RESUME, ENTRY, REGISTERS, OPERANDS, PARTS = 0, 1, 8, 16, 17, 18, 19
UNCLAIMED, FINISHED, BOARD_SIZE = 24, 32, 40
PATIENCE = 20_000  # looks at the board: under a millisecond


class Replay(NamedTuple):
    program: np.ndarray  # [instructions, 3] a kernel's address, that of its operands, and whether it is worth sharing
    registers: int  # their address
    board: np.ndarray


class Assistance(NamedTuple):
    board: np.ndarray


@inlined
def _take_parts(board: np.ndarray) -> int:
    """The posted job cannot change while a claimed part of it is unfinished."""
    taken = 0
    while True:
        ticket = add_atomically(board, UNCLAIMED, -1)
        if ticket <= 0:
            return taken
        call_kernel(board[ENTRY], board[REGISTERS], board[OPERANDS], ticket - 1, board[PARTS])
        add_atomically(board, FINISHED, 1)
        taken += 1


@inlined
def _all_finished(board: np.ndarray) -> bool:
    for _ in range(PATIENCE):  # noqa: SIM110 - Numba has no generator expressions
        if read_atomically(board, FINISHED) == board[PARTS]:
            return True
    return False


@kernel
def replay(job: Replay) -> int:
    """After STALLED, call it again."""
    program, board = job.program, job.board
    at, is_shared = board[RESUME], board[RESUME] > 0
    while True:
        if is_shared and not _all_finished(board):
            board[RESUME] = at
            return STALLED
        if at == len(program):
            board[RESUME] = 0
            return 0
        entry, operands, helpers = program[at, 0], program[at, 1], board[HELPERS]
        at, is_shared = at + 1, program[at, 2] > 0 and helpers > 0
        if is_shared:
            board[ENTRY], board[REGISTERS], board[OPERANDS] = entry, job.registers, operands
            board[PARTS], board[FINISHED] = 1 + helpers, 0
            swap_atomically(board, UNCLAIMED, 1 + helpers)
            _take_parts(board)
        else:
            status = call_kernel(entry, job.registers, operands, 0, 1)
            if status > 0:
                return status
            at += status


@kernel
def assist(job: Assistance) -> int:
    """Take parts until the board closes or falls quiet, and say how many."""
    board, idle, taken = job.board, 0, 0
    add_atomically(board, HELPERS, 1)
    while idle < PATIENCE and read_atomically(board, IS_OPEN):
        idle += 1
        if read_atomically(board, UNCLAIMED) > 0:
            idle, taken = 0, taken + _take_parts(board)
    add_atomically(board, HELPERS, -1)
    return taken
