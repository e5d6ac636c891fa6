"""The threads that run an engine's batches."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from tolka.runtime.threads import pool

Batch = TypeVar("Batch")
Result = TypeVar("Result")
NAP = 0.0005  # seconds for which a helper sleeps when it finds nothing to do


class Workers(Protocol):
    def map(self, work: Callable[[Batch], Result], batches: Sequence[Batch], cores: int) -> Iterator[Result]:
        """In order, on at most this many cores."""


class _PerProcess:
    """Threads do not survive a fork, so each process starts its own, when it first needs them."""

    def __init__(self, cores: int) -> None:
        self.cores, self._process = cores, 0

    def _ready(self) -> None:
        if self._process != os.getpid():
            self._start()
            self._process = os.getpid()

    def _start(self) -> None:
        raise NotImplementedError


class TorchWorkers(_PerProcess):
    """A batch for each core, or all the cores for a lone batch."""

    def __init__(self, cores: int, one_at_a_time: bool = False) -> None:
        super().__init__(cores)
        self.one_at_a_time = one_at_a_time

    def _start(self) -> None:
        self._wide = pool(1, self.cores)
        self._narrow = self._wide if self.cores == 1 or self.one_at_a_time else pool(self.cores)

    def map(self, work: Callable[[Batch], Result], batches: Sequence[Batch], cores: int) -> Iterator[Result]:
        self._ready()
        if cores == 1:
            return (self._narrow.submit(work, batch).result() for batch in batches)
        return (self._wide if len(batches) == 1 else self._narrow).map(work, batches)


class PlanWorkers(_PerProcess):
    """A batch for each core. A core that finds none left helps with the others' products."""

    def __init__(self, cores: int, helpers: int, assist: Callable[[int], object]) -> None:
        """`assist(number)` helps some batch for a while, and is false if there was nothing to do."""
        super().__init__(cores)
        self.helpers, self._assist = helpers, assist

    def _start(self) -> None:
        self._pool, self._free_cores = ThreadPoolExecutor(self.cores, "tolka"), threading.Semaphore(self.cores)

    def map(self, work: Callable[[Batch], Result], batches: Sequence[Batch], cores: int) -> Iterator[Result]:
        self._ready()

        def run(batch: Batch) -> Result:
            with self._free_cores:
                return work(batch)

        # A lone batch runs on the caller's thread, since waking another would be much of a short sentence's time.
        results = map(run, batches) if cores == 1 or len(batches) == 1 else self._pool.map(run, batches)
        return self._helped(results, min(self.helpers, cores - 1)) if self.helpers and cores > 1 else results

    def _helped(self, results: Iterator[Result], helpers: int) -> Iterator[Result]:
        over = threading.Event()
        try:
            for number in range(helpers):
                self._pool.submit(self._help, number, over)
            yield from results
        finally:
            over.set()

    def _help(self, number: int, over: threading.Event) -> None:
        while not over.is_set() and threading.main_thread().is_alive():
            helped = False
            if self._free_cores.acquire(blocking=False):
                self._free_cores.release()  # a new batch must not wait for a helper
                helped = bool(self._assist(number))
            if not helped:
                over.wait(NAP)
