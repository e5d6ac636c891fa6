"""Sharing Python among requests, and stopping those whose clients have left.

Threads that all want the GIL get it in equal shares, so a short request among forty long ones would run at a fortieth
of its speed. Long requests therefore take turns, and a short one never competes with more than one of them.
"""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SHORT = 2000  # characters; a request up to this size needs no turn
TURN_SECONDS = 0.02
SECONDS_PER_CHARACTER = 2e-6  # roughly what splitting costs


class Turns:
    """A lock that goes to whoever has had least of it."""

    def __init__(self) -> None:
        self._guard, self._taken = threading.Lock(), False
        self._waiting: list[tuple[float, int, threading.Event]] = []
        self._arrivals = itertools.count()

    def take(self, had: float) -> None:
        with self._guard:
            if not self._taken:
                self._taken = True
                return
            called = threading.Event()
            heapq.heappush(self._waiting, (had, next(self._arrivals), called))
        called.wait()

    def is_due_to_another(self, had: float) -> bool:
        with self._guard:
            return bool(self._waiting) and self._waiting[0][0] <= had

    def pass_on(self) -> None:
        with self._guard:
            if self._waiting:
                heapq.heappop(self._waiting)[2].set()
            else:
                self._taken = False


class Pace:
    """One request's progress. Any thread may set `abandoned`; the rest is for the request's own."""

    def __init__(self, turns: Turns, size: int) -> None:
        self.abandoned = False
        self._turns = turns if size > SHORT else None
        self._had = size * SECONDS_PER_CHARACTER  # so that the smaller of two newcomers goes first
        self._since = 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        self._take()
        try:
            self.checkpoint()
            yield
        finally:
            self._pass_on()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """For a block, inside `working`, that needs no Python."""
        self._pass_on()
        try:
            yield
        finally:
            self._take()

    def checkpoint(self) -> None:
        """Let others go on, if this request's turn is over."""
        held = time.perf_counter() - self._since
        if self._turns and held > TURN_SECONDS and self._turns.is_due_to_another(self._had + held):
            self._pass_on()
            self._take()
        self.check_client()

    def check_client(self) -> None:
        if self.abandoned:
            raise ConnectionAbortedError("The client has left.")

    def _take(self) -> None:
        if self._turns:
            self._turns.take(self._had)
            self._since = time.perf_counter()

    def _pass_on(self) -> None:
        if self._turns:
            self._had += time.perf_counter() - self._since
            self._turns.pass_on()
