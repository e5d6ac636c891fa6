"""Searching the sentences of many requests together.

Each request runs the ordinary translator on a thread of its own, and only its searches come here. So it gets what the
command line would give, its mistakes reach no other request, and a long text is shared out sentence by sentence.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from tolka.runtime.engine import Engine, Job
from tolka.search.beam import Hypothesis
from tolka.server.metrics import BATCH
from tolka.server.pacing import Pace
from tolka.settings import SearchSettings
from tolka.translation.translator import Translator

LARGEST_BATCH = 32  # sentences; it bounds how long a newcomer waits
QUIET = 4  # sentences for each core; with fewer in hand, the engine shares one batch among the cores
LINGER = 0.002  # seconds allowed for each client that was just answered, to come back


class _Kind(NamedTuple):
    """What the sentences of one batch must have in common."""

    engine: Engine
    settings: SearchSettings
    align: bool


@dataclass(eq=False)
class _Call:
    kind: _Kind
    jobs: Sequence[Job]
    pace: Pace
    waiting: deque[int]
    found: dict[int, list[Hypothesis]] = field(default_factory=dict)
    finished: Future[None] = field(default_factory=Future)

    def fail(self, error: Exception) -> None:
        if not self.finished.done():
            self.finished.set_exception(error)


_Batch = dict[_Call, list[int]]  # which of each call's jobs


class Batcher:
    """Each batch takes a sentence from each waiting call in turn.

    Under load every core has a batch of its own, so that one searches while another's clients are being answered.
    """

    def __init__(self, cores: int) -> None:
        self._cores, self._changed = cores, threading.Condition()
        self._calls: deque[_Call] = deque()
        self._waiting = self._running = 0  # sentences
        self._returning, self._due = 0, 0.0  # clients that were just answered, and until when they are waited for
        for _ in range(cores):
            threading.Thread(target=self._work, daemon=True).start()

    def lend(self, translator: Translator, pace: Pace) -> Translator:
        """A translator whose searches join the batches, and which keeps to `pace` in every stage."""

        def search(jobs: Sequence[Job], settings: SearchSettings, align: bool) -> list[list[Hypothesis]]:
            with pace.waiting():
                return self._search(_Kind(translator.engine, settings, align), jobs, pace)

        return translator.routed(search, pace.checkpoint)

    def _search(self, kind: _Kind, jobs: Sequence[Job], pace: Pace) -> list[list[Hypothesis]]:
        shortest_first = sorted(range(len(jobs)), key=lambda index: len(jobs[index].source))
        call = _Call(kind, jobs, pace, deque(shortest_first))
        with self._changed:
            self._calls.append(call)
            self._waiting += len(jobs)
            self._returning = max(self._returning - 1, 0)
            if len(self._calls) == 1 or not self._lingers():
                self._changed.notify()
        call.finished.result()
        return [call.found[index] for index in range(len(jobs))]

    def _work(self) -> None:
        while True:
            self._next_batch()

    def _next_batch(self) -> None:
        """All are answered at its end: replies sent as sentences end would each run on cold caches."""
        with self._changed:
            self._wait_for_work()
            is_quiet = not self._running and self._waiting < QUIET * self._cores
            kind = self._calls[0].kind
            batch = self._take(kind, self._waiting if is_quiet else self._share())
            size = sum(map(len, batch.values()))
            self._waiting -= size
            self._running += size
            if self._calls:
                self._changed.notify()
        BATCH.observe(size)
        outcomes = _searched(kind, batch, None if is_quiet else 1)
        with self._changed:
            self._running -= size
            for call, outcome in outcomes.items():
                if isinstance(outcome, Exception):
                    call.fail(outcome)
                    continue
                call.found.update(zip(batch[call], outcome, strict=True))
                if len(call.found) == len(call.jobs):
                    call.finished.set_result(None)
            answered = sum(call.finished.done() for call in batch)
            if answered > 1:  # or the first client to come back would get a batch to itself
                self._returning += answered
                self._due = time.monotonic() + LINGER * self._returning

    def _share(self) -> int:
        return min(math.ceil((self._waiting + self._running + self._returning) / self._cores), LARGEST_BATCH)

    def _lingers(self) -> bool:
        if time.monotonic() >= self._due:
            self._returning = 0
        return self._returning > 0 and self._waiting < self._share()

    def _wait_for_work(self) -> None:
        while True:
            for call in self._calls:
                if call.pace.abandoned:
                    call.fail(ConnectionAbortedError("The client has left."))
            self._calls = deque(call for call in self._calls if not call.finished.done())
            self._waiting = sum(len(call.waiting) for call in self._calls)
            if not self._calls:
                self._changed.wait()
            elif self._lingers():
                self._changed.wait(self._due - time.monotonic())
            else:
                return

    def _take(self, kind: _Kind, most: int) -> _Batch:
        """Calls of other kinds move to the front, so that they are next."""
        alike, others = deque[_Call](), deque[_Call]()
        for call in self._calls:
            (alike if call.kind == kind else others).append(call)
        batch: _Batch = {}
        while alike and most:
            call = alike.popleft()
            batch.setdefault(call, []).append(call.waiting.popleft())
            most -= 1
            if call.waiting:
                alike.append(call)
        self._calls = others + alike
        return batch


def _searched(kind: _Kind, batch: _Batch, cores: int | None) -> dict[_Call, list[list[Hypothesis]] | Exception]:
    """A batch that fails is halved until the call at fault stands alone, so that the others get their answers."""
    jobs = [call.jobs[index] for call, indices in batch.items() for index in indices]
    try:
        found = iter(kind.engine.search(jobs, kind.settings, kind.align, cores=cores))
        return {call: [next(found) for _ in indices] for call, indices in batch.items()}
    except Exception as error:
        if len(batch) == 1:
            return dict.fromkeys(batch, error)
    shares, half = list(batch.items()), len(batch) // 2
    return _searched(kind, dict(shares[:half]), cores) | _searched(kind, dict(shares[half:]), cores)
