"""Searching the sentences of many requests together.

Each request runs the ordinary translator on a thread of its own, and only its searches come here. So it gets what the
command line would give, its mistakes reach no other request, and a long text is shared out sentence by sentence.
"""

import copy
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from tolka.runtime.engine import Engine, Job
from tolka.search.beam import Hypothesis
from tolka.server.metrics import BATCH
from tolka.settings import SearchSettings
from tolka.translation.translator import Translator

SENTENCES_PER_CORE = 32  # in a batch; it bounds how long a newcomer waits
LINGER = 0.002  # seconds allowed for each client that was just answered, to come back


class _Kind(NamedTuple):
    """What the sentences of one batch must have in common."""

    engine: Engine
    settings: SearchSettings
    align: bool
    constrained: bool


@dataclass(eq=False)
class _Call:
    kind: _Kind
    jobs: Sequence[Job]
    abandoned: threading.Event
    waiting: deque[int]
    found: dict[int, list[Hypothesis]] = field(default_factory=dict)
    finished: Future[None] = field(default_factory=Future)


class Batcher:
    """Each batch takes a sentence from each waiting call in turn, and the engine shares it among the cores."""

    def __init__(self, cores: int) -> None:
        self._calls: deque[_Call] = deque()
        self._changed = threading.Condition()
        self._most = SENTENCES_PER_CORE * cores
        threading.Thread(target=self._work, daemon=True).start()

    def lend(self, translator: Translator, abandoned: threading.Event) -> Translator:
        """A translator whose searches join the batches, and raise ConnectionAbortedError once `abandoned` is set."""
        lent = copy.copy(translator)
        lent.engine = cast(Engine, _QueueingEngine(self, translator.engine, abandoned))
        return lent

    def search(self, kind: _Kind, jobs: Sequence[Job], abandoned: threading.Event) -> list[list[Hypothesis]]:
        shortest_first = sorted(range(len(jobs)), key=lambda index: len(jobs[index].source))
        call = _Call(kind, jobs, abandoned, deque(shortest_first))
        with self._changed:
            self._calls.append(call)
            self._changed.notify_all()
        call.finished.result()
        return [call.found[index] for index in range(len(jobs))]

    def _work(self) -> None:
        answered = 0
        while True:
            answered = self._next_batch(answered)

    def _next_batch(self, answered: int) -> int:
        """Search one batch, and say how many calls it finished.

        All are answered at its end: replies sent as sentences end would each run on cold caches, at twice the cost.
        """
        with self._changed:
            if answered > 1:  # or the first client to come back would get a batch to itself
                expected = min(self._waiting() + answered, self._most)
                self._changed.wait_for(lambda: self._waiting() >= expected, LINGER * answered)
            self._changed.wait_for(self._has_work)
            kind = self._calls[0].kind
            batch = self._take(kind)
        BATCH.observe(len(batch))
        jobs = [call.jobs[index] for call, index in batch]
        try:
            found = kind.engine.search(jobs, kind.settings, kind.align)
        except Exception as error:
            found = []
            with self._changed:
                for call, _ in batch:
                    _fail(call, error)
        with self._changed:
            answered = 0
            for (call, index), hypotheses in zip(batch, found, strict=False):
                call.found[index] = hypotheses
                if len(call.found) == len(call.jobs):
                    call.finished.set_result(None)
                    answered += 1
        return answered

    def _waiting(self) -> int:
        return sum(len(call.waiting) for call in self._calls)

    def _has_work(self) -> bool:
        for call in self._calls:
            if call.abandoned.is_set():
                _fail(call, ConnectionAbortedError("The client has left."))
        self._calls = deque(call for call in self._calls if not call.finished.done())
        return bool(self._calls)

    def _take(self, kind: _Kind) -> list[tuple[_Call, int]]:
        """Calls of other kinds move to the front, so that they are next."""
        alike = deque(call for call in self._calls if call.kind == kind)
        self._calls = deque(call for call in self._calls if call.kind != kind)
        batch: list[tuple[_Call, int]] = []
        while alike and len(batch) < self._most:
            call = alike.popleft()
            batch.append((call, call.waiting.popleft()))
            if call.waiting:
                alike.append(call)
        self._calls += alike
        return batch


def _fail(call: _Call, error: Exception) -> None:
    if not call.finished.done():
        call.finished.set_exception(error)


class _QueueingEngine(NamedTuple):
    """Stands in for a translator's engine during one request."""

    batcher: Batcher
    engine: Engine
    abandoned: threading.Event

    def search(
        self, jobs: Sequence[Job], settings: SearchSettings, align: bool = False, progress: None = None, **special: Any
    ) -> list[list[Hypothesis]]:
        if special:  # a trace records a whole batch, so it cannot share one
            return self.engine.search(jobs, settings, align, **special)
        if not jobs:
            return []
        return self.batcher.search(_Kind(self.engine, settings, align, bool(jobs[0].demands)), jobs, self.abandoned)
